"""Reads the small files that people type, and writes files that must be whole."""

import os
from pathlib import Path

from edgeagent.errors import InputError


def typed_text(path: Path) -> str:
    """Its error leaves the path out, for the caller to say which file it is."""
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(error.strerror) from None


def write_whole(path: Path, content: bytes, owner: int = -1) -> None:
    """Neither a running agent nor a power cut ever meets half of it."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.chown(partial, owner, -1)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
