"""The file of `detect --scores`: a line for each input row, in the input's order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from edgeagent.engine import Scored
from edgeagent.errors import InputError
from edgeagent.files import Piece
from edgeagent.offline.detect import Chunk
from edgeagent.text import spreadsheet_text


@contextmanager
def scores_file(path: Path | None, inputs: Sequence[str]) -> Iterator[Callable[[Chunk], None]]:
    if path is None:
        yield lambda _: None
        return
    if path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise InputError(f"--scores {path} would overwrite an input file")
    with path.open("wb", buffering=0) as file:

        def write(chunk: Chunk) -> None:
            if chunk.pieces:
                lines = pl.concat(map(_lines, chunk.pieces, chunk.scored)).sort(
                    "position", maintain_order=True
                )
                lines.drop("position").write_csv(
                    file, include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ"
                )

        file.write(b"stream,time,score,alerting\n")
        yield write


def _lines(piece: Piece, scored: Scored) -> pl.DataFrame:
    times = pl.Series(piece.rows.times)
    return pl.select(
        position=piece.positions,
        stream=pl.lit(spreadsheet_text(piece.rows.stream)),
        time=(times * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        if piece.rows.timed
        else times.cast(pl.Int64),
        score=pl.Series(scored.score, dtype=pl.Float32, nan_to_null=True).fill_nan(None),
        alerting=pl.Series(scored.alerting).cast(pl.Int8),
    )
