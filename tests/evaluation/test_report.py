import re
import subprocess

import numpy as np

from edgeagent.evaluation.cases import Case, Raised, Run
from edgeagent.evaluation.contenders import Lessons
from edgeagent.evaluation.plots import Timeline
from edgeagent.evaluation.report import page
from edgeagent.evaluation.results import evaluate
from edgeagent.rows import Rows
from tests.support import program


def noise(rows, channels, name="pump"):
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, len(channels)))
    return Case(
        Rows(name, tuple(channels), 60.0 * np.arange(rows), values), random.random(rows) < 0.1, {}, 20
    )


class Flapping:
    """Blames the last channel on every other row, and takes a long window in faults."""

    def __init__(self, name="flapping"):
        self.name = name

    def attempts(self, cases, lessons):
        for case in cases:
            alerting, last = np.arange(len(case.faulty)) % 2 == 1, case.rows.channels[-1]
            raised = [Raised(row, "anomaly", last, f"{last} is odd") for row in np.flatnonzero(alerting)[:50]]
            yield case, Run(alerting * 5.0, alerting, raised, np.where(case.faulty, 16, 4))


def page_of(*cases, name="flapping"):
    return page(evaluate([Flapping(name)], cases, [], Lessons()))


def test_a_million_rows_make_a_small_page():
    assert len(page_of(noise(1_000_000, "ab"))) < 50_000


def test_of_many_channels_the_blamed_one_is_plotted():
    html = page_of(noise(500, [f"sensor {number}" for number in range(500)]))
    assert len(html) < 100_000
    assert 'aria-label="sensor 499"' in html
    assert "492 more channels not shown" in html


def test_of_many_streams_the_rest_are_counted():
    html = page_of(*(noise(30, "a", f"pump {number}") for number in range(45)))
    assert html.count("<details") == 40
    assert "5 more streams not shown" in html


def test_a_spike_of_one_row_is_drawn():
    case = noise(100_000, "a")
    case.rows.values[:] = 0
    case.rows.values[54_321] = 1
    assert re.findall(r"v-?\d+", Timeline(case).signal("a").find(".//*[@class='trace']").get("d")) == ["v-90"]


def test_chosen_windows_are_counted_apart_for_faults():
    text = re.sub("<[^>]+>", " ", page_of(noise(100, "a")))
    assert re.search(r"16 rows\s+0.0% of normal rows\s+100.0% of faulty rows", text)


def test_names_stay_text_in_a_browser(tmp_path):
    name = '"></svg></style><img src=x><script>document.title="run"</script>'
    case = noise(100, ["flat", "empty", name], name)
    case.rows.values[:, :2] = 1, np.nan
    (tmp_path / "page.html").write_text(html := page_of(case, name=name), encoding="utf-8")
    browser = [program("chromium"), "--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}"]
    quiet = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    dom = subprocess.check_output(
        [*browser, *quiet, "--dump-dom", tmp_path / "page.html"], text=True, timeout=90
    )
    elements = set(re.findall(r"<(\w+)", re.sub(r'="[^"]*"', "", dom)))
    assert {"svg", "table"} <= elements
    assert not {"img", "script", "link"} & elements
    assert "&lt;img src=x&gt;" in dom
    assert not re.search(r"https?:|url\(|\bnan\b", html)
