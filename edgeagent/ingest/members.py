"""Watches each member of a `join`, since one may stop while the others keep the stream alive."""

from collections.abc import Sequence
from math import inf

from msgspec import Struct, field

from edgeagent.ingest.health import GIVE_UP_CHANNEL, Health, listed
from edgeagent.ingest.rhythm import BEAT


class Member(Struct):
    health: Health = field(default_factory=Health)
    excused: float = -inf  # the end of a pause of the whole stream, from which its wait starts again
    missed: float | None = None  # since when it has been in trouble


class Members(Struct):
    """A member's wait runs only up to the stream's last reading: a stop of all is the stream's own affair."""

    by_name: dict[str, Member] = {}
    owners: dict[str, str] = {}  # channel to member
    heard: float = -inf

    def enrol(self, name: str, channels: Sequence[str]) -> Health:
        self.owners.update(dict.fromkeys(channels, name))
        return self.by_name.setdefault(name, Member()).health

    def restart(self, now: float) -> None:
        self.heard = -inf
        for member in self.by_name.values():
            member.health.restart(now)
            member.excused, member.missed = -inf, None if member.missed is None else now

    def hear(
        self, row: tuple[Sequence[str], Sequence[float]], now: float, listening_since: float, whole: Health
    ) -> None:
        if (name := self.owners.get(row[0][0])) is None:
            return
        if now - self.heard >= BEAT and now - self.heard > whole.rhythm.patience():
            for member in self.by_name.values():
                if member.health.heard >= member.excused:  # once only, or a slow member would cover for it
                    member.excused = now
        self.heard, member = now, self.by_name[name]
        member.health.take_presence(True, now, False)
        if now - member.health.heard >= BEAT:
            member.health.beat(now, max(listening_since, member.excused), 1, row)

    def trouble(self, listening_since: float) -> str | None:
        """Which members are silent, and why the first is."""
        causes, now = {}, self.heard
        for name, member in self.by_name.items():
            health = member.health
            if health.due > now and member.missed is None:
                continue
            cause = health.trouble(now, max(listening_since, member.excused), (), True)
            health.silent = bool(cause)
            if not cause:
                member.missed = None
            elif member.missed is None:
                member.missed = now
            if cause and member.missed is not None and now - member.missed < GIVE_UP_CHANNEL:
                causes[name] = cause
        return f"{listed(list(causes))}: {next(iter(causes.values()))}" if causes else None
