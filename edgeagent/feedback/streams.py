"""Orders about whole streams: mute, relearn, forget, and carry over to another name."""

from dataclasses import dataclass

from paho.mqtt.client import topic_matches_sub

from edgeagent.alerts.message import moment
from edgeagent.coaching.locker import Locker
from edgeagent.engine import snapshot
from edgeagent.engine.stream import Stream
from edgeagent.errors import InputError
from edgeagent.feedback.desk import Desk
from edgeagent.settings import has_wildcard

LONGEST_MUTE_DAYS = 366
OWN_TABLES = ("exhibits", "actions", "journal")  # besides those that `Store.forget` empties


@dataclass
class Streams:
    desk: Desk

    def mute(self, stream: str, seconds: float, origin: str) -> str:
        """`stream` may be a topic filter, which stands for the streams that it matches now."""
        if not 0 < seconds <= LONGEST_MUTE_DAYS * 86_400:
            raise InputError(f"a mute must last more than no time and at most {LONGEST_MUTE_DAYS} days")
        desk, names, wall = self.desk, self._matching(stream), self.desk.wall()
        until, cleared = round(wall + seconds, 3), []
        for name in names:
            self._lift(name)
            desk.notebook.muted[name] = until
            desk.store.queue("INSERT INTO gaps VALUES (?, ?, ?, 1)", name, wall, until)
            desk.log("mute", origin, name)
            cleared += desk.clear(desk.stream(name))
        return desk.conclude(f"{_subject(names)} muted until {moment(round(until))}", origin, names, cleared)

    def unmute(self, stream: str, origin: str) -> str:
        if not (names := [name for name in self._matching(stream) if name in self.desk.notebook.muted]):
            return f"{stream} is not muted"
        return self._unmute(names, origin)

    def end_mutes(self) -> None:
        wall = self.desk.wall()
        if over := [name for name, until in self.desk.notebook.muted.items() if until <= wall]:
            self._unmute(over, "the end of the mute")

    def relearn(self, stream: str, origin: str) -> str:
        desk, known = self.desk, self.desk.stream(stream)
        cleared = desk.clear(known)
        for last in desk.store.latest(stream, 1).rows.times.tolist():
            desk.store.queue("INSERT INTO gaps VALUES (?, NULL, ?, 0)", stream, last)
        desk.start_again(known)
        desk.log("relearn", origin, stream)
        return desk.conclude(f"{stream} learns again from its next rows", origin, [stream], cleared)

    def forget(self, stream: str, origin: str) -> str:
        desk = self.desk
        cleared = desk.clear(desk.stream(stream))
        for table in OWN_TABLES:
            desk.store.queue(f"DELETE FROM {table} WHERE stream = ?", stream)
        desk.store.queue("DELETE FROM unseen WHERE alert IN (SELECT id FROM alerts WHERE stream = ?)", stream)
        desk.log("forget", origin, stream)
        return desk.conclude(f"{stream} is forgotten", origin, alerts=cleared, dropped=[stream])

    def rename(self, stream: str, to: str, origin: str) -> str:
        """Give `to` what was learned of `stream`, in place of its own, and forget `stream`."""
        desk, engine, old = self.desk, self.desk.engine, self.desk.stream(stream)
        self._require_heir(old, to)
        is_own, new = old.profile is engine.own.get(stream), engine.streams.get(to)
        desk.announce(desk.keeper.amend([], [stream, to], [], *desk.clock()))  # files the rows of both
        if desk.store.trouble:
            raise InputError(desk.store.trouble)
        cleared = [*desk.clear(old), *(desk.clear(new) if new else [])]
        content = snapshot.save(engine, old)
        engine.forget(to, 0)
        if is_own:
            Locker(desk.store.folder).carry_over(desk.keeper.pipeline.course, stream, to)
        snapshot.restore(engine, to, content)
        desk.keeper.pipeline.hush.held.pop(to, None)
        desk.keeper.pipeline.ingest.resume(to, tuple(old.offered), False)
        for by_stream in (desk.notebook.accepted, desk.notebook.condemned):
            by_stream.setdefault(to, {}).update(by_stream.get(stream, {}))
        if until := desk.notebook.muted.pop(stream, None):  # a device is replaced during maintenance
            self._lift(to)
            desk.notebook.muted[to] = until
        desk.store.queue("DELETE FROM snapshots WHERE stream = ?", to)
        desk.store.queue("DELETE FROM gaps WHERE stream = ? AND first IS NULL", to)
        for table in ("history", "labels", "gaps", "exhibits", "actions"):
            desk.store.queue(f"UPDATE {table} SET stream = ? WHERE stream = ?", to, stream)
        desk.store.queue("UPDATE alerts SET stream = ? WHERE stream = ? AND state = 'resolved'", to, stream)
        desk.log(f"carry over from {stream}", origin, to)
        news = f"{to} carries on from {stream}" + ("" if new else "; nothing has been heard of that name yet")
        return desk.conclude(news, origin, [to], cleared, [stream])

    def _require_heir(self, old: Stream, to: str) -> None:
        engine, stream = self.desk.engine, old.name
        if to == stream or not to.strip() or (has_wildcard(to) and to not in engine.streams):
            raise InputError("give the name that the new device's stream has")
        if old.slot < 0:
            raise InputError(f"nothing has been learned of {stream}")
        theirs = engine.profile_for(to) if to in engine.own else engine.profile_of(to)
        if old.profile is engine.own.get(stream):
            is_alike = theirs.trains is not None and theirs.trains.detector == old.profile.name
        else:
            is_alike = snapshot.identity(theirs) == snapshot.identity(old.profile)
        if not is_alike:
            raise InputError(
                f"{to} would get another detector or model than {stream}; "
                "first give it the same, in the settings or with `bundle deploy`"
            )
        if (new := engine.streams.get(to)) and new.offered and not new.offered.keys() & old.channels:
            raise InputError(f"{to} has none of the channels of {stream} ({', '.join(old.channels[:10])})")

    def _unmute(self, names: list[str], origin: str) -> str:
        for name in names:
            self._lift(name)
            self.desk.log("unmute", origin, name)
        return self.desk.conclude(f"{_subject(names)} no longer muted", origin, names)

    def _lift(self, name: str) -> None:
        if self.desk.notebook.muted.pop(name, None):
            self.desk.store.queue(
                "UPDATE gaps SET muted = 0, last = min(last, ?) WHERE stream = ? AND muted",
                self.desk.wall(),
                name,
            )

    def _matching(self, pattern: str) -> list[str]:
        known = self.desk.engine.streams
        matches = [] if pattern in known else [name for name in known if topic_matches_sub(pattern, name)]
        return matches or [self.desk.stream(pattern).name]


def _subject(names: list[str]) -> str:
    return f"{names[0]} is" if len(names) == 1 else f"{len(names)} streams are"
