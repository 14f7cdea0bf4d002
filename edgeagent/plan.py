"""From settings to an engine: which detector or bundle judges each stream."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import msgspec

from edgeagent.api import require_torch
from edgeagent.engine import Engine, Profile
from edgeagent.errors import InputError
from edgeagent.models.archive import Archive, read_archive
from edgeagent.models.served import serve
from edgeagent.registry import DEFAULT_DETECTOR, detector_named, options_of
from edgeagent.settings import ANOTHER_DETECTOR, READING_KEYS, Settings, StreamSettings


def build_engine(settings: Settings, whole_of: Callable[[str], str | None] = lambda _: None) -> Engine:
    """Loads every detector and bundle that the settings name, so that a bad one is refused at the start."""
    read_bundle = cache(lambda path: read_archive(Path(path), "bundle"))
    profiles: dict[bytes, Profile] = {}

    def shared_profile(stream: StreamSettings) -> Profile:
        # Streams that are judged alike must get the very same profile, or they would not be batched.
        key = msgspec.json.encode(msgspec.structs.replace(stream, **READING_KEYS))
        if key not in profiles:
            profiles[key] = profile_of(
                stream, read_bundle(stream.model) if stream.model else None, settings.device
            )
        return profiles[key]

    def profile_for(name: str) -> Profile:
        return shared_profile(settings.for_stream(name, whole_of(name)))

    def fallback_for(name: str) -> Profile:
        stream = settings.for_stream(name, whole_of(name))
        return shared_profile(msgspec.structs.replace(stream, **ANOTHER_DETECTOR))

    for patterns in ([], *([pattern] for pattern in settings.streams)):
        shared_profile(settings.with_tables(patterns))
    if settings.device == "cuda" and not any(
        profile.channels or profile.trains for profile in profiles.values()
    ):
        raise InputError("CUDA was asked for, but only a model runs on it and none is given; add --model")
    return Engine(settings.name, profile_for, fallback_for)


def profile_of(stream: StreamSettings, bundle: Archive | None, device: str) -> Profile:
    judging = {key: getattr(stream, key) for key in ("warmup", "sensitivity", "adopt", "limits")}
    if bundle is not None:
        detector = serve(bundle, stream.options, device)
        judging |= {"bundle": bundle.hash, "period": bundle.manifest.period}
        return Profile(
            detector.name, detector, bundle.manifest.channels, bundle.arrays["calibration"], **judging
        )
    kind = detector_named(stream.detector)
    options = options_of(kind, stream.options)
    if not kind.trained:
        return Profile(stream.detector, kind(options, None), **judging)
    if kind.needs_source:
        raise InputError(f"{kind.name} learns from another machine: `edgeagent train` it, then give --model")
    require_torch(f"Without --model, {kind.name} trains on the device, which")
    stand_in = detector_named(DEFAULT_DETECTOR)
    return Profile(stand_in.name, stand_in(stand_in.options_type(), None), trains=stream, **judging)
