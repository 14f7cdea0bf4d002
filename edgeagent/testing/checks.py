"""The checks. Each runs the detector in the real engine, and raises AssertionError."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from edgeagent.api import Floats
from edgeagent.engine import snapshot
from edgeagent.rows import Rows
from edgeagent.testing.subject import CHANNELS, Subject, broken, feed, healthy, part, require

JUDGED_ROWS = 400
FAULTY_CHANNEL = 0
FAULT = slice(-150, -110)


def notices_a_gross_fault(subject: Subject) -> None:
    rows = _story(subject)
    outcome = feed(subject.engine(), [rows])
    score = outcome.scored[0].score
    require(np.median(score[subject.warmup : FAULT.start]) < 1, "most healthy rows score above the threshold")
    require((score[FAULT] > 1).any(), "a channel far out of its range never scores above the threshold")
    require(
        (score[FAULT].max() > score[subject.warmup : FAULT.start]).all(), "healthy rows outscore the fault"
    )


def causal(subject: Subject) -> None:
    rows = _story(subject)
    whole = subject.scores(rows)
    onset = len(whole) + FAULT.start
    for stop in (subject.warmup + 13, onset, onset + 1, onset + 7):
        _require_same(whole[:stop], subject.scores(part(rows, 0, stop)), "when the later rows are cut off")


def independent_of_batching(subject: Subject) -> None:
    rows = _story(subject)
    sizes = np.random.default_rng(0).choice([1, 1, 2, 3, 7, 40], len(rows.times))
    edges = np.unique(np.r_[0, sizes.cumsum()].clip(max=len(rows.times)))
    engine = subject.engine()
    pieces = [feed(engine, [part(rows, *span)]).scored[0].score for span in pairwise(edges)]
    _require_same(subject.scores(rows), np.concatenate(pieces), "when rows arrive a few at a time")


def independent_of_other_streams(subject: Subject) -> None:
    rows = _story(subject)
    longer = broken(healthy(len(rows.times) + 33, 1, "longer"), slice(-300, None), 0)
    shorter = healthy(subject.warmup + 45, 2, "shorter")
    shorter = shorter._replace(values=shorter.values * 3)
    together = feed(subject.engine(), [longer, rows, shorter]).scored
    for own, scored in ((rows, together[1]), (shorter, together[2])):
        _require_same(subject.scores(own), scored.score, "beside other streams")


def finite_on_flat_data(subject: Subject) -> None:
    rows = healthy(subject.warmup + JUDGED_ROWS, 3)
    rows.values[:, 0], rows.values[:, 1] = 0, 21.5
    rows.values[-100:, :2] += 1
    _require_scored(subject, rows)
    _require_scored(subject, rows._replace(values=np.zeros_like(rows.values)))


def finite_on_missing_data(subject: Subject) -> None:
    rows = healthy(subject.warmup + JUDGED_ROWS, 4)
    rows.values[np.random.default_rng(0).random(rows.values.shape) < 0.3] = np.nan
    rows.values[: subject.warmup + 50, 0] = np.nan
    rows.values[:, 1] = np.nan
    rows.values[-200:-100] = np.nan
    _require_scored(subject, rows)


def finite_on_wild_data(subject: Subject) -> None:
    rows = healthy(subject.warmup + JUDGED_ROWS, 5)
    rows.values[:, 0] = np.arange(len(rows.times))
    rows.values[:, 1] = rows.values[:, 1] > 11
    rows.values[[-300, -200, -100], 2] = 3.4e38, -9999, np.inf  # what devices send for an error
    _require_scored(subject, rows)


def takes_a_new_channel(subject: Subject) -> None:
    rows = healthy(subject.warmup + JUDGED_ROWS, 6)
    first = part(rows, 0, subject.warmup + 50)
    known = len(CHANNELS) if subject.kind.trained else 1
    engine = subject.engine()
    feed(engine, [first._replace(channels=CHANNELS[:known], values=first.values[:, :known])])
    rest = part(rows, len(first.times))
    rest = rest._replace(channels=(*CHANNELS, "speed"), values=rest.values[:, [0, 1, 2, 3, 0]])
    try:
        score = feed(engine, [rest]).scored[0].score
    except ValueError as error:
        raise AssertionError(f"the state cannot be widened: {error}") from None
    require(np.isfinite(score).all(), "rows have no score once the stream has gained a channel")


def same_after_save_and_restore(subject: Subject) -> None:
    rows = _story(subject)
    whole = subject.scores(rows)
    for stop in (subject.warmup // 2 + 1, subject.warmup + 77):
        before, after = subject.engine(), subject.engine()
        feed(before, [part(rows, 0, stop)])
        snapshot.restore(after, rows.stream, snapshot.save(before, before.streams[rows.stream]))
        resumed = np.r_[whole[:stop], feed(after, [part(rows, stop)]).scored[0].score]
        _require_same(whole, resumed, "after a restart; keep all that a stream has learned in the state")


def _story(subject: Subject) -> Rows:
    return broken(healthy(subject.warmup + JUDGED_ROWS, 0), FAULT, FAULTY_CHANNEL)


def _require_same(wanted: Floats, got: Floats, when: str) -> None:
    for row in np.flatnonzero(~np.isclose(got, wanted, rtol=1e-4, atol=1e-5, equal_nan=True)):
        raise AssertionError(f"row {row} scores {wanted[row]:.6g}, but {got[row]:.6g} {when}")


def _require_scored(subject: Subject, rows: Rows) -> None:
    require(np.isfinite(subject.scores(rows)[subject.warmup :]).all(), "rows after the warm-up have no score")


CHECKS: dict[str, Callable[[Subject], None]] = {
    check.__name__.replace("_", " "): check
    for check in (
        notices_a_gross_fault,
        causal,
        independent_of_batching,
        independent_of_other_streams,
        finite_on_flat_data,
        finite_on_missing_data,
        finite_on_wild_data,
        takes_a_new_channel,
        same_after_save_and_restore,
    )
}
