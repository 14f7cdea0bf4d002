"""Messages in; rows and changes of liveness out."""

from collections import Counter
from collections.abc import Sequence
from math import inf

from edgeagent.ingest import limits, saved
from edgeagent.ingest.harvest import Harvest, Message
from edgeagent.ingest.intake import Intake
from edgeagent.ingest.ledger import Ledger
from edgeagent.ingest.reader import Reader
from edgeagent.ingest.roster import Roster
from edgeagent.ingest.sorter import Sorter
from edgeagent.rows import Rows
from edgeagent.settings import Settings

LATE = "a row older than its stream's newest"
LACKING = "row with a missing channel"
TOO_WIDE = f"over {limits.CHANNELS} channels in a stream"
CLOSING_MARGIN = 0.25  # seconds; a message that has arrived may not have reached us yet


class Ingest:
    def __init__(self, settings: Settings) -> None:
        self._reader = Reader.of(settings)
        self._roster = Roster(settings.max_streams)
        self._ledger = Ledger()
        self.splits = self._reader.book.splits  # saved apart, as it must never lag behind the rows
        self.sorter = Sorter.of(settings, self._reader.book, self._roster.holding)
        self._intake = Intake(
            self._reader, self._roster, self._ledger, self.sorter, settings.sparkplug_rebirth
        )
        self._connected = False

    @property
    def ignored(self) -> int:
        """Messages that were not sensor data."""
        return self._ledger.ignored

    @property
    def rejected(self) -> int:
        """Messages that were broken, over a limit, or without one usable value."""
        return self._ledger.rejected

    @property
    def causes(self) -> Counter[str]:
        """Why messages, and single fields of good messages, were not read."""
        return self._ledger.causes

    def read(self, messages: Sequence[Message], now: float, epoch_offset: float, connected: bool) -> Harvest:
        """`now` is monotonic, and `epoch_offset` makes it wall time. Call it without messages too."""
        roster, shared = self._roster, self._roster.shared
        shared.epoch_offset = epoch_offset
        self._note_link(min(now, messages[0][3]) if messages else now, connected)
        self._intake.take_all(messages)
        # Behind a backlog, nothing is known yet of the time after its last message.
        known_until = min(now, messages[-1][3] + CLOSING_MARGIN) if messages else now
        self._close_rows(known_until - CLOSING_MARGIN)
        for stream in shared.filled:
            if stream.health.silent or stream.members:
                roster.review(stream, known_until, connected)
        roster.make_round(known_until, connected)
        for name in shared.too_wide:
            self._ledger.problem(name, TOO_WIDE, now)
        harvest = Harvest(self._hand_over(), roster.liveness, roster.dropped, self._intake.requests)
        roster.liveness, roster.dropped, self._intake.requests, shared.too_wide = [], [], [], []
        return harvest

    def finish(self) -> list[Rows]:
        """The rows that were still waiting for more channels when the traffic ended."""
        self._close_rows(inf)
        return self._hand_over()

    def forget(self, names: Sequence[str]) -> None:
        """Between two reads. A stream that publishes again is new."""
        for name in self._roster.streams.keys() & names:
            self.splits.forget(name)
            self.sorter.end(name)
            self._roster.drop(self._roster.streams[name])
            self._roster.dropped.remove(name)

    def unreadable(self) -> list[str]:
        """Sources that send data which cannot be decoded, such as Sparkplug nodes whose birth was missed."""
        return sorted(self._ledger.unreadable)

    def period(self, stream: str) -> float | None:
        """The usual seconds between a stream's rows."""
        known = self._roster.streams.get(stream)
        return known.health.rhythm.period() if known else None

    def stopped_between(self, stream: str) -> tuple[float, float] | None:
        """If it has stopped, the wall times of its last reading and of the first that it missed."""
        known, shared = self._roster.streams.get(stream), self._roster.shared
        if not (known and known.health.stopped):
            return None
        heard = max(known.health.heard, shared.listening_since) + shared.epoch_offset
        return heard, heard + known.health.rhythm.mean_gap()

    def established(self, stream: str) -> bool:
        """False for what may be a one-off id."""
        return self._roster.established(stream)

    def save(self) -> bytes:
        return saved.save(self._roster, self._reader.decoders)

    def restore(self, state: bytes) -> None:
        """Call it before the first `read`."""
        if state:
            saved.restore(state, self._roster, self._reader.decoders)

    def resume(self, name: str, channels: tuple[str, ...], silent: bool) -> None:
        """Bring a stream in line with what was published after the restored state had been saved."""
        if (stream := self._roster.streams.get(name)) is None:
            stream = self._roster.enter(name, True)
            stream.widen(channels)
        if (health := stream.health).silent != silent:
            health.silent = health.stopped = silent
            health.offline_since, health.bad = None, {}

    def _note_link(self, now: float, connected: bool) -> None:
        roster = self._roster
        if roster.started == -inf:
            roster.started = now
            for stream in roster.streams.values():
                stream.health.restart(now)
                if stream.members:
                    stream.members.restart(now)
        if not self._connected:
            roster.shared.listening_since = now
        self._connected = connected

    def _close_rows(self, now: float) -> None:
        shared = self._roster.shared
        for stream in list(shared.gathering):
            if stream.open and stream.open.closes < now:
                stream.close()
        for stream in list(shared.doubting):
            if stream.behind and stream.behind.closes < now and not stream.open:
                stream.settle()
        if shared.late:
            self._ledger.count(LATE, shared.late)
            shared.late = 0
        if shared.lacking:
            self._ledger.count(LACKING, shared.lacking)
            shared.lacking = 0

    def _hand_over(self) -> list[Rows]:
        shared = self._roster.shared
        for stream in shared.filled:
            stream.hand_over()
        rows, shared.rows, shared.filled = shared.rows, [], []
        return rows
