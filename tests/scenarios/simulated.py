"""Seeded streams that behave like real equipment. Day 0 is a Monday, from midnight UTC."""

import numpy as np

from edgeagent.rows import Rows

START = 1_767_571_200.0
HOUR = 3600
DAY = 24 * HOUR


def clock(days, step):
    """Each row's time in days."""
    return np.arange(0, days * DAY, step) / DAY


def stream(days, name="device", **channels):
    values = np.column_stack(list(channels.values())).astype(float)
    return Rows(name, tuple(channels), START + np.round(days * DAY), values)


def lagged(target, rows):
    """Follows `target` the way a mass follows its surroundings, with a time constant of `rows`."""
    weights = np.exp(-np.arange(int(8 * rows) + 1) / rows)
    padded = np.r_[np.full(len(weights) - 1, target[0]), target]
    return np.convolve(padded, weights / weights.sum(), "valid")


def wander(rng, length, rows):
    """Noise of deviation 1 that takes about `rows` rows to forget itself."""
    lead = int(8 * rows)
    return lagged(np.r_[0, rng.normal(size=length + lead)], rows)[-length:] / np.tanh(0.5 / rows) ** 0.5


def spells(rng, wanted, rows):
    """On and off: a spell of about `rows` rows starts with chance `wanted` at each row."""
    on = np.zeros(len(wanted))
    for first in np.flatnonzero(rng.random(len(wanted)) < wanted):
        on[first : first + 1 + int(rng.gamma(2, rows / 2))] = 1
    return on


def cold_room(seed, step=60, defrost_sticks_on=None):
    """Four weeks: a defrost at 02:00 each night, and a conveyor that runs in working hours."""
    rng, days = np.random.default_rng(seed), clock(28, step)
    hour = days % 1 * 24
    defrost = (hour >= 2) & (hour < 2.5)
    if defrost_sticks_on is not None:
        defrost |= days >= defrost_sticks_on + 2 / 24
    working = (days % 7 < 5) & (hour >= 7) & (hour < 17)
    return stream(
        days,
        coil=lagged(-20 + 25.0 * defrost, 300 / step) + rng.normal(0, 0.3, len(days)),
        conveyor=0.5 + 7.5 * working + rng.normal(0, 0.15, len(days)),
    )


def weekday_line(seed, step=300):
    """Four weeks of a line that runs day and night from Monday to Friday."""
    rng, days = np.random.default_rng(seed), clock(28, step)
    running = days % 7 < 5
    return stream(
        days,
        power=2 + 38 * running + rng.normal(0, 0.8, len(days)),
        temperature=lagged(20 + 35.0 * running, 1800 / step) + rng.normal(0, 0.4, len(days)),
    )


def pump_with_modes(seed, dry_from=None):
    """Ten days of off, idle and load in random turns. From `dry_from`, load current moves no water."""
    rng, days = np.random.default_rng(seed), clock(10, 60)
    turns = np.cumsum(rng.integers(1, 3, 400)) % 3
    mode = np.repeat(turns, rng.integers(40, 240, 400))[: len(days)]
    current, flow = np.array([0.0, 3, 10])[mode], np.array([0.0, 8, 50])[mode]
    if dry_from is not None:
        current[days >= dry_from], flow[days >= dry_from] = 10, 0
    return stream(
        days,
        current=current + rng.normal(0, 0.15, len(days)),
        flow=lagged(flow, 1) + rng.normal(0, 0.6, len(days)),
    )


def steady(seed, rows, step=60, memory=0):
    """Three channels of noise with deviation 1, white or with a `memory` of so many rows."""
    rng = np.random.default_rng(seed)
    noise = [wander(rng, rows, memory) if memory else rng.normal(size=rows) for _ in range(3)]
    return stream(np.arange(rows) * step / DAY, level=50 + noise[0], speed=900 + noise[1], heat=noise[2])


def creeping_vibration(seed):
    """Ninety days, a reading a minute, in which vibration rises by 12 noise deviations."""
    rng, days = np.random.default_rng(seed), clock(90, 60)
    daily = 0.01 * np.sin(2 * np.pi * days)
    return stream(days, vibration=0.2 + 0.12 * days / 90 + daily + rng.normal(0, 0.01, len(days)))


def outdoors(rng, days, first_day):
    """Air temperature with seasons, weather and days, from a given day of the year."""
    rows_a_day = round(1 / days[1])
    season = 10 - 10 * np.cos(2 * np.pi * (days + first_day - 15) / 365)
    return season + 3 * wander(rng, len(days), 3 * rows_a_day) - 4 * np.cos(2 * np.pi * (days - 0.1))


def outdoor_year(seed, first_day=0, step=600):
    rng, days = np.random.default_rng(seed), clock(365, step)
    return stream(days, temperature=(outdoors(rng, days, first_day) + rng.normal(0, 0.2, len(days))).round(1))
