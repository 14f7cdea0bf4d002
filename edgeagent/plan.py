"""From settings to an engine: which detector or bundle judges each stream."""

from functools import cache
from pathlib import Path

import msgspec

from edgeagent.engine import Engine, Profile
from edgeagent.errors import InputError
from edgeagent.models.archive import Archive, read_archive
from edgeagent.models.served import serve
from edgeagent.registry import detector_named
from edgeagent.settings import ANOTHER_DETECTOR, Settings, StreamSettings, convert

READING_KEYS = {"include": (), "ignore": (), "time_field": None, "timezone": None, "join": None}


def build_engine(settings: Settings) -> Engine:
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
        return shared_profile(settings.for_stream(name))

    def fallback_for(name: str) -> Profile:
        return shared_profile(msgspec.structs.replace(settings.for_stream(name), **ANOTHER_DETECTOR))

    for patterns in ([], *([pattern] for pattern in settings.streams)):
        shared_profile(settings.with_tables(patterns))
    if settings.device == "cuda" and not any(profile.channels for profile in profiles.values()):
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
    if kind.trained:
        raise InputError(
            f"{kind.name} needs a model: make one with `edgeagent train {kind.name}` and `edgeagent export`, "
            "then give it with --model"
        )
    return Profile(
        stream.detector, kind(convert(stream.options, kind.options_type, f"{kind.name}."), None), **judging
    )
