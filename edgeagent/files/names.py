"""What a column's name says about it."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from edgeagent.errors import InputError
from edgeagent.files.options import ReadOptions
from edgeagent.files.source import quoted
from edgeagent.ingest.names import words as split_words
from edgeagent.settings import suggestion
from edgeagent.text import fits


def _keys(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Each in the form that `key` gives, the likeliest first.
TIME = _keys(
    "time timestamp datetime dateandtime lastchanged lastupdated timestring timeutc timestamputc unixtime "
    "timestampms tstamp epoch date zeitstempel datumzeit datumuhrzeit zeit datum fecha horodatage uhrzeit "
    "times timems timesec elapsed elapsedtime"
)
TIME_WORDS = _keys("time timestamp datetime date ts epoch at created zeit")
CALENDAR = _keys("year month day weekday hour minute second millitm")
TAG = _keys(
    "field tagname tag tagpath entityid varname variable metric parameter signal channel point pointname "
    "sensor sensorname sensorid tagid tagindex item key attribute measurement name topic"
)
VALUE = _keys("value varvalue val state reading wert messwert v")
QUALITY = _keys("quality opcquality statuscode qualitydetail validity status q")
MACHINE = _keys(
    "machine machineid machinename device deviceid devicename asset assetid assetname equipment "
    "equipmentid host hostname station stationid unitid unitnumber entityid sensorid"
)
MACHINE_IF_TEXT = _keys("sensor sensorname tag tagname")
LABEL_WORDS = _keys("anomaly anomalies anomalous label labels outlier attack changepoint")
LABEL = _keys("fault faulty isfault isfaulty failure machinefailure class groundtruth")
INDEX = _keys("index idx row rowid rowindex rownumber rowno seq sequence level0 table")
ENVELOPE = _keys("qos retain payloadlen mid")  # beside a topic, as mosquitto_sub writes them
INDEX_IF_COUNTING = _keys("no nr n i udi ts number num line record sample step timestep cycle scan")
QUALITY_WORDS = _keys("quality qual status statuscode")


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """Lower case, without a bracketed unit or zone: "TagName (raw)" gives tag, name."""
    return split_words(re.sub(r"(?<=.)[(\[].*?[)\]]", " ", name))


def key(name: str) -> str:
    return "".join(words(name))


def first_named(keys: Iterable[str], names: Iterable[str]) -> str | None:
    by_key = {key(name): name for name in reversed(list(names))}
    return next((by_key[wanted] for wanted in keys if wanted in by_key), None)


def qualities(names: Collection[str]) -> dict[str, str]:
    """Each column named like "Flow quality", and the column that it speaks of."""
    by_key = {words(name): name for name in names}
    return {
        name: by_key[own[:-1]]
        for own, name in by_key.items()
        if own[1:] and own[-1] in QUALITY_WORDS and own[:-1] in by_key
    }


def matching(patterns: Iterable[str], names: Collection[str]) -> set[str]:
    return {name for pattern in patterns for name in names if fits(name, pattern.strip())}


def no_match(option: str, pattern: str, names: Collection[str]) -> str:
    return f"{option} {quoted(pattern)} matches nothing; {suggestion(pattern, names)}"


def one_named(option: str, given: str | None, names: Collection[str]) -> str | None:
    if given and not (found := matching([given], names)):
        raise InputError(no_match(option, given, names))
    return given and (given if given in found else min(found))


def unmatched(options: ReadOptions, names: Collection[str]) -> list[str]:
    ignore, include = [it for it in options.ignore if it not in options.optional], options.include
    given = [("--ignore", pattern) for pattern in ignore] + [("--include", pattern) for pattern in include]
    return [no_match(option, pattern, names) for option, pattern in given if not matching([pattern], names)]
