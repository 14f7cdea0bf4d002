import json
import random
import stat
import subprocess

from edgeagent.ingest import recording
from tests.support import EDGEAGENT, edgeagent, eventually


def save(path, messages):
    with recording.create(path) as file:
        file.writelines(map(recording.encode, messages))
    return path


def test_a_recording_holds_the_traffic_exactly_and_only_its_owner_can_read_it(broker, listener, tmp_path):
    path, sent = (
        tmp_path / "plant.jsonl",
        [("a/t", "21 °C".encode(), False), ("camera", b"\xff\xd8\0", False)],
    )
    listener.publish("kept", "1", retain=True)
    eventually(lambda: not listener.client.want_write())
    with subprocess.Popen(
        [EDGEAGENT, "record", path, "--broker", broker.url], stderr=subprocess.PIPE
    ) as process:
        try:
            assert b"listening" in process.stderr.readline()
            for topic, payload, _ in sent:
                listener.publish(topic, payload)
            eventually(lambda: path.exists() and path.read_bytes().count(b"\n") == 4)
        finally:
            process.terminate()
    assert process.returncode == 0
    assert [message[:3] for message in recording.read_messages(path)] == [("kept", b"1", True), *sent]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "exists" in edgeagent("record", path, "--broker", broker.url, status=2).stderr


def test_detect_reads_a_recording_whose_last_line_was_cut_off(tmp_path):
    noise = random.Random(1)
    sent = [
        (
            f"pump/{name}",
            b"%.2f" % noise.gauss(90 if step > 380 and name == "amps" else 10, 1),
            False,
            1.8e9 + step,
        )
        for step in range(400)
        for name in ("bar", "amps")
    ]
    path = save(tmp_path / "plant.jsonl", sent)
    path.write_bytes(path.read_bytes()[:-20])
    alert = json.loads(edgeagent("detect", path, "--json").stdout.splitlines()[0])
    assert (alert["stream"], alert["channels"][0]["name"]) == (f"{path}/pump", "amps")


def test_replay_sends_a_recordings_readings_but_no_command(broker, listener, tmp_path):
    unsafe = [
        ("valve/set", b"ON", False),
        ("plug/rpc", b'{"method":"Switch.Set","params":{"on":true}}', False),
    ]
    sent = [("a/t", b"21", False), *unsafe, ("a/t", b"999", True), ("a/status", b"offline", False)]
    path = save(tmp_path / "plant.jsonl", [(*message, 1.8e9) for message in sent])
    edgeagent("replay", path, "--broker", broker.url, "--topic", "edgeagent/copy")
    eventually(lambda: len(listener.messages) >= 2)
    assert listener.messages == [("edgeagent/copy/a/t", b"21"), ("edgeagent/copy/a/status", b"offline")]


def test_a_replayed_column_called_value_stays_in_its_own_stream(broker, listener, start_agent, tmp_path):
    (path := tmp_path / "oven.csv").write_text(
        "timestamp,value\n" + "".join(f"2014-01-01 00:{minute:02}:00,{minute % 7}\n" for minute in range(30))
    )
    start_agent(broker.url)
    listener.await_status(state="online")
    edgeagent("replay", path, "--broker", broker.url, "--speed", 0)
    assert eventually(lambda: listener.heard("streams/replay/oven"))[0]["channels"] == ["value"]
