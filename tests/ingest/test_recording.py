"""Logs that mosquitto_sub wrote."""

import os
import subprocess
import time

import pytest

from edgeagent.errors import InputError
from edgeagent.ingest.recording import is_recording, read_messages


@pytest.mark.parametrize("form", ["%j", "%J"])
def test_a_log_of_the_real_client_is_read(broker, tmp_path, form):
    address = ["-h", "127.0.0.1", "-p", str(broker.port), "-t", "a/b"]
    subprocess.run(["mosquitto_pub", *address, "-r", "-q", "1", "-m", '{"x": 1}'], check=True)
    line = ["mosquitto_sub", *address, "-C", "1", "-W", "20", "-F", form]
    (path := tmp_path / "log").write_bytes(subprocess.check_output(line, env=os.environ | {"TZ": "XXX-2"}))
    assert is_recording(path)
    assert list(read_messages(path)) == [("a/b", b'{"x": 1}', True, pytest.approx(time.time(), abs=600))]


@pytest.mark.parametrize(
    "tst", [b"1798761600", b'"2027-01-01T01:00:00.000000+0100"', b'"2027-01-01T01:00:00.000000Z+0100"']
)
def test_each_spelling_of_tst_and_empty_or_binary_payloads_are_read(tmp_path, tst):
    start = b'{"tst":%s,"topic":"a","retain":0,' % tst
    ends = b'"payloadlen":0,"payload":null}\n', b'"payloadlen":1,"payload":"\xff"}\n'
    (path := tmp_path / "log").write_bytes(b"".join(start + end for end in ends))
    assert list(read_messages(path)) == [("a", sent, False, 1798761600) for sent in (b"", "\ufffd".encode())]


def test_a_tst_that_is_no_time_is_refused(tmp_path):
    (path := tmp_path / "log").write_text('{"tst": "noon", "topic": "a", "payload": "1"}\n')
    with pytest.raises(InputError, match=r'line 1.*"tst"'):
        list(read_messages(path))
