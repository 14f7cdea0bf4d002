"""When an anomaly fires, escalates and resolves.

Each row moves the state on by itself, so how rows are batched changes nothing. Nothing is back-dated.
"""

from enum import Enum, auto

import msgspec

from edgeagent.alerts.spread import Spread

FIRE_AFTER_ROWS = 3  # in a row above the threshold of 1
FIRE_AT_ONCE_SCORE = 3.0
CRITICAL_SCORE = 10.0
RESOLVE_BELOW = 0.85
RESOLVE_AFTER_ROWS = 5  # in a row below that
PATIENCE = 0.03  # more calm rows for each row fired, since a long fault often lets up for a moment
MOST_CALM_ROWS = 32
RELAPSE_ROWS = 100  # an alert that follows the last one this closely is flapping
RELAPSE_CALM_ROWS = 64
ONSET_ROWS = 16  # rows before an alert that are kept out of learning with it

GROSS_SCORE = 1.3  # a change of 10 noise deviations stays above this
HOLD_SECONDS = 24 * 3600
HOLD_ROWS = 300  # stands in for that where there are no times, and is the wait for a weak change
WEAK_HOLD_SECONDS = 300  # for a fast stream, on which that many rows are only a moment
LEAST_HOLD_ROWS = 10  # so that a day without data does not count as a day of the change


class Change(Enum):
    FIRED = auto()
    ESCALATED = auto()  # to critical, or by a second fault
    ADOPTING = auto()  # still firing, but its rows may now be learned
    RECOVERED = auto()
    ADOPTED = auto()


class Lifecycle(msgspec.Struct):
    """One stream's anomaly state."""

    firing: bool = False
    critical: bool = False
    adopting: bool = False
    streak: int = 0  # rows in a row that argue for leaving the present state
    rows: int = 0  # since it fired
    started: float = 0.0
    held_rows: int = 0  # since it fired, or since a second fault joined it
    held_from: float = 0.0
    spread: Spread = msgspec.field(default_factory=Spread)
    level: float = 0.0  # the recent score
    weak_rows: int = 0  # since that was last gross
    relapse: bool = False
    relapse_until: float = 0.0  # as a time, since calm rows are skipped

    @property
    def idle(self) -> bool:
        """If so, rows that score 1 or less change nothing and may be skipped."""
        return not self.firing and self.streak == 0

    def advance(
        self, score: float, time: float, breached: bool, timed: bool, may_adopt: bool, culprits: set[int]
    ) -> Change | None:
        """Take one row. `breached` says that a hard limit is crossed, and `culprits` what is wrong."""
        if not self.firing:
            return self._watch(score, time, breached)
        self.rows += 1
        self.held_rows += 1
        self.level += (min(score, CRITICAL_SCORE) - self.level) / 16
        self.weak_rows = 0 if self.level >= GROSS_SCORE else self.weak_rows + 1
        calm = not breached and score < (1 if self.adopting else RESOLVE_BELOW)
        self.streak = self.streak + 1 if calm else 0
        if calm and self.streak >= self._calm_rows():
            change = Change.ADOPTED if self.adopting else Change.RECOVERED
            self.firing = self.adopting = False
            self.streak = 0
            self.relapse_until = time + RELAPSE_ROWS * (time - self.started) / self.rows
            return change
        if grown := self.spread.grows(score, culprits, self.rows):
            self.held_rows = self.weak_rows = 0
            self.held_from, self.adopting = time, False
        gross = breached or score >= CRITICAL_SCORE
        if grown or (gross and not self.critical):
            self.critical |= gross
            return Change.ESCALATED
        if may_adopt and not (self.adopting or breached or calm) and self._has_lasted(time, timed):
            self.adopting = True
            return Change.ADOPTING
        return None

    def _watch(self, score: float, time: float, breached: bool) -> Change | None:
        self.streak = self.streak + 1 if score > 1 else 0
        if self.streak < FIRE_AFTER_ROWS and score < FIRE_AT_ONCE_SCORE and not breached:
            return None
        self.firing, self.critical = True, breached or score >= CRITICAL_SCORE
        self.streak = self.rows = self.held_rows = self.weak_rows = 0
        self.held_from, self.spread = time, Spread(peak=score)
        self.started, self.level = time, min(score, CRITICAL_SCORE)
        self.relapse = time < self.relapse_until
        return Change.FIRED

    def _calm_rows(self) -> int:
        if self.relapse:
            return RELAPSE_CALM_ROWS
        return min(RESOLVE_AFTER_ROWS + int(PATIENCE * self.rows), MOST_CALM_ROWS)

    def _has_lasted(self, time: float, timed: bool) -> bool:
        if not timed:
            return self.held_rows >= HOLD_ROWS
        seconds = time - self.held_from
        if seconds >= HOLD_SECONDS:
            return self.held_rows >= LEAST_HOLD_ROWS
        return self.weak_rows >= HOLD_ROWS and seconds >= WEAK_HOLD_SECONDS
