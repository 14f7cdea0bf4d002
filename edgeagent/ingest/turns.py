"""The evidence that a field names the source of each message. A wrong split is worse than none."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple

from edgeagent.ingest import names, values
from edgeagent.ingest.objects import roles

NAMES = 12  # more are workpieces or message ids
ROUNDS = 5  # readings under each name
RUN = 4  # readings running under one name, which make it a state or a constant
APART = 2  # how many times its widest spread must lie between two names' levels
LONGEST_NAME = 100

_NAMING = re.compile(
    "(?:sensor|device|dev|node|slave|meter|probe|machine|asset|inverter|tag|metric|measurement|quantity"
    "|parameter|variable)(?:id|name|no|number)?|id|name|mac|deveui"
)
_NUMBERED = ("id", "no", "number", "node", "slave", "mac", "eui")  # elsewhere a number may be a reading
_DEVICE = frozenset({"device", "imei", "serial", "serialnumber", "sn", "host", "hostname"})


class Reading(NamedTuple):
    name: str
    value: float
    moment: float  # its own time, or else the number of its message


def name_in(fields: dict[str, Any], key: str) -> str:
    """Empty if the field holds no name."""
    sent = fields.get(key)
    if type(sent) not in (str, int) or len(name := str(sent)) > LONGEST_NAME:
        return ""
    return name if values.number(sent) is None or names.plain(key).endswith(_NUMBERED) else ""


def names_in(fields: dict[str, Any]) -> dict[str, str]:
    """What an object calls its source, by key, apart from the name of its value."""
    labels = roles(fields).labels
    keys = (key for key in fields if key not in labels and _NAMING.fullmatch(names.plain(key)))
    return {key: name for key in keys if (name := name_in(fields, key))}


def identity(fields: dict[str, Any]) -> set[tuple[str, str]]:
    """The fields that name one device, if they never change."""
    others = {(key, str(sent)) for key, sent in fields.items() if names.plain(key) in _DEVICE}
    return others.union(names_in(fields).items())


def rule_out(readings: Sequence[Reading]) -> bool:
    """Whether one channel's readings show that the field names no sources."""
    is_run = len(readings) >= RUN and len({one.name for one in readings[-RUN:]}) == 1
    return is_run or len({one.name for one in readings}) > NAMES


def show_sources(readings: Sequence[Reading]) -> bool:
    """Whether a few names take turns in one channel, with levels or times that one source would not have."""
    levels = defaultdict(list)
    for name, value, _ in readings:
        levels[name].append(value)
    repeats = sum(one.name == following.name for one, following in pairwise(readings))
    if len(levels) < 2 or min(map(len, levels.values())) < ROUNDS or 4 * repeats > len(readings):
        return False
    lows, highs = list(map(min, levels.values())), list(map(max, levels.values()))
    spread = max(high - low for low, high in zip(lows, highs, strict=True))
    is_flag = {*lows, *highs} <= {0, 1}
    if max(lows) - min(highs) > APART * spread and not is_flag:
        return True
    is_once_each = len({(one.name, one.moment) for one in readings}) == len(readings)
    return is_once_each and len({one.moment for one in readings}) <= ceil(len(readings) / len(levels)) + 1
