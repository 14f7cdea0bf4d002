"""Text for people. Names that come from devices and files stay plain text, wherever they are written."""

import re
from fnmatch import fnmatchcase

SPAN = r"(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) *"
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def seconds_in(span: str) -> float | None:
    """Of a span with its units, such as 45m, 1h30m or 2 days."""
    if not re.fullmatch(f"(?:{SPAN})+", text := span.strip().lower()):
        return None
    return sum(float(number) * SECONDS[unit[0]] for number, unit in re.findall(SPAN, text))


def fits(name: str, pattern: str) -> bool:
    """In any case and with shell wildcards. A name such as "Flow [l/min]" also fits as it is written."""
    name, pattern = name.casefold(), pattern.casefold()
    return name == pattern or fnmatchcase(name, pattern)


def printable(text: str) -> str:
    """For a terminal or a log: control characters become escapes, so no name can forge a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def spreadsheet_text(text: str) -> str:
    """For a CSV cell: a spreadsheet would run one that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
