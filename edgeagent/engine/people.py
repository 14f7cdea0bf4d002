"""Which channels, by their names, are moved by people.

Values cannot tell: a set point that stood for a month looks like a steady sensor, and the door of a spare
room like a leak sensor.
"""

from edgeagent.ingest.names import words

_SETTINGS = frozenset({"target", "sp", "brightness", "dimmer", "mode", "color", "colour"})
_SWITCHES = frozenset(
    {"door", "window", "contact", "lock", "motion", "occupancy", "presence", "button"}
    | {"light", "lights", "lamp", "switch", "plug", "relay"}
)
_ALARMS = frozenset({"leak", "flood", "water", "smoke", "gas", "fire", "alarm", "fault", "error", "tamper"})
_UNTELLING = frozenset({"state", "value", "on", "output", "power"})


def set_by_hand(channel: str) -> bool:
    named = list(words(channel))
    return not _SETTINGS.isdisjoint(named) or "set" in named[:1] + named[-1:] or "setpoint" in "".join(named)


def switched_by_hand(stream: str, channel: str) -> bool:
    """Holds only for as long as the channel has just the values 0 and 1."""
    named = set(words(channel))
    if named <= _UNTELLING:
        named.update(words(stream))
    return not _SWITCHES.isdisjoint(named) and _ALARMS.isdisjoint(named)
