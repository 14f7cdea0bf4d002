"""A text file that can be read from the top as often as needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from edgeagent.errors import InputError
from edgeagent.files.source import quoted

MAX_LINE = 4 << 20


class TextFile(NamedTuple):
    path: Path
    encoding: str | None

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            text = self.path.open(encoding=self.encoding or "utf-8-sig")
        except LookupError:
            raise InputError(f"--encoding {quoted(self.encoding)} is unknown; try cp1252 or utf-16") from None
        try:
            with text:
                yield text
        except UnicodeError:
            raise InputError(
                f"not {self.encoding or 'UTF-8'} text, nor a workbook or Parquet; save it as UTF-8 or name "
                "its encoding, such as --encoding cp1252 (Windows) or --encoding utf-16"
            ) from None

    @staticmethod
    def lines(text: TextIO) -> Iterator[str]:
        while line := text.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise InputError(f"a line is longer than {MAX_LINE >> 20} MB; a table has one row to a line")
            yield line
