"""Time-series formats: Telegraf JSON, InfluxDB line protocol and SenML."""

import re
from collections.abc import Mapping
from typing import Any

from edgeagent.api import Decoder, Findings, Packet, device_stream
from edgeagent.ingest import values
from edgeagent.ingest.objects import inner, objects_in


def _series(topic: str, name: object, tags: Mapping[str, object]) -> str:
    return device_stream(topic, name, *(tags[key] for key in sorted(tags)))


class Telegraf(Decoder):
    name = "Telegraf"
    by_layout = True

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if "fields" not in body and "metrics" not in body:
            return False
        batch = objects_in(body.get("metrics", body))
        metrics = [metric for metric in batch if isinstance(metric.get("fields"), dict) and "name" in metric]
        for metric in metrics:
            stream = _series(packet.topic, metric["name"], inner(metric, "tags"))
            found.fields(stream, metric["fields"], found.time(metric.get("timestamp")))
        return bool(metrics)


class LineProtocol(Decoder):
    name = "line protocol"
    # Possessive repeats keep the time linear for text that only starts like a line.
    _NAME = r"(?:[^\\ ,=]|\\.)++"
    _VALUE = r'"(?:[^"\\]|\\.)*+"|[^ ,"]++'
    _FIELD = rf"{_NAME}=(?:{_VALUE})"
    _LINE = re.compile(
        rf"({_NAME})((?:,{_NAME}={_NAME})*+) ++({_FIELD}(?:,{_FIELD})*+)(?: ++(-?[0-9]{{1,19}}))?"
    )
    _TAGS = re.compile(rf",({_NAME})=({_NAME})")
    _FIELDS = re.compile(rf"({_NAME})=({_VALUE})")
    _NUMBER = re.compile(r"([+-]?[0-9.]++(?:[eE][+-]?[0-9]++)?)[iu]?")
    _ESCAPE = re.compile(r"\\([ ,=\\])")

    def decode(self, packet: Packet, found: Findings) -> bool:
        if packet.json is not None or b"=" not in packet.payload:
            return False
        try:
            lines = [line.strip() for line in packet.payload.decode().split("\n")]
        except UnicodeDecodeError:
            return False
        matches = [self._LINE.fullmatch(line) for line in lines if line and line[0] not in "#{["]
        for match in filter(None, matches):
            name, tags, fields, time = match.groups()
            tags = {key: self._plain(value) for key, value in self._TAGS.findall(tags)}
            row = {self._plain(key): self._value(text) for key, text in self._FIELDS.findall(fields)}
            found.fields(_series(packet.topic, self._plain(name), tags), row, found.time(time and int(time)))
        if any(matches) and not all(matches):
            found.skip("a line", "not line protocol")
        return any(matches)

    def _plain(self, text: str) -> str:
        return self._ESCAPE.sub(r"\1", text) if "\\" in text else text

    def _value(self, text: str) -> object:
        if number := self._NUMBER.fullmatch(text):
            return number[1]
        return {"t": True, "f": False}.get(text.lower(), text.strip('"'))


class SenMl(Decoder):
    """RFC 8428. A base field holds until the next record that has it."""

    name = "SenML"
    _VALUES = frozenset({"v", "vb", "vs", "vd", "s"})
    _LABELS = _VALUES | {"bn", "bt", "bu", "bv", "bs", "bver", "n", "u", "t", "ut", "l", "ct", "bct"}
    _RELATIVE_BELOW = 2**28

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if isinstance(packet.json, list):
            records = objects_in(packet.json)
        elif "e" in body and "bn" in body:  # the draft's form, which LwM2M 1.0 uses
            records = [{key: body[key] for key in body if key != "e"}, *objects_in(body["e"])]
        else:
            return False
        is_named = any("n" in record or "bn" in record for record in records)
        if not is_named or not any(self._is_record(record) for record in records):
            return False
        base: dict[str, Any] = {}
        for record in records:
            base |= {key: record[key] for key in record.keys() & {"bn", "bt", "bu", "bv", "bs"}}
            if not self._VALUES.isdisjoint(record):
                self._read(packet.topic, base | record, found)
        return True

    def _is_record(self, record: dict[str, Any]) -> bool:
        return not self._VALUES.isdisjoint(record) and self._LABELS.issuperset(record)

    def _read(self, topic: str, record: dict[str, Any], found: Findings) -> None:
        device = str(record.get("bn", ""))
        channel = str(record.get("n") or record.get("u") or record.get("bu") or "value")  # nameless: by unit
        stream = device_stream(topic, device[:-1] if device.endswith((":", "/")) else device)
        time = _sum(record, "bt", "t")
        when = found.time(time) if time >= self._RELATIVE_BELOW else time if -1e8 < time < 0 else None
        if "vb" in record:
            found.reading(stream, channel, record["vb"], when)
        elif "v" in record or "s" in record:
            total = _sum(record, "bv", "v") if "v" in record else _sum(record, "bs", "s")
            found.reading(stream, channel, total, when)
        else:
            found.skip(channel, "not a number")


def _sum(record: dict[str, Any], *keys: str) -> float:
    numbers = (values.number(record.get(key, 0)) for key in keys)
    return sum(float("nan") if number is None else number for number in numbers)
