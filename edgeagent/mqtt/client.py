"""From the broker's settings to a paho client that is ready to connect."""

import ssl
from pathlib import Path
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edgeagent.errors import InputError
from edgeagent.settings import Broker

PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
KEEPALIVE_SECONDS = 20  # a dead link shows after twice this, before any stream counts as silent


def new_client(broker: Broker, client_id: str) -> tuple[Client, str]:
    """The client, and the broker's address without its login, for messages."""
    try:
        url = urlsplit(broker.url if "://" in broker.url else f"mqtt://{broker.url}")
        host, port = url.hostname, url.port or PORTS[url.scheme]
    except (KeyError, ValueError):
        host = None
    if not host:
        # The text is left out, for it may hold a password.
        raise InputError("the broker's URL must be like mqtt://HOST:PORT, with mqtt, mqtts, ws or wss")
    websockets = url.scheme.startswith("ws")
    client = Client(CallbackAPIVersion.VERSION2, client_id, transport="websockets" if websockets else "tcp")
    if websockets and url.path:
        client.ws_set_options(url.path)
    username = broker.username or unquote(url.username or "")
    password = (
        _read_password(Path(broker.password_file)) if broker.password_file else unquote(url.password or "")
    )
    if username:
        client.username_pw_set(username, password or None)
    elif password:
        raise InputError("a password is given without a username")
    if url.scheme in ("mqtts", "wss"):
        client.tls_set_context(_tls(broker))
    elif broker.ca_file or broker.cert_file or broker.key_file:
        raise InputError(
            f"certificates are given, but {url.scheme}:// is not encrypted; use {url.scheme}s://"
        )
    client.connect_async(host, port, KEEPALIVE_SECONDS)
    return client, f"{url.scheme}://{host}:{port}"


def _read_password(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def _tls(broker: Broker) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
    except OSError as error:
        raise InputError(f"the CA file {broker.ca_file} cannot be used: {error.strerror}") from None
    if broker.cert_file:
        try:
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")
        except OSError as error:
            raise InputError(
                f"the certificate {broker.cert_file} or its key cannot be used: {error}"
            ) from None
    return context
