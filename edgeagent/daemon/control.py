"""How the command line and other threads have the loop, the only writer, do something for them.

A request is one line of JSON on a Unix socket in the state folder, which only its owner can open.
"""

import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from edgeagent.errors import InputError

log = logging.getLogger(__name__)

LONGEST_REQUEST = 1_000_000
REQUESTS_PER_TURN = 20


class NotRunningError(InputError):
    pass


def ask(folder: Path, command: str, seconds: float = 120, /, **arguments: Any) -> Any:
    """Have the agent that uses `folder` run a command between two batches, and return its answer."""
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(seconds)
        try:
            with _address(folder) as address:
                link.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            raise NotRunningError(
                f"no agent is running on {folder}; start it, or give its --config, --name or --state-dir"
            ) from None
        except PermissionError:
            raise InputError(f"{folder} belongs to another user; run this as that user, or as root") from None
        link.sendall(msgspec.json.encode([command, arguments]) + b"\n")
        try:
            with link.makefile("rb") as replies:
                reply = replies.read()
        except TimeoutError:
            raise TimeoutError(f"the agent on {folder} gave no answer in {seconds:g} s; restart it") from None
        if not reply:
            raise ConnectionError("the agent stopped before it answered")
    answer, problem = msgspec.json.decode(reply)
    if problem:
        raise InputError(problem)
    return answer


class Control:
    def __init__(self, folder: Path) -> None:
        """The caller has claimed the folder."""
        # Each takes the request's arguments, and returns what JSON can hold or raises InputError.
        self.commands: dict[str, Callable[..., Any]] = {}
        self._server = socket.socket(socket.AF_UNIX)
        with _address(folder) as address:
            Path(address).unlink(missing_ok=True)
            self._server.bind(address)
            Path(address).chmod(0o600)
        self._server.listen()
        self._server.setblocking(False)

    def answer(self) -> None:
        for _ in range(REQUESTS_PER_TURN):
            try:
                link, _ = self._server.accept()
            except BlockingIOError:
                return
            link.settimeout(1)
            with suppress(OSError), link, link.makefile("rb") as requests:
                link.sendall(self._reply(requests.readline(LONGEST_REQUEST)))

    def close(self) -> None:
        self._server.close()

    def _reply(self, request: bytes) -> bytes:
        try:
            command, arguments = msgspec.json.decode(request, type=tuple[str, dict[str, Any]])
            if command not in self.commands:
                raise InputError(f'the running agent has no command "{command}"; restart it after an upgrade')
            return msgspec.json.encode([self.commands[command](**arguments), None])
        except (InputError, msgspec.DecodeError) as error:
            return msgspec.json.encode([None, str(error)])
        except Exception as error:
            log.exception("a command failed")
            return msgspec.json.encode([None, f"the agent failed with {error!r}; see its log"])


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's path may have only 107 bytes, so it is reached through the open folder."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/control"
    finally:
        os.close(descriptor)
