"""The daemon as a process: its signals, its log and its exit."""

import ctypes
import logging
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from threading import Event

from edgeagent.daemon.logs import fit_for_service
from edgeagent.daemon.loop import Daemon
from edgeagent.errors import InputError
from edgeagent.settings import Settings

log = logging.getLogger(__name__)

M_ARENA_MAX = -8  # from glibc's malloc.h


def serve(load: Callable[[], Settings]) -> None:
    """Run until SIGTERM or SIGINT. SIGHUP loads the settings again."""
    with suppress(AttributeError):  # glibc would give each of the page's threads a heap, which never shrinks
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    stop, reload = Event(), Event()
    for number, event in ((signal.SIGTERM, stop), (signal.SIGINT, stop), (signal.SIGHUP, reload)):
        signal.signal(number, lambda *_, event=event: event.set())
    summariser, daemon = fit_for_service(), Daemon(load())
    try:
        while not stop.is_set():
            daemon.turn()
            summariser.summarise(time.monotonic())
            if reload.is_set():
                reload.clear()
                daemon.reload(load)
    except (InputError, OSError) as error:
        # These would end in status 2, after which systemd does not restart the agent.
        raise RuntimeError("the agent failed while running") from error
    daemon.close()
    summariser.summarise(inf)
    log.info("stopped")
