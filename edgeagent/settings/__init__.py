"""The settings: their keys and defaults, and how they are read and checked."""

from edgeagent.settings.checks import check_filter, convert, has_wildcard, suggestion
from edgeagent.settings.loading import load_settings
from edgeagent.settings.schema import (
    ANOTHER_DETECTOR,
    READING_KEYS,
    Broker,
    Limits,
    Route,
    Settings,
    Storage,
    StreamSettings,
    Training,
    limit_of,
)

__all__ = [
    "ANOTHER_DETECTOR",
    "READING_KEYS",
    "Broker",
    "Limits",
    "Route",
    "Settings",
    "Storage",
    "StreamSettings",
    "Training",
    "check_filter",
    "convert",
    "has_wildcard",
    "limit_of",
    "load_settings",
    "suggestion",
]
