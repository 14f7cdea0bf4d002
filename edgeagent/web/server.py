"""Listens for the page. Until the first visitor comes, that is one sleeping thread, and no framework."""

import logging
import select
import socket
import time
from collections.abc import Callable
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

from edgeagent.errors import InputError
from edgeagent.web.access import address_of, load_token, page_addresses
from edgeagent.web.views import Views

if TYPE_CHECKING:
    from edgeagent.daemon.loop import Daemon

log = logging.getLogger(__name__)

RETRY_SECONDS = 5
LONGEST_REQUEST = 64_000


class Web:
    def __init__(self, daemon: "Daemon") -> None:
        """Raises InputError for a malformed setting. Once started, it lasts as long as the process."""
        self.daemon, self.address = daemon, address_of(daemon.settings.web)
        self.token = load_token(daemon.folder) if self.address else ""
        self._port: int | None = None
        self._trouble = 'the page is off; set web = "127.0.0.1:8783" and restart'
        self._tried = Event()
        views = Views(daemon)
        self.commands: dict[str, Callable[..., Any]] = {
            "web": self.sign_in,
            "view overview": views.overview,
            "view stream": views.stream,
            "view alert": views.alert,
        }

    def start(self) -> None:
        if self.address:
            Thread(target=self._serve, args=self.address, name="web", daemon=True).start()

    def sign_in(self, renew: bool = False) -> dict[str, Any]:
        """The token follows a #, so a browser sends it to no server and no proxy logs it."""
        if not (self.address and self._tried.wait(2) and self._port):
            raise InputError(self._trouble)
        if renew:
            self.token = load_token(self.daemon.folder, renew=True)
        addresses = page_addresses(self.address[0], self._port, self.daemon.settings.web_hosts)
        return {"token": self.token, "links": [f"{address}#token={self.token}" for address in addresses]}

    def _serve(self, host: str, port: int) -> None:
        listener = self._listen(host, port)
        visitors = select.poll()
        visitors.register(listener, select.POLLIN)
        visitors.poll()

        from waitress.server import create_server

        from edgeagent.web.app import create_app

        logging.getLogger("waitress").setLevel(logging.ERROR)
        create_server(
            create_app(self),
            sockets=[listener],
            ident="edgeagent",
            max_request_body_size=LONGEST_REQUEST,
            max_request_header_size=LONGEST_REQUEST,
            channel_timeout=30,
            asyncore_loop_timeout=30,
            asyncore_use_poll=True,
        ).run()

    def _listen(self, host: str, port: int) -> socket.socket:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        while True:
            try:
                listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
                break
            except (OSError, ValueError, TypeError) as error:
                self._trouble = (
                    f"the page cannot listen on {host}:{port}; choose another with --web ({error})"
                )
                if not self._tried.is_set():
                    log.error("%s. Monitoring goes on, and the page keeps trying", self._trouble)
                self._tried.set()
                time.sleep(RETRY_SECONDS)
        self._port = listener.getsockname()[1]
        self._tried.set()
        log.info("the page listens on %s:%s; `edgeagent web` prints a link that signs in", host, self._port)
        return listener
