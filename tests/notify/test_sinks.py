"""The built-in sinks and the manual's plugin, through `alerts test` and against loopback servers."""

import os
import re
import tomllib
from base64 import b64encode
from pathlib import Path

import pytest

from edgeagent.api import InputError, Sink, SinkError
from edgeagent.notify import apprise, outlet
from edgeagent.notify.outlet import Outlet, outlets_of
from edgeagent.notify.wording import MOST_ALERTS, compose, trial_notice
from edgeagent.settings import Route, load_settings
from tests.receiver import SECRET, Receiver
from tests.simulation import START, made_alert
from tests.support import edgeagent

MANUAL = Path(__file__).parents[2] / "docs/notifications.md"
TRIAL = trial_notice("test", START)


def test_alerts_test_tries_every_sink_and_shows_no_secret(receiver, tmp_path):
    receiver.start()
    (tmp_path / "hook.url").write_bytes(b"\xef\xbb\xbf" + receiver.url.encode() + b" \r\n\r\n")
    with Receiver() as dead:
        (config := tmp_path / "agent.toml").write_text(f"""
            notify.dead.url = "{dead.url}"
            notify.dead-phone.url = "json://me:{SECRET}@127.0.0.1:{dead.port}/{SECRET}"
            notify.hook.url_file = "hook.url"
            notify.phone.url = "json://127.0.0.1:{receiver.port}/{SECRET}"
        """)
        done = edgeagent("alerts", "test", "--config", config, status=1)
    results = dict(line.split(": ", 1) for line in done.stdout.splitlines())
    assert results["hook"] == results["phone"] == "sent"
    assert "refused" in results["dead"] and "Connection error" in results["dead-phone"]
    assert SECRET not in done.stdout and done.stderr == ""
    hook, phone = receiver.accepted
    assert (hook["event"], phone["title"], phone["message"]) == ("test", hook["title"], hook["body"])
    assert 'did you mean "hook"' in edgeagent("alerts", "test", "hok", "--config", config, status=2).stderr


def test_a_webhook_logs_in_and_sends_its_headers(receiver):
    url = f"http://me:p%40ss@127.0.0.1:{receiver.start().port}/küche 1?key=a%2Fb"
    assert Outlet("hook", Route(url=url, options={"headers": {"X-Key": "k"}})).deliver(TRIAL) is None
    (request,) = receiver.requests
    assert request.path == "/k%C3%BCche%201?key=a%2Fb"
    assert request.headers["Authorization"] == f"Basic {b64encode(b'me:p@ss').decode()}"
    assert (request.headers["X-Key"], request.headers["Content-Type"]) == ("k", "application/json")


@pytest.mark.parametrize("status", [302, 307, 404, 500])
def test_only_a_2xx_counts_as_delivered(receiver, status):
    receiver.start().answer = lambda _: status
    assert f"answered {status}" in Outlet("hook", Route(url=receiver.url)).deliver(TRIAL)
    assert len(receiver.requests) == 1


def test_apprise_escapes_names_for_a_service_that_takes_markup(receiver):
    notice = compose("firing", [made_alert("<script>alert(1)</script>", severity="critical")])
    url = f"json://127.0.0.1:{receiver.start().port}/?format=html"
    assert Outlet("phone", Route(url=url)).deliver(notice) is None
    (body,) = receiver.accepted
    assert body["type"] == "failure" and "&lt;script&gt;" in body["message"]


def test_a_url_that_apprise_cannot_use_shows_before_any_alert():
    cause = Outlet("phone", Route(url=f"nosuchservice://{SECRET}")).deliver(None)
    assert "Apprise cannot use the URL" in cause and SECRET not in cause


def test_apprise_says_how_to_get_it_when_it_is_missing(monkeypatch):
    monkeypatch.setattr(apprise, "find_spec", lambda _: None)
    with pytest.raises(InputError, match="pip install 'apprise"):
        Outlet("phone", Route(url="json://127.0.0.1/edgeagent"))


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("", "there is no URL"),
        (f'url = "{SECRET}"', "must start with its service"),
        (f'url = "http://127.0.0.1:{SECRET}/"', "must be like"),
        (f'url = "file:///{SECRET}"\nsink = "webhook"', "must be like"),
        (f'url = "http://127.0.0.1/{SECRET}\\nhttp://127.0.0.1/"', "expected one URL"),
        (f'url_file = "http://127.0.0.1/{SECRET}"', "url_file cannot be read"),
        (f'url = "{SECRET}"\nurl_file = "a"', "not both"),
        (f'url = "{SECRET}"\nsink = "webhok"', 'did you mean "webhook"'),
        (f'url = "http://127.0.0.1/"\noptions.headers.Key = "{SECRET}\\nMore: 1"', "one line"),
        ('url = "http://127.0.0.1/"\noptions.header = {}', 'did you mean "headers"'),
        ('topics = ["a/#/b"]', "not a topic filter"),
        ('severity = "high"', "severity"),
    ],
)
def test_bad_settings_are_refused_without_their_secret(tmp_path, lines, cause):
    (config := tmp_path / "agent.toml").write_text(f"[notify.mine]\n{lines}")
    with pytest.raises(InputError, match=cause) as refusal:
        outlets_of(load_settings(config))
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (SinkError(f"bot{SECRET.lower()} of hunter2 is unknown"), "bot*** of *** is unknown"),
        (KeyError(b64encode(SECRET.encode())), "the sink failed with KeyError"),
        (SystemExit(SECRET), "the sink failed with SystemExit"),
    ],
)
def test_a_plugins_error_gives_no_secret_away(monkeypatch, error, shown):
    class Leaky(Sink):
        def send(self, notice):
            raise error

    monkeypatch.setattr(outlet, "sinks", lambda: {"leaky": Leaky})
    assert Outlet("mine", Route(url=f"x://{SECRET}/a?b=hunter%32", sink="leaky")).deliver(TRIAL) == shown


def test_a_huge_incident_makes_a_short_notice_whose_names_forge_no_line():
    alerts = [made_alert(f"pump\n{number}") for number in range(2000)]
    notice = compose("firing", [*alerts, made_alert("worst", severity="critical")])
    assert (notice.title, notice.firing) == ("Critical: 2001 streams are unusual", 2001)
    assert len(notice.alerts) == MOST_ALERTS
    lines = notice.body.splitlines()
    assert (len(lines), lines[0][:6], lines[10]) == (12, "worst:", "and 1991 more")


def test_the_manuals_plugin_works(tmp_path):
    code, entry, settings = re.findall(
        r"```\w+\n(# (?:logbook|pyproject|agent).*?)```", MANUAL.read_text(), re.S
    )
    (tmp_path / "logbook.py").write_text(code)
    (tmp_path / "agent.toml").write_text(settings.replace("/var/lib/edgeagent", str(tmp_path)))
    project = tomllib.loads(entry)["project"]
    (info := tmp_path / "logbook-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    ((name, module),) = project["entry-points"]["edgeagent"].items()
    (info / "entry_points.txt").write_text(f"[edgeagent]\n{name} = {module}\n")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    edgeagent("alerts", "test", "--config", "agent.toml", cwd=tmp_path, env=env)
    assert (tmp_path / "incidents.txt").read_text().endswith("Test: example/pump is unusual\n")
