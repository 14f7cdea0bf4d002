"""A second record of the alerts and streams that were published, for when the database is lost."""

from collections.abc import Iterable
from contextlib import suppress
from os import SEEK_END
from pathlib import Path

import msgspec

from edgeagent.alerts.message import Alert
from edgeagent.store.folder import open_private

VERSION = 1

Entry = Alert | str  # or a stream's name
_decode = msgspec.json.Decoder(tuple[int, Entry]).decode


class Told:
    """A line for each entry, unsynced. Trouble with the file costs only the record."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "told"
        self.unsaved: list[Entry] = []

    def read(self) -> tuple[list[Alert], set[str]]:
        """The open alerts, and the streams."""
        entries = []
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, msgspec.MsgspecError):
                    version, entry = _decode(line)
                    entries += [entry] * (version == VERSION)
        latest = {entry.id: entry for entry in entries if isinstance(entry, Alert)}
        streams = {entry for entry in entries if isinstance(entry, str)}
        return [alert for alert in latest.values() if alert.state == "firing"], streams

    def complete(self, alerts: Iterable[Alert], streams: Iterable[str]) -> None:
        """Add what the file lacks, as it does after an upgrade or a restore."""
        known_alerts, known_streams = self.read()
        ids = {alert.id for alert in known_alerts}
        self.unsaved += [alert for alert in alerts if alert.id not in ids]
        self.unsaved += [name for name in streams if name not in known_streams]
        self.save()

    def save(self, instead: Iterable[Entry] | None = None) -> None:
        """Add the unsaved entries, or start the file again with those given."""
        entries, self.unsaved = self.unsaved if instead is None else instead, []
        if entries or instead is not None:
            with suppress(OSError), open_private(self._path) as file:
                file.truncate(file.seek(0, SEEK_END) if instead is None else 0)
                file.write(b"".join(b"\n" + msgspec.json.encode((VERSION, entry)) for entry in entries))
