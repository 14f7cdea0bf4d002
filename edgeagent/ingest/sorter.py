"""Keeps apart the devices or quantities that share a topic, where only some field tells which is which."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import msgspec

from edgeagent.ingest import limits
from edgeagent.ingest.objects import own_name, roles
from edgeagent.ingest.turns import Hint, Turns, checksum, hint_of

VERSION = 1
WATCHES = 30_000
FIELDS = 8  # of one stream that are followed
LEAVES, DEPTH = 64, 3  # how far into an object a name is looked for

Path = tuple[str, ...]
Candidates = dict[Path, tuple[str | int, Hint]]


class Watch(msgspec.Struct, array_like=True):
    since: float
    fields: dict[Path, Turns | None] = {}  # None for one that holds no names
    keys: int = 0  # a checksum of the last message's
    naming: Path | None = None  # the field that was found to hold names
    holder: int | None = None  # a name that had the stream to itself, and keeps it


@dataclass(slots=True)
class Sorting:
    """What the fields of one message say of where it belongs."""

    names: list[str] = field(default_factory=list)
    naming: list[Path] = field(default_factory=list)
    watched: list[Path] = field(default_factory=list)  # fields that may yet turn out to be names
    is_settled: bool = True  # the same message again would tell nothing new
    has_changed: bool = False  # a watched field has another value
    mixed_since: float | None = None  # names were found just now, and none had the stream to itself


class Sorter:
    """Once a field has parted a stream, each part is watched by itself, since it may take two to tell."""

    def __init__(self) -> None:
        self._watches: dict[Path, Watch] = {}

    def sort(self, stream: str, body: dict[str, Any], now: float, ignores: Callable[[str], bool]) -> Sorting:
        sorting, candidates = Sorting(), _candidates(body, ignores)
        place: Path = (stream, own_name(body)[: limits.NAME_CHARACTERS]) if candidates else ()
        while candidates:
            watch = self._watches.get(place) or self._begin(place, now)
            if watch.naming is None:
                _follow(watch, candidates, checksum(tuple(islice(body, LEAVES))), sorting)
            if watch.naming is None or watch.naming not in candidates:
                break
            name = str(candidates.pop(watch.naming)[0])
            place += (name,)
            sorting.naming.append(watch.naming)
            if checksum(name) != watch.holder:
                is_number = name.isdigit() and roles(body).named
                sorting.names.append(watch.naming[-1] + name if is_number else name)
        return sorting

    def save(self) -> bytes:
        return msgspec.msgpack.encode((VERSION, self._watches)) if self._watches else b""

    def restore(self, saved: bytes) -> None:
        version, watches = msgspec.msgpack.decode(saved, type=tuple[int, msgspec.Raw])
        if version == VERSION:
            self._watches = msgspec.msgpack.decode(watches, type=dict[Path, Watch])

    def _begin(self, place: Path, now: float) -> Watch:
        if len(self._watches) >= WATCHES:
            parted = (item for item in self._watches.items() if item[1].naming)
            self._watches = dict(islice(parted, WATCHES // 2))
        watch = self._watches[place] = Watch(now)
        return watch


def _follow(watch: Watch, candidates: Candidates, keys: int, sorting: Sorting) -> None:
    is_alike, watch.keys = keys == watch.keys, keys
    for path, (value, hint) in candidates.items():
        if path not in watch.fields and len(watch.fields) < FIELDS:
            watch.fields[path] = Turns(hint)
        if (turns := watch.fields.get(path)) is None:
            continue
        verdict = turns.take(value, is_alike)
        sorting.has_changed |= turns.run == 1 and turns.changes > 1
        if verdict:
            watch.naming, watch.holder, watch.fields = path, turns.holder, {}
            sorting.mixed_since = watch.since if turns.holder is None else None
            return
        if verdict is None:
            sorting.watched.append(path)
            sorting.is_settled &= turns.is_at_rest
        else:
            watch.fields[path] = None


def _candidates(body: dict[str, Any], ignores: Callable[[str], bool]) -> Candidates:
    """The likeliest come first."""
    role, found = roles(body), {}
    known = {*role.device, *role.labels, *role.times, role.named}
    for path, value in _leaves(body, ()):
        if len(name := ".".join(path)) > limits.NAME_CHARACTERS or name in known:
            continue
        if (hint := hint_of(name, value)) and not ignores(name):
            found[path] = value, hint
    return dict(sorted(found.items(), key=lambda item: item[1][1] == "none")[:FIELDS])


def _leaves(fields: dict[str, Any], path: Path) -> Iterator[tuple[Path, Any]]:
    for key, value in islice(fields.items(), LEAVES):
        if type(value) in (str, int):
            yield (*path, key), value
        elif type(value) is dict and len(path) + 1 < DEPTH and not own_name(value):
            yield from _leaves(value, (*path, key))
