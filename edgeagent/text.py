"""Text for people. Names that come from devices and files stay plain text, wherever they are written."""


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """For a terminal or a log: control characters become escapes, so no name can forge a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def spreadsheet_text(text: str) -> str:
    """For a CSV cell: a spreadsheet would run one that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
