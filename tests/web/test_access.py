import socket
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeagent.errors import InputError
from edgeagent.settings import Settings
from edgeagent.web.access import (
    TOKEN_FILE,
    address_of,
    is_own_name,
    is_own_origin,
    load_token,
    page_addresses,
)
from tests.support import edgeagent, eventually

MUTE = {"command": "mute", "stream": "pump", "seconds": 60}


def test_nothing_is_given_or_done_without_the_token_or_for_another_site(gateway, tmp_path):
    (tmp_path / "agent.toml").write_text('web_hosts = ["gateway.example"]')
    gateway.start("--config", tmp_path / "agent.toml")
    gateway.send(20)
    own = f"127.0.0.1:{gateway.port}"
    refused = [
        (401, {"Authorization": None}),
        (401, {"Authorization": "Bearer wröng"}),
        (403, {"Host": f"other.example:{gateway.port}"}),
        (403, {"Origin": "http://other.example"}),
        (403, {"Origin": "http://127.0.0.1:1880"}),
        (403, {"Origin": "null"}),
    ]
    for path in ("/api/overview", "/api/stream?name=pump", "/api/alert?id=0", "/metrics", "/api/order"):
        for wanted, headers in refused:
            status, content, answer = gateway.request(path, MUTE if "order" in path else None, **headers)
            assert (status, list(content)) == (wanted, ["problem"])
            assert "Access-Control-Allow-Origin" not in answer
    assert gateway.request("/api/overview")[1]["counts"] == {"learning": 1}
    status, shell, answer = gateway.request("/", Authorization=None)
    assert status == 200 and "pump" not in shell
    assert "frame-ancestors 'none'" in answer["Content-Security-Policy"]
    for headers in (
        {"Origin": f"http://{own}"},
        {"Host": "gateway.example"},
        {"Origin": "https://gateway.example"},
    ):
        assert gateway.request("/api/order", MUTE, **headers)[0] == 200
    assert "edgeagent_messages_received_total" in gateway.request("/metrics")[1]

    old = edgeagent("web", "--token", "--state-dir", gateway.folder).stdout.strip()
    assert old not in gateway.agent.log
    assert gateway.request("/metrics", Authorization=f"Bearer {old}")[0] == 200
    edgeagent("web", "--renew", "--state-dir", gateway.folder)
    assert gateway.request("/metrics", Authorization=f"Bearer {old}")[0] == 401


def test_bad_requests_get_their_cause_and_history_is_thinned(gateway):
    gateway.start()
    gateway.send(600)
    gateway.send(1, flow=50)
    edgeagent("backup", gateway.folder.parent / "copy", "--state-dir", gateway.folder)  # commits
    gateway.send(900)
    for path, body, cause in (
        ("/api/order", {"command": "restore"}, "$.command"),
        ("/api/order", MUTE | {"origin": "someone else"}, "unknown field"),
        ("/api/order", MUTE | {"seconds": -1}, "a mute must last"),
        ("/api/order", b"\xff{", "malformed"),
        ("/api/overview?streams=many", None, "$.streams"),
        ("/api/stream?name=nope", None, 'no stream "nope"'),
        ("/api/alert?id=nope", None, 'no alert "nope"'),
    ):
        status, content, _ = gateway.request(path, body)
        assert status == 400 and cause in content["problem"]
    plot = gateway.request("/api/stream?name=pump&seconds=86400&search=FLO")[1]["plot"]
    (flow,) = plot["channels"]
    assert len(plot["times"]) <= 502 and plot["times"][-1] - plot["times"][0] > 1490
    assert max(flow["most"]) > 80 and flow["low"][-1] < 32 < flow["high"][-1]


def test_a_busy_port_stops_nothing_and_is_taken_once_free(gateway, listener):
    with socket.create_server(("127.0.0.1", gateway.port)):
        gateway.start()
        gateway.send(500)
        gateway.send(40, vibration=0.3)
        eventually(listener.alerts)
        assert "cannot listen" in edgeagent("web", "--state-dir", gateway.folder, status=2).stderr
    eventually(lambda: "the page listens" in gateway.agent.log)
    assert gateway.request("/api/overview")[1]["firing"] == 1


def test_the_token_is_private_lasting_and_never_empty(tmp_path):
    token = load_token(tmp_path)
    assert load_token(tmp_path) == token
    assert stat.S_IMODE((tmp_path / TOKEN_FILE).stat().st_mode) == 0o600
    (tmp_path / TOKEN_FILE).write_text("\n")
    assert len(load_token(tmp_path)) == len(token)


def test_addresses_are_read_as_typed_and_the_default_is_loopback():
    assert address_of(Settings().web) == ("127.0.0.1", 8783)
    assert address_of("OFF") is None
    assert address_of("[::1]:80") == ("::1", 80)
    assert address_of("http://0.0.0.0:9000/") == ("0.0.0.0", 9000)
    for unclear in ("8783", ":8783", "localhost", "localhost:99999", "[::1", ""):
        with pytest.raises(InputError, match="HOST:PORT"):
            address_of(unclear)


def test_every_printed_link_has_a_name_that_the_page_answers_to():
    for host in ("0.0.0.0", "::", "::1"):
        for link in page_addresses(host, 80, ["Gateway.lan"]):
            assert is_own_name(link.split("/")[2], ["Gateway.lan"])


@given(st.text())
def test_no_header_makes_a_foreign_name_our_own(text):
    for own in ("localhost", "127.0.0.1", socket.gethostname()):
        assert not is_own_name(f"{own}.{text.encode().hex()}x.example", [])
    assert isinstance(is_own_name(text, []), bool)
    assert not is_own_origin(text, "127.0.0.1:8783", [])
