"""Which names are about the device or the link, and so are not measurements. Whole words are matched."""

import re
from functools import lru_cache

from edgeagent.ingest.limits import NAMES

TIME_KEYS = ("ts", "time", "timestamp", "timestamp_ms", "datetime")
QUALITY_KEYS = frozenset({"quality", "q", "status", "statuscode"})

_WORD = re.compile(r"[A-Z]{2,}(?=[A-Z][a-z]{2})|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def _table(**names_by_reason: str) -> dict[str, str]:
    return {name: why.replace("_", " ") for why, names in names_by_reason.items() for name in names.split()}


# One such word, or pair of neighbouring words, anywhere in a name. An object so named is left out whole.
_ANYWHERE = _table(
    an_identifier="uuid guid serial serialnumber imei imsi iccid eui ssid bssid macaddress mactype hostname",
    a_sequence_number="sequencenumber sequenceno seqno seqnum msgcount messagecount framecount framecounter",
    a_version="version firmware fwver swver hwver appver fwbuild hwrev swrev cfgrev",
    device_housekeeping="uptime loadavg bootcount restartreason resetreason metadata",
    link_quality="rssi snr lqi linkquality rsrp rsrq sinr wifi mqtt txpower signalstrength signalquality",
    a_time="timestamp datetime unixtime lastseen lastupdate lastupdated lastchanged",
    history="yesterday byminute",
)
# Only at the end: an ID fan and a negative sequence voltage are measurements.
_LAST = _table(
    an_identifier="id ids uid sn mac ip addr address name",
    a_sequence_number="seq sequence",
    a_version="fw revision",
    a_time="ts epoch date",
    a_checksum="crc checksum",
)
# Only as the whole name.
_WHOLE = _table(
    an_identifier="device deviceid sensorid clientid messageid msgid model channel protocol pid "
    "instance deviceinstance datecode devaddr deveui endpoint messagetype msgtype",
    a_sequence_number="fcnt fport updateindex",
    a_unit="unit uom",
    a_version="ver build schema updateavailable",
    liveness="online offline connected available availability alive isalive isonline isconnected "
    "reachable heartbeat keepalive lwt",
    a_time="time elapsed millis createdat updatedat receivedat sentat publishedat reportedat measuredat",
    device_housekeeping="ram mem memory heap freemem freeram freeheap sleep teleperiod",
    a_quality_flag="quality",
    a_checksum="mic",
)
_MEMORY = frozenset({"ram", "mem", "memory", "heap", "psram", "fs"})
_AMOUNTS = frozenset(
    {
        "free",
        "used",
        "usage",
        "size",
        "total",
        "available",
        "percent",
        "kb",
        "mb",
        "bytes",
        "block",
        "peak",
        "fragmentation",
    }
)
_MOMENTS = frozenset({"time", "at", "since", "seen", "ts", "epoch", "unix", "utc", "stamp"})
_MOMENTS_ALONE = frozenset(
    {"t", "tm", "tst", "dt", "tstamp", "clock", "now", "when", "created", "updated", "modified", "changed"}
    | {"start", "started", "end", "boot", "sync", "expires", "sunrise", "sunset"}
)
_GROUPS = frozenset({"meta", "update", "ids"})


@lru_cache(NAMES)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(NAMES)
def plain(name: str) -> str:
    """A name without its case and separators."""
    return "".join(words(name))


def metadata(channel: str) -> str | None:
    """Why a channel is not a measurement, judged by the last part of its path that is not an index."""
    parts = [part for part in re.split(r"[./]", channel) if part and not part.isdigit()]
    if not parts or not (found := words(parts[-1])):
        return None
    if _MEMORY.intersection(found) and _AMOUNTS.intersection(found):
        return "device housekeeping"
    return _WHOLE.get("".join(found)) or _LAST.get(found[-1]) or _anywhere(found)


@lru_cache(NAMES)
def metadata_group(key: str) -> str | None:
    """Why a whole nested object or list is left out."""
    found = words(key)
    return "device housekeeping" if plain(key) in _GROUPS or found[-1:] == ("ids",) else _anywhere(found)


def may_be_time(channel: str) -> bool:
    """True for a name such as `t` or `start_time`, which only its value tells from a measurement."""
    found = words(channel)
    return not (_MOMENTS.isdisjoint(found[-2:]) and _MOMENTS_ALONE.isdisjoint(found[-1:]))


def _anywhere(found: tuple[str, ...]) -> str | None:
    pairs = map(str.__add__, found, found[1:])
    return next((_ANYWHERE[word] for word in (*found, *pairs) if word in _ANYWHERE), None)
