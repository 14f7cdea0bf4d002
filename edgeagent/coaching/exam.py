"""Trains a stream's own model, and lets it pass only if it does well on rows that it has not seen."""

import numpy as np
from msgspec.structs import replace

from edgeagent.engine import Engine, Profile
from edgeagent.errors import InputError
from edgeagent.models.archive import Archive
from edgeagent.models.bundling import export
from edgeagent.models.dataset import Series
from edgeagent.models.training import train
from edgeagent.plan import profile_of
from edgeagent.rows import Rows
from edgeagent.settings import StreamSettings

MOST_ROWS = 20_000
EXAM_SHARE = 0.15
PLANTED_ROWS, PLANTED_DEVIATIONS = 20, 20


def examined_bundle(history: Series, settings: StreamSettings, device: str) -> Archive:
    """From the latest rows not marked faulty. Raises InputError, saying why, if the model will not do."""
    history = history.cut(slice(-MOST_ROWS, None))
    normal = np.flatnonzero(
        np.ones(len(history.rows.times), bool) if history.faulty is None else ~history.faulty
    )
    first = int(normal[int(len(normal) * (1 - EXAM_SHARE))]) if len(normal) else 0
    bundle = export(train(settings.detector, [history.cut(slice(first))], settings.options, device=device))
    profile = own_profile(replace(settings, limits={}), bundle, device)
    unseen = [run.rows for run in history.cut(slice(first - profile.warmup_rows, None)).healthy_runs()]
    if any(_alerts(profile, rows) for rows in unseen):
        raise InputError("it raises an alert on normal rows that it was not trained on")
    longest = max(unseen, key=lambda rows: len(rows.times))
    if not any(_alerts(profile, _with_step(longest, profile, name)) for name in bundle.manifest.channels):
        raise InputError("it misses a gross fault planted in rows that it was not trained on")
    return bundle


def own_profile(settings: StreamSettings, bundle: Archive, device: str) -> Profile:
    """The bundle is already fitted to its stream, so it gets no warm-up."""
    return profile_of(replace(settings, warmup=None), bundle, device)


def _alerts(profile: Profile, rows: Rows) -> bool:
    outcome = Engine("exam", lambda _: profile).feed([rows])
    for cause in outcome.failed.values():
        raise InputError(cause)
    return any(alert.kind == "anomaly" for alert in outcome.alerts)


def _with_step(rows: Rows, profile: Profile, channel: str) -> Rows:
    values, scale = rows.values.copy(), profile.calibration["scale"][(profile.channels or ()).index(channel)]
    values[-PLANTED_ROWS:, rows.channels.index(channel)] += PLANTED_DEVIATIONS * scale
    return rows._replace(values=values)
