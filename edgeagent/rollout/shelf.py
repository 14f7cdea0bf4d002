"""The agent's own copies of its bundles, and the record of which are in use."""

import os
from pathlib import Path
from typing import Any, Literal

import msgspec

from edgeagent.disk import write_whole
from edgeagent.errors import InputError
from edgeagent.models.archive import read_archive
from edgeagent.store.database import set_aside


class Release(msgspec.Struct, frozen=True):
    bundle: str  # its hash
    streams: str  # a topic filter
    warmup: int | None = None
    options: dict[str, Any] = {}


class Record(msgspec.Struct, frozen=True):
    version: Literal[1] = 1
    live: tuple[Release, ...] = ()  # later ones win, and all win over the settings
    shadow: Release | None = None
    last_good: dict[str, str] = {}  # the hash of each file that the settings name
    withdrawn: tuple[str, ...] = ()  # hashes that were rolled back


class Shelf:
    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder / "bundles"
        self._record = self._folder / "record.json"

    def path(self, bundle: str) -> Path:
        return self._folder / f"{bundle}.bundle"

    def put(self, path: Path) -> str:
        """Copy a bundle in, and return its hash."""
        bundle = read_archive(path, "bundle").hash
        self._write(self.path(bundle), path.read_bytes())
        return bundle

    def read(self) -> Record:
        try:
            return msgspec.json.decode(self._record.read_bytes(), type=Record)
        except FileNotFoundError:
            return Record()
        except msgspec.DecodeError as error:
            raise InputError(f"{self._record}: {error}; delete it to go by the settings alone") from None

    def set_aside_damage(self) -> str | None:
        """Returns what became of a damaged record. One of another version is left for `read` to refuse."""
        try:
            msgspec.json.decode(self._record.read_bytes())
        except FileNotFoundError:
            pass
        except (msgspec.DecodeError, UnicodeDecodeError):
            aside = set_aside(self._folder, "damaged")
            return f"the record of deployments is damaged, and kept in {aside}; deploy the bundles again"
        return None

    def amend(self, **changes: Any) -> None:
        record = msgspec.structs.replace(self.read(), **changes)
        self._write(self._record, msgspec.json.format(msgspec.json.encode(record)))

    def tidy(self) -> None:
        record = self.read()
        used = {*record.last_good.values(), *(one.bundle for one in (*record.live, record.shadow) if one)}
        for path in self._folder.glob("*.bundle"):
            if path.stem not in used:
                path.unlink()

    def _write(self, path: Path, content: bytes) -> None:
        owner = self._folder.parent.stat().st_uid  # root may be doing this for the service's user
        try:
            self._folder.mkdir(0o700, exist_ok=True)
            os.chown(self._folder, owner, -1)
        except OSError as error:
            raise InputError(f"{self._folder}: cannot be written: {error.strerror}") from None
        write_whole(path, content, owner)
