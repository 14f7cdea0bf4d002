import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edgeagent.errors import InputError
from edgeagent.models.archive import read_archive
from tests.simulation import calm, cut, tta_bundle, with_fault
from tests.support import edgeagent


def pump(count=900, seed=1, **options):
    return calm(count, seed, f"plant/pump-{seed}", **options)


def told(gateway):
    return [(alert["stream"], alert.get("reason", alert["state"])) for alert in gateway.alerts()]


def test_an_open_alert_outlasts_a_swap_a_rollback_and_restarts(gateway, pump_bundle, second_bundle, hashes):
    faulty, quiet = with_fault(pump(), 300, 500), pump(seed=2)
    gateway.start(model=pump_bundle)
    steps = [
        (lambda: gateway.deploy(second_bundle, warmup=200), hashes[1]),
        (lambda: gateway.start(model=pump_bundle), hashes[1]),
        (lambda: gateway.order("roll back"), hashes[0]),
        (lambda: gateway.start(model=pump_bundle), hashes[0]),
    ]
    gateway.feed(cut(faulty, 0, 320), cut(quiet, 0, 320))
    for number, (step, bundle) in enumerate(steps):
        step()
        assert gateway.bundles == {bundle: 2}
        scored = gateway.daemon.status()["scored"]
        gateway.feed(*(cut(rows, 320 + 20 * number, 340 + 20 * number) for rows in (faulty, quiet)))
        assert gateway.daemon.status()["scored"] == scored + 40
        assert told(gateway) == [("plant/pump-1", "firing")]
        assert gateway.listener.heard("streams/plant/pump-2")[-1]["bundle"] == bundle
    gateway.feed(cut(faulty, 400, 530))
    fired, resolved = gateway.alerts()
    assert (resolved["id"], resolved["reason"]) == (fired["id"], "recovered")
    assert fired["bundle"] == hashlib.sha256(Path(pump_bundle).read_bytes()).hexdigest()[:12]


def test_the_provider_is_named_while_a_model_is_served_and_is_the_sessions_own(
    gateway, pump_bundle, monkeypatch
):
    def provider():
        return gateway.daemon.status()["provider"]

    gateway.start()
    gateway.feed(pump(60))
    assert provider() is None
    gateway.deploy(pump_bundle, "plant/+", shadow=True)
    assert provider() == "CPUExecutionProvider"
    gateway.order("promote", force=False)
    assert provider() == "CPUExecutionProvider"
    monkeypatch.setattr("onnxruntime.InferenceSession.get_providers", lambda _: ["Other", "CPU"])
    assert provider() == "Other"
    gateway.order("roll back")
    assert provider() is None


def test_one_bundle_fits_two_unlike_streams_and_baseline_returns(gateway, pump_bundle, hashes):
    runs = [with_fault(pump(seed=seed), 800, 900) for seed in (1, 2)]
    runs = [
        rows._replace(values=a * rows.values + b)
        for rows, a, b in zip(runs, (40, 0.1), (-7, 300), strict=True)
    ]
    gateway.start(detector="baseline")
    gateway.feed(cut(runs[0], 0, 500), cut(runs[1], 0, 350))
    with pytest.raises(InputError, match="alert at once on 2 of 2 quiet streams"):
        gateway.deploy(pump_bundle)
    assert "1 of them keep their detector" in gateway.deploy(pump_bundle, warmup=400)
    assert gateway.bundles == {hashes[0]: 1}
    gateway.feed(cut(runs[0], 500, 800), cut(runs[1], 350, 800))
    assert (gateway.bundles, gateway.alerts()) == ({hashes[0]: 2}, [])
    gateway.feed(*(cut(rows, 800, 810) for rows in runs))
    assert {(one["stream"], one["bundle"]) for one in gateway.alerts()} == {
        (rows.stream, hashes[0]) for rows in runs
    }
    gateway.order("roll back")
    gateway.feed(*(cut(rows, 810) for rows in runs))
    assert gateway.bundles == {}
    assert {one["state"] for one in gateway.alerts()} == {"firing"}
    assert {state["state"] for state in gateway.daemon.pipeline.states.values()} == {"alerting"}


def test_a_stuck_alert_outlasts_a_swap(gateway, pump_bundle):
    rows = pump(1100)
    rows.values[400:, 0] = 32
    gateway.start(detector="baseline")
    gateway.feed(cut(rows, 0, 1000))
    gateway.deploy(pump_bundle, force=True)
    gateway.feed(cut(rows, 1000))
    assert [one["state"] for one in gateway.alerts() if one["kind"] == "stuck"] == ["firing"]


def test_a_shadow_scores_publishes_nothing_and_is_promoted(gateway, pump_bundle, hashes, capsys):
    rows = with_fault(with_fault(pump(), 150, 170), 250, 270)
    gateway.start(detector="baseline", warmup=5000)
    gateway.feed(cut(rows, 0, 100))
    gateway.command("bundle", "deploy", pump_bundle, "--shadow", "--warmup", 0)
    gateway.start(detector="baseline", warmup=5000)
    gateway.until(lambda: gateway.daemon.status()["shadow"])
    gateway.feed(cut(rows, 100, 200))
    wanted = {"bundle": hashes[0], "streams": 1, "scored": 100, "alerts": 1, "live_alerts": 0}
    assert (gateway.daemon.status()["shadow"], gateway.alerts()) == (wanted, [])
    gateway.command("bundle", "status")
    shown = capsys.readouterr().out
    assert "anomalies: 1, against 0 live" in shown and "vibration is" in shown
    gateway.command("bundle", "promote")
    gateway.feed(cut(rows, 200, 300))
    assert told(gateway) == [("plant/pump-1", "firing"), ("plant/pump-1", "recovered")]
    assert gateway.daemon.status()["shadow"] is None


def test_a_bad_bundle_is_refused_with_its_cause(gateway, pump_bundle, hashes, tmp_path):
    good = read_archive(Path(pump_bundle), "bundle")
    (tmp_path / "cut").write_bytes(Path(pump_bundle).read_bytes()[:999])
    tta_bundle(tmp_path / "slow", calm(300, step=60), epochs=1)
    tta_bundle(tmp_path / "other", calm(300)._replace(channels=("flow", "current", "speed")), epochs=1)
    replace(good, graphs={"autoencoder": b"no graph"}).write(tmp_path / "graph")
    broken = good.arrays["model"] | {"weight0": good.arrays["model"]["weight0"] * np.float32("nan")}
    replace(good, arrays=good.arrays | {"model": broken}).write(tmp_path / "nan")
    causes = {
        "cut": "damaged",
        "slow": "a row every 60 s, and these come every 1 s",
        "other": "missing: speed",
        "graph": "cannot be loaded",
        "nan": "a score is NaN",
    }
    gateway.start(model=pump_bundle)
    gateway.feed(cut(rows := with_fault(pump(), 100, 120), 0, 100))
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            gateway.deploy(tmp_path / name)
    with pytest.raises(InputError, match="no bundle has been deployed"):
        gateway.order("roll back")
    gateway.feed(cut(rows, 100, 110))
    assert [alert["bundle"] for alert in gateway.alerts()] == [hashes[0]]


def test_overwriting_the_settings_bundle(gateway, pump_bundle, second_bundle, hashes, tmp_path, caplog):
    file, rows = tmp_path / "live.bundle", with_fault(pump(), 100, 400)
    shutil.copy(pump_bundle, file)
    gateway.start(model=str(file))
    gateway.feed(cut(rows, 0, 110))
    tta_bundle(file, calm(300, step=60), epochs=1)
    gateway.daemon.reload(gateway.load)
    assert "stay as they were: plant/pump-1: the model needs a row every" in caplog.text
    file.write_bytes(b"half a download")
    gateway.start(model=str(file))
    assert gateway.bundles == {hashes[0]: 1}
    assert f"bundle {hashes[0]} stays in use" in gateway.daemon.status()["problems"][0]

    shutil.copy(second_bundle, file)
    gateway.deploy(file)
    gateway.start(model=str(file))
    gateway.order("roll back")
    assert gateway.bundles == {hashes[0]: 1}
    gateway.start(model=str(file))
    assert gateway.bundles == {hashes[0]: 1}

    # This one takes the fault for normal, and it is for its scores to end the alert.
    tta_bundle(file, with_fault(calm(500), 0, 500))
    gateway.daemon.reload(gateway.load)
    assert told(gateway) == [("plant/pump-1", "firing")]
    gateway.feed(cut(rows, 110, 400))
    assert told(gateway) == [("plant/pump-1", "firing"), ("plant/pump-1", "recovered")]


def test_a_stream_of_another_period_goes_to_the_default_detector(gateway, pump_bundle, hashes):
    gateway.start(model=pump_bundle)
    gateway.feed(pump(50, step=60), pump(50, seed=2))
    state = gateway.daemon.pipeline.states["plant/pump-1"]
    assert "needs a row every 1 s, and these come every 60 s" in state["problem"]
    assert (state["detector"], gateway.bundles) == ("auto", {hashes[0]: 1})


def test_without_an_agent_nothing_is_deployed(pump_bundle, tmp_path):
    done = edgeagent("bundle", "deploy", pump_bundle, "--state-dir", tmp_path, status=2)
    assert "no agent is running" in done.stderr and not list(tmp_path.iterdir())


def test_a_stream_renamed_in_shadow_is_promoted(gateway, pump_bundle, hashes):
    gateway.start(detector="baseline")
    gateway.feed(pump(350))
    assert gateway.deploy(pump_bundle, shadow=True).endswith("scores 1 stream in shadow")
    gateway.command("stream", "rename", "plant/pump-1", "plant/spare")
    assert gateway.order("promote", force=False).endswith("is live on 1 stream")
    assert gateway.daemon.pipeline.engine.streams["plant/spare"].profile.bundle == hashes[0]
