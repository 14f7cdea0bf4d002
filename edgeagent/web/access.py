"""Who may use the page: the address that it listens on, its token, and the names that it answers to."""

import logging
import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from edgeagent.errors import InputError
from edgeagent.store.folder import open_private

log = logging.getLogger(__name__)

TOKEN_FILE = "web-token"
LEAST_TOKEN = 20  # characters; a shorter file was cut off


def address_of(setting: str) -> tuple[str, int] | None:
    if (text := setting.strip().lower()) == "off":
        return None
    with suppress(ValueError):
        parts = urlsplit(text if text.startswith("http://") else f"//{text}")
        if parts.hostname and parts.port is not None:
            return parts.hostname, parts.port
    raise InputError(
        f'web: "{setting}" is not HOST:PORT or "off"; "0.0.0.0:8783" opens the page to the network'
    )


def load_token(folder: Path, renew: bool = False) -> str:
    token = secrets.token_urlsafe(24)
    try:
        with open_private(folder / TOKEN_FILE) as file:
            if not renew and len(kept := file.read(1000).decode(errors="replace").strip()) >= LEAST_TOKEN:
                return kept
            file.seek(0)
            file.truncate()
            file.write(f"{token}\n".encode())
    except OSError as error:
        log.error("the page's token lasts only until a restart: %s", error)
    return token


def is_own_name(host: str, named: Sequence[str]) -> bool:
    """Another site can point a name of its own at this machine, but it cannot pass for an address."""
    try:
        name = (urlsplit(f"//{host}").hostname or "").removesuffix(".")
    except ValueError:
        return False
    with suppress(ValueError):
        return bool(ip_address(name))
    own = socket.gethostname().lower()
    return name in {"localhost", own, f"{own.partition('.')[0]}.local", *(one.lower() for one in named)}


def is_own_origin(origin: str, host: str, named: Sequence[str]) -> bool:
    """Behind a proxy, the Host that we see may not be the one that the browser used."""
    try:
        parts = urlsplit(origin.lower())
    except ValueError:
        return False
    return parts.netloc == host.lower() or parts.netloc in map(str.lower, named)


def page_addresses(host: str, port: int, named: Sequence[str]) -> list[str]:
    hosts = [host]
    if host in ("0.0.0.0", "::"):
        hosts = [
            "localhost",
            *named,
            *_network_addresses(),
            f"{socket.gethostname().partition('.')[0]}.local",
        ]
    return [f"http://{f'[{one}]' if ':' in one else one}:{port}/" for one in hosts]


def _network_addresses() -> list[str]:
    """This machine's IPv4 addresses, as the kernel lists them."""
    try:
        words = Path("/proc/net/fib_trie").read_text().split()
    except OSError:
        return []
    own = (
        address
        for address, *rest in zip(words, words[1:], words[2:], strict=False)
        if rest == ["/32", "host"]
    )
    return [address for address in dict.fromkeys(own) if not address.startswith("127.")]
