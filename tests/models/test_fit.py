"""What a bundle declares, and what it is refused for."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from edgeagent.errors import InputError
from edgeagent.models import origin
from edgeagent.models.archive import Plugin, read_archive
from edgeagent.models.pace import Pace
from edgeagent.models.served import serve
from edgeagent.plan import profile_of
from edgeagent.settings import StreamSettings
from tests.simulation import START, calm, write_csv
from tests.support import edgeagent


@pytest.fixture(scope="module")
def profile(pump_bundle):
    return profile_of(StreamSettings(), read_archive(Path(pump_bundle), "bundle"), "cpu")


def misfits(profile, rows, size=7, wall=None):
    pace, parts = (
        Pace(lambda _: profile),
        [rows.where(slice(at, at + size)) for at in range(0, len(rows.times), size)],
    )
    return [cause for part in parts for _, cause in pace.misfits([part], wall or part.times[-1])]


@given(seed=st.integers(0, 999), jitter=st.floats(0, 0.5), lost=st.floats(0, 0.4), size=st.integers(1, 200))
def test_jitter_lost_rows_and_outages_are_no_mismatch(profile, seed, jitter, lost, size):
    random, rows = np.random.default_rng(seed), calm(200)
    times = rows.times + random.uniform(-jitter, jitter, 200) + 3600 * (random.random(200) < 0.05).cumsum()
    assert not misfits(profile, rows._replace(times=times).where(random.random(200) >= lost), size, wall=1)


@pytest.mark.parametrize("step", [0.02, 0.5, 2, 60])
def test_another_period_is_found_once_and_only_in_timed_rows(profile, step):
    rows = calm(200, step=step)
    assert len(misfits(profile, rows, wall=START + 1e6)) == 1
    assert not misfits(profile, rows._replace(timed=False), wall=START + 1e6)


def test_times_of_arrival_count_only_once_their_pace_has_lasted(profile):
    assert not misfits(profile, calm(2000, step=0.1))
    assert misfits(profile, calm(3100, step=0.1))


def test_detect_refuses_the_file_of_another_period_and_scores_the_rest(pump_bundle, tmp_path):
    files = [write_csv(tmp_path / f"{step}.csv", calm(100, step=step)) for step in (60, 1)]
    done = edgeagent("detect", *files, "--model", pump_bundle, "--set", "update=false", status=2)
    assert "60.csv: the model needs a row every 1 s, and these come every 60 s" in done.stderr
    assert "100 rows read, 96 scored" in done.stderr


@pytest.mark.parametrize(
    ("version", "state_version", "fits"),
    [("1.2.9", 1, True), ("1.0", 1, True), ("1.10.0", 1, False), ("0.9", 1, False), ("1.2.0", 2, False)],
)
def test_the_plugins_release_must_fit(pump_bundle, monkeypatch, version, state_version, fits):
    monkeypatch.setattr(origin, "plugin_of", lambda _: Plugin("edgeagent", "1.2.0", 1))
    bundle = read_archive(Path(pump_bundle), "bundle")
    assert bundle.manifest.plugin.package == "edgeagent"
    made = structs.replace(bundle.manifest, plugin=Plugin("edgeagent", version, state_version))
    if fits:
        assert serve(replace(bundle, manifest=made), {}, "cpu").name == "tta"
    else:
        with pytest.raises(InputError, match=rf"made by edgeagent {version}.* 1\.2\.0 .* is installed"):
            serve(replace(bundle, manifest=made), {}, "cpu")
