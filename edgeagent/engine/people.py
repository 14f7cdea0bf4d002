"""Which channels, by their names, are moved by people.

Values cannot tell: a set point that stood for a month looks like a steady sensor, and the door of a spare
room like a leak sensor.
"""

from edgeagent.ingest.names import words

# Only at an end of the name: the voltage of a common mode is measured, and so is sp_o2.
_SETTINGS = frozenset({"set", "target", "brightness", "dimmer", "color", "colour"})
_LAST_WORDS = frozenset({"sp", "mode"})
_MEASURED = frozenset({"actual", "measured", "pv"})
_SWITCHES = frozenset(
    {"door", "window", "contact", "lock", "motion", "occupancy", "presence", "button"}
    | {"light", "lights", "lamp", "switch", "plug", "relay"}
)
_ALARMS = frozenset({"leak", "flood", "water", "smoke", "gas", "fire", "alarm", "fault", "error", "tamper"})
_UNTELLING = frozenset({"state", "value", "on", "output", "power"})


def set_by_hand(channel: str) -> bool:
    named = list(words(channel))
    if not _MEASURED.isdisjoint(named):
        return False
    last = [word for word in named if not word.isdigit()][-1:]
    return (
        "setpoint" in "".join(named)
        or not _SETTINGS.isdisjoint(named[:1] + last)
        or not _LAST_WORDS.isdisjoint(last)
    )


def switched_by_hand(stream: str, channel: str) -> bool:
    """Holds only for as long as the channel has just the values 0 and 1."""
    named = set(words(channel))
    if named <= _UNTELLING:
        named.update(words(stream))
    return not _SWITCHES.isdisjoint(named) and _ALARMS.isdisjoint(named)
