from typing import NamedTuple

import numpy as np
import pytest

from edgeagent.files import ReadOptions, open_table


class Stream(NamedTuple):
    channels: tuple
    times: list
    values: list  # None where there is no reading
    positions: list
    faulty: list | None
    timed: bool


class Read(NamedTuple):
    streams: dict  # by what follows the path in the stream's name
    notes: str

    def __getattr__(self, field):
        (stream,) = self.streams.values()
        return getattr(stream, field)


def gather(pieces):
    assert len({piece.rows.channels for piece in pieces}) == 1
    values = np.vstack([piece.rows.values for piece in pieces])
    return Stream(
        pieces[0].rows.channels,
        [time for piece in pieces for time in piece.rows.times.tolist()],
        np.where(np.isnan(values), None, values).tolist(),
        [position for piece in pieces for position in piece.positions.tolist()],
        None if pieces[0].faulty is None else [flag for piece in pieces for flag in piece.faulty.tolist()],
        pieces[0].rows.timed,
    )


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads a path, or a file of the given text or bytes, to its end."""
    scratch = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(content, **options):
        path = scratch if isinstance(content, str | bytes) else content
        if path is scratch:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = open_table(str(path), ReadOptions(**options))
        streams = {}
        for pieces in table:
            for piece in pieces:
                assert piece.rows.stream.startswith(str(path))
                streams.setdefault(piece.rows.stream.removeprefix(str(path)), []).append(piece)
        return Read({name: gather(pieces) for name, pieces in streams.items()}, "\n".join(table.notes))

    return read


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("edgeagent.files.delimited.BLOCK_LETTERS", 200)
    monkeypatch.setattr("edgeagent.files.delimited.COLUMN_LETTERS", 1)
    monkeypatch.setattr("edgeagent.files.records.CHUNK_CELLS", 1)
    monkeypatch.setattr("edgeagent.files.long.CHUNK_CELLS", 4)
