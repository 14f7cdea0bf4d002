"""Tells whether a field's values are names, by how they take turns.

Names come back between one another. A message's id never comes back, a sequence number counts up, and a state
lasts or changes at random.
"""

from functools import lru_cache
from typing import Literal
from zlib import crc32

from msgspec import Struct

from edgeagent.ingest import limits, names, values

Hint = Literal["name", "id", "none"]  # what a field's key suggests

REMEMBERED = 8  # values; if there are more names than this, the first ones still come back
LONG_RUN = 16  # messages running with one value
RETURNS = 2  # of one value, since a redelivery is a return too
EVEN_TURNS, UNEVEN_TURNS = 12, 3  # that settle it for a key without a hint
STRANGERS = 2000  # other values, with none of the remembered ones between
NUMBERED_CHANGES = 100  # after which numbers may come back by chance, or because a counter wraps
COUNTING = 8  # rises by one, running, that make a sequence number
LONGEST_NAME = 100

_NAMES = frozenset(
    {"sensor", "device", "dev", "node", "machine", "asset", "equipment", "meter", "probe", "station", "thing"}
    | {"host", "hostname", "mac", "serial", "sn", "imei", "eui", "address", "addr", "slave", "inverter"}
    | {"location", "room", "zone", "site", "name", "tag", "label", "channel", "metric", "measurement"}
    | {"quantity", "parameter", "variable"}
)
_NO_NAMES = frozenset(
    {"state", "status", "mode", "step", "stage", "action", "event", "result", "direction", "error", "alarm"}
    | {"msg", "message", "messageid", "msgid", "packet", "frame", "request", "transaction", "gateway", "ip"}
)
_SUFFIXES = frozenset({"id", "uid", "uuid", "name", "no", "number"})
_WRAPPERS = frozenset({"meta", "metadata", "header", "tags", "data", "payload"})


def hint_of(path: str, value: object) -> Hint | None:
    """None for a field that cannot be a name."""
    if type(value) not in (str, int) or not 0 < len(str(value)) <= LONGEST_NAME:
        return None
    hint, is_identifier = _hint_of_key(path)
    if is_identifier or values.number(value) is None:
        return hint
    return "none" if hint == "name" else None  # "sensor": 3 may be a reading


@lru_cache(limits.NAMES)
def _hint_of_key(path: str) -> tuple[Hint | None, bool]:
    words, why = names.words(path), names.metadata(path)
    subject = next((word for word in reversed(words) if word not in _SUFFIXES), None)
    is_no_name = not _NO_NAMES.isdisjoint((subject, *names.words(path.rpartition(".")[2])))
    if is_no_name or why not in (None, "an identifier") or names.may_be_time(path):
        return None, False
    if subject is None or subject in _WRAPPERS:
        return "name" if "name" in words else "id" if why else "none", bool(why)
    return "name" if subject in _NAMES else "none", bool(why)


def checksum(value: object) -> int:
    return crc32(ascii(value).encode())


class Turns(Struct, array_like=True):
    """One field of one stream. Values are kept as checksums."""

    hint: Hint
    seen: dict[int, tuple[int, int]] = {}  # to its latest place among the changes, and its returns
    last: int | None = None
    run: int = 0
    holder: int | None = None  # the latest value to have had a long run
    changes: int = 0
    strangers: int = 0
    counted: int = 0
    round: int = 0  # changes between a value and its first return
    even: int = 0
    uneven: int = 0

    @property
    def is_at_rest(self) -> bool:
        """Whether more messages with the same value can tell nothing."""
        return self.run >= LONG_RUN

    def take(self, value: str | int, is_alike: bool) -> bool | None:
        """Whether the values are names, once that is clear. `is_alike`: it has the last message's keys."""
        if (mark := checksum(str(value))) == self.last:
            self.run, self.uneven = self.run + 1, self.uneven + 1
            self.holder = mark if self.is_at_rest else self.holder
        elif self._may_be_sequence(str(value)):
            return False
        elif self._change(mark, is_alike):
            return True
        is_disproved = self.hint == "none" and self.uneven >= UNEVEN_TURNS
        return False if is_disproved or self.strangers > STRANGERS else None

    def _may_be_sequence(self, text: str) -> bool:
        if self.hint == "name" or not (text.isascii() and text.isdigit()):
            return False
        before = str(int(text) - 1)
        follows = self.last in (checksum(before), checksum(before.zfill(len(text))))
        self.counted = self.counted + 1 if follows else 0
        return self.counted >= COUNTING or self.changes > NUMBERED_CHANGES

    def _change(self, mark: int, is_alike: bool) -> bool:
        was_brief = not self.is_at_rest
        self.last, self.run, self.changes = mark, 1, self.changes + 1
        if mark not in self.seen:
            self.strangers += 1
            if len(self.seen) < REMEMBERED:
                self.seen[mark] = self.changes, 0
            return False
        place, returns = self.seen[mark]
        self.seen[mark], self.strangers = (self.changes, returns + was_brief), 0
        if self.hint != "none":
            return returns + was_brief >= RETURNS
        self.round = self.round or self.changes - place
        is_even = is_alike and abs(self.changes - place - self.round) <= self.round / 4
        self.even, self.uneven = self.even + is_even, self.uneven + (not is_even)
        return self.even >= EVEN_TURNS
