"""What Sparkplug births have declared, and whether later data still agrees with it."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from edgeagent.ingest import limits

BOOLEAN, TEMPLATE = 11, 19
HOUSEKEEPING = -1  # in place of a datatype
# The value field of each datatype. Eclipse Tahu sends a UInt32 as a long.
_FIELDS = {
    "int_value": {1, 2, 3, 5, 6, 7},
    "long_value": {4, 7, 8, 13},
    "float_value": {9},
    "double_value": {10},
    "boolean_value": {BOOLEAN},
    "template_value": {TEMPLATE},
}
_CONTROL = re.compile(r"bdSeq$|(?:Node|Device) (?:Control|Info)/|Properties/|_types_/")
_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}
_GOOD = 192


class Birth(msgspec.Struct):
    names: dict[int, str] = {}  # by alias
    types: dict[str, int] = {}  # by channel

    def learn(self, prefix: str, metrics: Iterable[Any]) -> None:
        for metric in metrics:
            name = (prefix + metric.name)[: limits.NAME_CHARACTERS + 1]  # still too long to be read
            if metric.HasField("alias"):
                self.names[metric.alias] = name
            self.types[name] = datatype_of(name, metric)
            if metric.datatype == TEMPLATE and not metric.template_value.is_definition:
                self.learn(f"{name}.", metric.template_value.metrics)

    def explains(self, metric: Any) -> bool:
        """False if the metric's alias, datatype or value field is not as it was declared."""
        name = self.names.get(metric.alias) if metric.HasField("alias") else metric.name
        if name is None or metric.name not in ("", name):
            return False
        datatype = self.types.get(name, 0)
        if datatype in (0, HOUSEKEEPING):
            return True
        if metric.datatype not in (0, datatype):
            return False
        field = metric.WhichOneof("value")
        return datatype in _FIELDS[field] if field else metric.is_null or datatype > BOOLEAN


class Node(msgspec.Struct):
    session: int | None = None  # bdSeq, which pairs a death with its birth
    born: float = 0.0  # epoch seconds
    births: dict[str, Birth] = {}  # by stream: the node's own, and its devices'
    seq: int = 0  # of its last message
    unbroken: bool = False  # no message has been missed since its birth, and so no birth either
    careless: bool = False  # it has contradicted a birth that was surely its latest

    def size(self) -> int:
        return sum(1 + len(birth.names) + len(birth.types) for birth in self.births.values())

    def is_next(self, seq: int) -> bool:
        return (seq - self.seq) % 256 == 1

    def follow(self, seq: int) -> bool:
        """Whether this message is the next in the node's count."""
        is_next, self.seq = self.is_next(seq), seq
        self.unbroken &= is_next
        return is_next


def datatype_of(name: str, metric: Any) -> int:
    return HOUSEKEEPING if _CONTROL.match(name) else int(metric.datatype)


def sign_bit(datatype: int, field: str | None) -> int:
    """0 for a value that needs no `signed`."""
    is_signed = datatype in _SIGNED_BITS and field in ("int_value", "long_value")
    return 1 << (_SIGNED_BITS[datatype] - 1) if is_signed else 0


def signed(value: int, bit: int) -> int:
    """Signed integers travel as two's complement in unsigned fields."""
    return (value + bit) % (2 * bit) - bit


def is_good(metric: Any) -> bool:
    if not metric.HasField("properties"):
        return True
    for key, value in zip(metric.properties.keys, metric.properties.values, strict=False):
        if key == "Quality" and (field := value.WhichOneof("value")):
            return bool(getattr(value, field) == _GOOD)
    return True
