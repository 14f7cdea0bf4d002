"""The state folder: where it is, and who may use it."""

import fcntl
import os
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from edgeagent.errors import InputError
from edgeagent.settings import Settings

DATABASE = "state.db"


class InUseError(InputError):
    pass


def state_folder(settings: Settings) -> Path:
    if chosen := settings.state_dir or os.environ.get("STATE_DIRECTORY"):
        return Path(chosen).absolute()
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    name = quote(settings.name, safe="")
    return home / "edgeagent" / (name if name.strip(".") else name.replace(".", "%2E"))


def open_private(path: Path) -> BinaryIO:
    """Open for unbuffered reading and writing. A new file is for its owner alone."""
    return os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)


def claim(folder: Path) -> BinaryIO:
    """Take the folder for this process, until the returned file is closed or the process dies."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    lock = open_private(folder / "lock")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise InUseError(
            f"another agent is already using {folder}; stop it, or use another --name and --state-dir"
        ) from None
    return lock
