"""Numbers, times and quality flags as devices write them."""

import re
from datetime import datetime, tzinfo
from math import nan

EARLIEST = 946_684_800.0  # 2000; before it, a clock was never set or counts from boot
LATEST = 7_258_118_400.0  # 2200
EPOCH_UNITS = [(unit, int(EARLIEST * unit), int(LATEST * unit)) for unit in (1, 1e3, 1e6, 1e9)]

_NUMERIC = (float, int)
_NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_UNIT = r"(?:°\s|deg\s)?(?:[^\W\d_]|[°%‰/\"'])(?:[^\s\d:;,=_-]|[23]|-[123]){0,11}"
_MEASURE = re.compile(rf"(?!0[xX])({_NUMBER})\s?(?:{_UNIT})?")
_LONGEST_TEXT = 64
_WORDS = (
    dict.fromkeys(("on", "true", "open"), 1.0)
    | dict.fromkeys(("off", "false", "closed"), 0.0)
    | dict.fromkeys(("", "-", "nan", "-nan", "none", "null", "n/a", "unavailable", "unknown"), nan)
    | dict.fromkeys(("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"), nan)
)
_BAD_QUALITIES = ("bad", "uncertain", "stale", "invalid", "error", "fault", "false")
_BAD_STATUS_CODE = re.compile(r"\b0x[4-9a-fA-F][0-9a-fA-F]{7}\b")  # OPC UA's, as Telegraf spells it out


def number(sent: object) -> float | None:
    """The value as a float, which is not finite for a failed reading; None for what is no number at all."""
    if isinstance(sent, _NUMERIC):
        try:
            return float(sent)
        except OverflowError:
            return nan
    if sent is None:
        return nan
    if not isinstance(sent, str) or len(text := sent.strip()) > _LONGEST_TEXT:
        return None
    if match := _MEASURE.fullmatch(text):
        return float(match[1])
    return _WORDS.get(text.lower())


def epoch(sent: object, zone: tzinfo | None = None) -> float | None:
    """Epoch seconds, or None where arrival time has to do. `zone` is for text that names none."""
    if isinstance(sent, str):
        return _from_text(sent, zone)
    if isinstance(sent, _NUMERIC):
        for per_second, earliest, latest in EPOCH_UNITS:
            if sent < latest:
                return sent / per_second if sent >= earliest else None
    return None


def _from_text(text: str, zone: tzinfo | None) -> float | None:
    try:
        if text[4:5] != "-" and "T" not in text:
            return epoch(float(text))
        moment = datetime.fromisoformat(text if text[-1] != "C" else text.removesuffix(" UTC") + "Z")
        if moment.tzinfo is None:
            if zone is None:
                return None
            moment = moment.replace(tzinfo=zone)
        seconds = moment.timestamp()
    except (ValueError, OverflowError):
        return None
    return seconds if EARLIEST <= seconds < LATEST else None


def is_good(key: str, flag: object) -> bool:
    """Whether a quality flag lets its value count. `key` is the flag's plain name."""
    if isinstance(flag, dict):
        flag = flag.get("Code", flag.get("Symbol"))
    if isinstance(flag, str) and flag.isascii() and flag.isdigit() and len(flag) <= 10:
        flag = int(flag)
    if isinstance(flag, str):
        return not (flag.lower().startswith(_BAD_QUALITIES) or _BAD_STATUS_CODE.search(flag))
    if isinstance(flag, bool):
        return flag
    if not isinstance(flag, int):
        return True
    if key.startswith("status"):  # OPC UA: the top two bits mark bad and uncertain
        return not flag & 0xC000_0000
    return flag in (1, 100) or flag & 0xC0 == 0xC0  # a flag, a percentage, or OPC DA's good range
