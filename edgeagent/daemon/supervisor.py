"""Tells systemd how the agent is doing, and leaves evidence of where it hung or crashed."""

import faulthandler
import inspect
import os
import re
import socket
from contextlib import suppress
from pathlib import Path

from edgeagent.registry import DEFAULT_DETECTOR, detectors, plugin_manager
from edgeagent.store.folder import open_private

STALL_SECONDS = 90.0  # without a watchdog


class Supervisor:
    def __init__(self, folder: Path) -> None:
        self._address = re.sub("^@", "\0", os.environ.get("NOTIFY_SOCKET", ""))
        self._period = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6
        self._fed = -STALL_SECONDS
        self._stack = open_private(folder / "last-stack")
        self.last_stack = self._stack.read(100_000).decode(errors="replace")
        faulthandler.enable(self._stack, all_threads=False)
        self._watch()

    def notify(self, *lines: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, self._address)

    def progress(self, now: float) -> None:
        """Only the loop calls this, after a whole turn, so a hang anywhere in it starves the watchdog."""
        if now - self._fed >= min(self._period / 4 or STALL_SECONDS, 5):
            self._fed = now
            if self._period:
                self.notify("WATCHDOG=1")
            self._watch()

    def close(self) -> None:
        self._watch()
        faulthandler.cancel_dump_traceback_later()
        faulthandler.disable()
        self._stack.close()

    def _watch(self) -> None:
        """The stack is written before the watchdog strikes, by a thread that needs no interpreter lock."""
        if self._stack.tell():
            self._stack.seek(0)
            self._stack.truncate()
        faulthandler.dump_traceback_later(0.75 * self._period or STALL_SECONDS, file=self._stack)


def set_aside_culprits(stack: str) -> dict[str, str]:
    """Put the plugins that `stack` was inside out of use. Returns their detectors, each with the cause."""
    files = [Path(name) for name in re.findall(r'File "(.+)", line', stack)]

    def is_inside(thing: object) -> bool:
        source = getattr(inspect.getmodule(thing), "__file__", None)
        return bool(source) and any(file.is_relative_to(_home(Path(str(source)))) for file in files)

    cause = "{} hung or crashed in the last run and is set aside until the next restart"
    culprits = {
        name: cause.format(name)
        for name, kind in detectors().items()
        if name != DEFAULT_DETECTOR and is_inside(kind)
    }
    for hook in plugin_manager().hook.edgeagent_decoders.get_hookimpls():
        if is_inside(hook.function):
            plugin_manager().unregister(name=hook.plugin_name)
            culprits.setdefault(hook.plugin_name, cause.format(hook.plugin_name))
    return culprits


def _home(source: Path) -> Path:
    """A plugin's package, or its one file."""
    return source.parent if source.with_name("__init__.py").exists() else source
