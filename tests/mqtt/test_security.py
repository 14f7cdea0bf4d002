"""Logins, TLS and websockets against mosquitto, and what each mistake is told."""

import os
import subprocess

import pytest

from edgeagent.errors import InputError
from edgeagent.mqtt.link import Link
from edgeagent.mqtt.topics import Publication
from edgeagent.settings import Broker
from tests.support import Mosquitto, eventually, free_port, program

SECRET = "s3cret-w0rd"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """One broker's folder, and its port for each kind of listener."""
    folder = tmp_path_factory.mktemp("secured")
    for name in ("broker", "client"):
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -days 2"
        files = f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        subprocess.run([program("openssl"), *request.split(), *files.split()], cwd=folder, check=True)
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", folder / "users", "agent", SECRET], check=True)
    tls = [f"cafile {folder}/client.pem", f"certfile {folder}/broker.pem", f"keyfile {folder}/broker.key"]
    listeners = {"tls": tls, "mutual": [*tls, "require_certificate true"]}
    ports = {kind: free_port() for kind in listeners}
    lines = [line for kind, own in listeners.items() for line in (f"listener {ports[kind]} 127.0.0.1", *own)]
    broker = Mosquitto(folder, [f"password_file {folder}/users", *lines])
    broker.start()
    yield folder, ports | {"plain": broker.port, "closed": free_port()}
    broker.stop()


def link_to(secured, scheme, kind, login=f"agent:{SECRET}@127.0.0.1", protocol="auto", **files):
    folder, ports = secured
    files = {key: str(folder / name) for key, name in files.items()}
    return Link(Broker(url=f"{scheme}://{login}:{ports[kind]}", protocol=protocol, **files), ["plant/#"])


def round_trip(link):
    link.require()
    link.publish(Publication("plant/pump", payload := os.urandom(70_000), 1))
    assert eventually(lambda: link.poll(0.05))[0][:2] == ("plant/pump", payload)
    link.close()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_tls_with_a_client_certificate(secured, protocol):
    files = {"ca_file": "broker.pem", "cert_file": "client.pem", "key_file": "client.key"}
    round_trip(link_to(secured, "mqtts", "mutual", protocol=protocol, **files))


@pytest.mark.parametrize("scheme", ["ws", "wss"])
def test_websockets(secured, start_broker, scheme, monkeypatch):
    monkeypatch.delenv("MOSQUITTO", raising=False)  # conda-forge's is built without websockets
    folder, port = secured[0], free_port()
    tls = [f"certfile {folder}/broker.pem", f"keyfile {folder}/broker.key"] * (scheme == "wss")
    start_broker(
        "allow_anonymous true",
        f"listener {port} 127.0.0.1",
        "socket_domain ipv4",
        "protocol websockets",
        *tls,
    )
    ca_file = str(folder / "broker.pem") if tls else None
    link = Link(Broker(url=f"{scheme}://127.0.0.1:{port}", ca_file=ca_file), ["plant/#"])
    eventually(lambda: link.poll(0.05) or link.ready)
    round_trip(link)


@pytest.mark.parametrize(
    ("scheme", "kind", "options", "remedy"),
    [
        ("mqtt", "plain", {"login": "agent:wrong@127.0.0.1"}, "check the username and password"),
        ("mqtt", "plain", {"login": "127.0.0.1", "protocol": "3.1.1"}, "check the username and password"),
        ("mqtts", "tls", {}, "not trusted .* give the CA that signed it"),
        ("mqtts", "tls", {"ca_file": "broker.pem", "login": "localhost"}, "use the host name"),
        ("mqtt", "tls", {}, "if this port needs TLS, use mqtts://"),
        ("mqtts", "plain", {}, "if this port is not encrypted, use mqtt://"),
        ("mqtts", "mutual", {"ca_file": "broker.pem"}, "client certificate"),
        ("mqtt", "closed", {}, "refused; check that the broker runs"),
    ],
)
def test_each_mistake_has_its_remedy(secured, scheme, kind, options, remedy):
    with pytest.raises(InputError, match=remedy) as raised:
        link_to(secured, scheme, kind, **options).require()
    assert SECRET not in str(raised.value)


def test_a_systemd_credential_logs_in_and_shows_nowhere(secured, start_agent, tmp_path):
    (tmp_path / "password").write_text(f"{SECRET}\n")
    watcher = Link(Broker(url=f"mqtt://agent:{SECRET}@127.0.0.1:{secured[1]['plain']}"), ["edgeagent/#"])
    environment = os.environ | {"CREDENTIALS_DIRECTORY": str(tmp_path)}
    state = tmp_path / "state"
    agent = start_agent(watcher.address, "--username", "agent", "--state-dir", state, env=environment)
    status = eventually(lambda: watcher.poll(0.05))[0][1]
    assert agent.stop() == 0
    assert b"online" in status
    assert SECRET.encode() not in b"".join([status, agent.log.encode(), (state / "state.db").read_bytes()])
