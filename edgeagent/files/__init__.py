"""Exported tables and recordings, read as rows. The daemon never imports this package."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgeagent.errors import InputError
from edgeagent.files.binary import Parquet, Workbook
from edgeagent.files.delimited import Delimited
from edgeagent.files.layout import Layout
from edgeagent.files.long import Long
from edgeagent.files.options import Piece, ReadOptions
from edgeagent.files.reader import Reader
from edgeagent.files.recorded import Recorded
from edgeagent.files.records import Records
from edgeagent.files.source import Source
from edgeagent.files.text import TextFile
from edgeagent.files.wide import Wide
from edgeagent.ingest.recording import is_recording

__all__ = ["Piece", "ReadOptions", "Table", "open_table"]

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Table:
    """A file's rows, to go through once: consecutive chunks, with a piece for each stream in the chunk."""

    def __init__(self, path: str, reader: Reader | Recorded) -> None:
        self._path, self._reader = path, reader
        self._pieces = reader.pieces()
        self._first = next(self._pieces)  # most faults show here, before anything is scored

    @property
    def notes(self) -> list[str]:
        """How the file was read. What was skipped is complete once the last chunk is out."""
        return self._reader.notes()

    def __iter__(self) -> Iterator[list[Piece]]:
        with _naming(self._path):
            yield self._first
            yield from self._pieces


def open_table(path: str, options: ReadOptions) -> Table:
    with _naming(path):
        file = Path(path)
        if file.exists() and not file.is_file():
            raise InputError(
                "a folder; name the files in it" if file.is_dir() else "a pipe; save it to a file first"
            )
        if is_recording(file):
            return Table(path, Recorded(path, options))
        source = _source(file, options)
        layout = Layout(source, options)
        return Table(path, (Long if layout.tag else Wide)(path, source, layout, options))


def _source(path: Path, options: ReadOptions) -> Source:
    """By content, for exports are often misnamed."""
    with path.open("rb") as raw:
        signature = raw.read(4)
    if signature == b"PAR1":
        return Parquet(path)
    if signature in WORKBOOK_SIGNATURES:
        return Workbook(path, options.sheet)
    file = TextFile(path, options.encoding)
    with file.open() as text:
        start = text.read(4096)
    if not start.strip():
        raise InputError("the file is empty")
    if re.match(r"\s*\[\s*\{", start):
        return Records(file, one_list=True)
    if re.search(r'(?m)^ *\{\s*"', start):
        return Records(file, one_list=False)
    return Delimited(file)


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if str(error).startswith((f"{Path(path)}: ", f"{Path(path)}, line ")):
            raise
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
