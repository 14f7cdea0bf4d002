"""From the broker's settings to a client that is ready to connect."""

import os
import ssl
from pathlib import Path
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from edgeagent.errors import InputError
from edgeagent.mqtt.topics import Publication
from edgeagent.mqtt.wire import Wire
from edgeagent.settings import Broker

PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
KEEPALIVE_SECONDS = 20  # a dead link shows after twice this, before any stream counts as silent
SESSION_SECONDS = 7 * 86_400
WINDOW = 10_000  # QoS 1 messages that the broker may send ahead of our acknowledgements
DOUBTS = 3  # failed greetings before MQTT 5 is given up on a broker that has spoken it


class Dialer:
    """Checks the settings and reads the secrets once, and chooses the version of MQTT for each attempt."""

    def __init__(self, broker: Broker, client_id: str, will: Publication | None) -> None:
        try:
            url = urlsplit(broker.url if "://" in broker.url else f"mqtt://{broker.url}")
            host, port = url.hostname, url.port or PORTS[url.scheme]
        except (KeyError, ValueError):
            host = None
        if not host or url.scheme not in PORTS:
            # The text is left out, for it may hold a password.
            raise InputError("the broker's URL must be like mqtt://HOST:PORT, with mqtt, mqtts, ws or wss")
        self._url, self._host, self._port = url, host, port
        self._client_id, self._will = client_id, will
        self.address = f"{url.scheme}://{host}:{port}"  # without the login, for messages
        self._username = broker.username or unquote(url.username or "")
        self._password = _password(broker) or unquote(url.password or "")
        if self._password and not self._username:
            raise InputError("a password is given without a username")
        self.encrypted = url.scheme in ("mqtts", "wss")
        if not self.encrypted and (broker.ca_file or broker.cert_file or broker.key_file):
            raise InputError(
                f"certificates are given, but {url.scheme}:// is not encrypted; use {url.scheme}s://"
            )
        self._tls = _tls(broker) if self.encrypted else None
        self._automatic, self._doubts_left = broker.protocol == "auto", 1
        self.protocol = "5" if self._automatic else str(broker.protocol)

    @property
    def may_fall_back(self) -> bool:
        return self._automatic and self.protocol == "5" and self._doubts_left <= 1

    def change_protocol(self, try_older: bool) -> bool:
        """Call it after a failure. Returns whether 3.1.1 is now worth trying at once."""
        falling_back = try_older and self.may_fall_back
        self._doubts_left -= try_older
        if self._automatic:
            self.protocol = "3.1.1" if falling_back else "5"
        return falling_back

    def confirm_protocol(self) -> None:
        self._doubts_left = DOUBTS if self.protocol == "5" else 1

    def new_client(self, lasting: bool) -> Wire:
        modern, websockets = self.protocol == "5", self._url.scheme.startswith("ws")
        client = Wire(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            clean_session=None if modern else not lasting,
            protocol=MQTTv5 if modern else MQTTv311,
            transport="websockets" if websockets else "tcp",
            reconnect_on_failure=False,
        )
        if websockets and self._url.path:
            client.ws_set_options(self._url.path)
        if self._username:
            client.username_pw_set(self._username, self._password or None)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._will:
            client.will_set(*self._will)
        if modern:
            wishes = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            wishes.ReceiveMaximum, wishes.SessionExpiryInterval = WINDOW, SESSION_SECONDS * lasting
            client.connect_async(
                self._host, self._port, KEEPALIVE_SECONDS, clean_start=not lasting, properties=wishes
            )
        else:
            client.connect_async(self._host, self._port, KEEPALIVE_SECONDS)
        return client


def _password(broker: Broker) -> str:
    """From the file, or else from the systemd credential named `password`."""
    if broker.password_file:
        path = Path(broker.password_file)
    elif (
        not (folder := os.environ.get("CREDENTIALS_DIRECTORY"))
        or not (path := Path(folder, "password")).exists()
    ):
        return ""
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
                f"the certificate {broker.cert_file} or its key cannot be used: {error}; "
                "give both in PEM form, with the key that belongs to it and has no passphrase"
            ) from None
    return context
