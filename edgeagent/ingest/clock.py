"""Gives each row its time. A device's own is kept, however old, unless it is a single wild one."""

from math import inf

from msgspec import Struct

IN_STEP = 5.0  # seconds by which a device's clock and ours may wander apart and still count as in step
LIVE_AFTER = 30.0  # seconds in step; a replay or a backlog never is
AHEAD = 60.0  # a live stream's time may run this far ahead without doubt
WILD = 365 * 86_400.0  # a jump that is doubted in any stream


class Clock(Struct, gc=False):
    """A doubted time is replaced by the expected one. A second in a row means that the clock was set."""

    last: float = 0.0
    lead: float = inf  # of the device's clock over our monotonic one, which never jumps
    since: float = inf  # when that lead began
    arrival: float = 0.0
    trusted: bool = False  # the last row had its own time

    def place(self, time: float | None, arrival: float, epoch_offset: float) -> float:
        if time is not None and -IN_STEP < time - arrival - self.lead < IN_STEP:
            self.last, self.arrival, self.trusted = time, arrival, True
            return time
        if self.trusted and (expected := self._instead(time, arrival, arrival + epoch_offset)):
            self.trusted = False
            return expected
        if time is None:
            self.trusted = False
            return arrival + epoch_offset
        self.last, self.lead, self.trusted = time, time - arrival, True
        self.since = self.arrival = arrival
        return time

    def is_behind(self, time: float, arrival: float) -> bool:
        """Whether a live stream has already had a newer row, by more than the network can explain."""
        is_live = self.arrival - self.since >= LIVE_AFTER
        return is_live and self.last - WILD < time < min(self.last, arrival + self.lead - IN_STEP)

    def _instead(self, time: float | None, arrival: float, wall: float) -> float | None:
        if self.arrival - self.since >= LIVE_AFTER:
            expected = arrival + self.lead
            is_wild = time is None or not self.last - WILD < time < expected + AHEAD
        else:
            expected = self.last + arrival - self.arrival
            is_wild = abs((time or wall) - self.last) > WILD
        # A jump towards the true time is a clock being set.
        is_put_right = time is not None and abs(time - wall) < AHEAD < abs(expected - wall)
        return expected if is_wild and not is_put_right else None
