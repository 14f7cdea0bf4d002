"""A model knows one sample period. This finds a series' period, and the streams that have another."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import inf

import numpy as np

from edgeagent.api import Floats
from edgeagent.engine import Profile
from edgeagent.ingest.health import duration
from edgeagent.rows import Rows

GAPS = 32  # that a verdict needs
REGULAR_SHARE = 0.75  # of the gaps lie within half a period of it
LARGEST_RATIO = 1.75
NEAR_SECONDS = 5.0
PATIENCE_SECONDS = 300.0


def period_of(times: Floats) -> float | None:
    """The usual seconds between rows, or None if they keep no rhythm."""
    if len(gaps := np.diff(times)) < GAPS or (usual := float(np.median(gaps))) <= 0:
        return None
    return usual if np.mean(np.abs(gaps - usual) <= usual / 2) >= REGULAR_SHARE else None


def off_pace(trained: float | None, found: float | None) -> str | None:
    if trained and found and max(trained / found, found / trained) > LARGEST_RATIO:
        return f"the model needs a row every {duration(trained)}, and these come every {duration(found)}"
    return None


@dataclass(slots=True)
class Check:
    profile: Profile
    since: float
    times: Floats | None  # the latest; None once there is a verdict


class Pace:
    """Gives each stream that a bundle judges one verdict, as soon as its rows show a rhythm."""

    def __init__(self, profile_of: Callable[[str], Profile | None]) -> None:
        self._profile_of = profile_of
        self.checks: dict[str, Check] = {}

    def misfits(self, runs: Iterable[Rows], wall: float = inf) -> Iterator[tuple[str, str]]:
        """Streams and causes. Give `wall` if rows may carry their time of arrival."""
        for rows in runs:
            profile = self._profile_of(rows.stream)
            if profile is None or profile.period is None or not rows.timed:
                continue
            if (check := self.checks.get(rows.stream)) is None or check.profile is not profile:
                check = self.checks[rows.stream] = Check(profile, wall, np.empty(0))
            if check.times is None:
                continue
            times = np.concatenate([check.times, rows.times])
            check.times = times[-GAPS - 1 :]
            # Times of arrival show the pace of a backlog or a replay, but neither lasts.
            if abs(times[-1] - wall) < NEAR_SECONDS and abs(wall - check.since) < PATIENCE_SECONDS:
                continue
            if found := period_of(times):
                check.times = None
                if cause := off_pace(profile.period, found):
                    yield rows.stream, cause
