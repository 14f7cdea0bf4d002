"""Puts an alert's cause into channels, ranges and one sentence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeagent.alerts.message import Finding
from edgeagent.api import Flags, Floats

MOST_CHANNELS = 5
LEAST_SHARE = 0.05


class View(NamedTuple):
    """One row of one stream, in the sensors' units. Every array is (channels,)."""

    names: Sequence[str]
    values: Floats
    low: Floats
    high: Floats
    parts: Floats
    rates: Flags  # counters, whose values are rises per second


class Explanation(NamedTuple):
    summary: str
    channels: tuple[Finding, ...]


def explain_anomaly(view: View) -> Explanation:
    first, findings = _findings(view)
    value, low, high = _texts(view.values[first], view.low[first], view.high[first])
    name = view.names[first]
    subject = f"{name} rises by {value} a second" if view.rates[first] else f"{name} is {value}"
    if view.low[first] <= view.values[first] <= view.high[first]:
        return Explanation(f"{subject}, inside {low} to {high}, but its recent pattern is unusual", findings)
    return Explanation(f"{subject}, expected {low if low == high else f'{low} to {high}'}", findings)


def explain_breach(view: View) -> Explanation:
    first, findings = _findings(view)
    below = view.values[first] < view.low[first]
    value, limit = _texts(view.values[first], view.low[first] if below else view.high[first])
    side = "below" if below else "above"
    return Explanation(f"{view.names[first]} is {value}, {side} its limit of {limit}", findings)


def explain_stuck(view: View) -> Explanation:
    first, findings = _findings(view)
    summary = f"{view.names[first]} is stuck at {view.values[first]:.10g}; it usually keeps changing"
    others = np.count_nonzero(view.parts) - 1
    return Explanation(f"{summary} ({others} more stuck with it)" if others else summary, findings)


def _findings(view: View) -> tuple[int, tuple[Finding, ...]]:
    total = view.parts.sum()
    shares = view.parts / total if total > 0 else np.full(len(view.parts), 1 / len(view.parts))
    # Names break ties, so that the order in which channels arrived changes nothing.
    ranked = sorted(range(len(shares)), key=lambda channel: (-round(shares[channel], 9), view.names[channel]))
    named = ranked[:1] + [channel for channel in ranked[1:MOST_CHANNELS] if shares[channel] >= LEAST_SHARE]
    return ranked[0], tuple(
        Finding(
            view.names[channel],
            float(view.values[channel]),
            _range(view.low[channel], view.high[channel]),
            round(float(shares[channel]), 3),
        )
        for channel in named
    )


def _range(low: float, high: float) -> tuple[float | None, float | None]:
    if math.isinf(low) or math.isinf(high):
        return (None if math.isinf(low) else float(low), None if math.isinf(high) else float(high))
    digits = _digits_to_tell_apart((low, high)) + 2
    return _rounded(low, digits), _rounded(high, digits)


def _texts(*numbers: float) -> list[str]:
    digits = _digits_to_tell_apart(numbers)
    return [f"{_rounded(number, digits):.15g}" for number in numbers]


def _rounded(number: float, digits: int) -> float:
    # Never round away whole units: a fault code such as 65535 must be recognisable.
    return float(f"{number:.{max(digits, len(f'{abs(number):.0f}'))}g}")


def _digits_to_tell_apart(numbers: Sequence[float]) -> int:
    """Significant digits that show two digits of the numbers' spread and keep different ones different."""
    spread, size = max(numbers) - min(numbers), max(map(abs, numbers))
    digits = max(3, math.ceil(math.log10(size / spread)) + 2) if spread else 6
    while digits < 15 and len({f"{number:.{digits}g}" for number in numbers}) < len(set(numbers)):
        digits += 1
    return min(digits, 15)
