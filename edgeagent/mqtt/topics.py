"""Every topic that the agent publishes is built here."""

import hashlib
from typing import NamedTuple
from urllib.parse import quote

MOST_LEVELS = 100  # mosquitto drops a client at 200
LONGEST_NAME_BYTES = 4096


class Publication(NamedTuple):
    topic: str
    payload: bytes
    qos: int = 0
    retain: bool = False


class Topics:
    def __init__(self, agent: str) -> None:
        self.root = f"edgeagent/{escaped(agent).replace('/', '%2F')}"
        self.status = f"{self.root}/status"
        self.feedback = f"{self.root}/feedback"
        # How the topics that we publish start.
        self.published = (self.status, *(f"{self.root}/{part}/" for part in ("alerts", "streams", "scores")))
        self.client_id = f"edgeagent-{quote(agent, safe='')}"

    def alerts(self, stream: str) -> str:
        return f"{self.root}/alerts/{escaped(stream)}"

    def stream(self, stream: str) -> str:
        return f"{self.root}/streams/{escaped(stream)}"

    def score(self, stream: str) -> str:
        return f"{self.root}/scores/{escaped(stream)}"


def escaped(name: str) -> str:
    """A name as topic levels that every broker accepts. Different names stay different."""
    text = "".join(
        char if char.isprintable() and char not in "%+#" else quote(char, errors="surrogatepass")
        for char in name
    )
    *levels, rest = text.split("/", MOST_LEVELS - 1)
    encoded = "/".join([*levels, rest.replace("/", "%2F")]).encode()
    if len(encoded) > LONGEST_NAME_BYTES:
        return encoded[:LONGEST_NAME_BYTES].decode(errors="ignore") + hashlib.sha256(encoded).hexdigest()[:16]
    return encoded.decode()
