"""What went wrong with the broker, and what to do about it."""

import socket
import ssl

from paho.mqtt.client import WebsocketConnectionError
from paho.mqtt.reasoncodes import ReasonCode

LOST = "the connection was lost"
NO_ANSWER = "no answer from an MQTT broker; check the port, and the URL's scheme"
TAKEN_OVER = (
    "the broker keeps closing the connection, as it does when another client has the same client id; "
    "give each agent its own name"
)
WRONG_DATES = (9, 10)  # OpenSSL's codes for a certificate that is not yet, or no longer, valid
WRONG_HOST = (62, 64)


def cannot_connect(error: Exception, encrypted: bool) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return f"the broker's certificate is not trusted ({error.verify_message}); {_trust_remedy(error)}"
        case ConnectionRefusedError():
            remedy = "check that the broker runs, and listens on this address and port"
            return f"cannot connect: Connection refused; {remedy}"
        case socket.gaierror() | UnicodeError():
            return "cannot connect: the host's name is not known; check its spelling, and DNS"
        case WebsocketConnectionError():
            return "the websocket handshake failed; check the port, the path, and ws:// against wss://"
        case ssl.SSLError() | ConnectionResetError() if encrypted:
            return "the TLS handshake failed; if this port is not encrypted, use mqtt:// or ws://"
    return f"cannot connect: {getattr(error, 'strerror', None) or error}; check the network and the firewall"


def closed_at_once(encrypted: bool) -> str:
    if encrypted:
        return "the connection was closed at once; the broker may want a client certificate (cert_file)"
    return "the connection was closed at once; if this port needs TLS, use mqtts://"


def refused_connection(reason: ReasonCode) -> str:
    if reason in ("Bad user name or password", "Not authorized"):
        return f"the broker refused the login ({reason}); check the username and password"
    if reason == "Unsupported protocol version":
        return 'the broker does not speak this version of MQTT; set broker.protocol to "auto"'
    if reason == "Client identifier not valid":
        return "the broker refused the client id; set broker.client_id"
    return f"the broker refused the connection ({reason}); see its log"


def refused_publication(topic: str, reason: object) -> str:
    return f"the broker refused a publish to {topic} ({reason}); check its access rules (ACL) and its limits"


def _trust_remedy(error: ssl.SSLCertVerificationError) -> str:
    if error.verify_code in WRONG_DATES:
        return "check this machine's clock, and the certificate's dates"
    if error.verify_code in WRONG_HOST:
        return "use the host name that the certificate was made for"
    return "give the CA that signed it as ca_file (--ca-file)"
