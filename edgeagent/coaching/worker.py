"""The process that trains one stream's model from the stored history. It yields to other work."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from edgeagent.settings import StreamSettings

NICENESS = 10  # a tenth of a contested core; at 19, a busy gateway would never finish a model


class Job(msgspec.Struct):
    folder: str
    stream: str
    settings: StreamSettings
    device: str
    output: str


class Result(msgspec.Struct):
    rows: int = 0
    problem: str | None = None
    cpu_seconds: float = 0


def work(job: Job) -> int:
    """Returns how many rows the model was made from."""
    from edgeagent.coaching.exam import MOST_ROWS, examined_bundle
    from edgeagent.models.stored import normal_history
    from edgeagent.store.database import reading

    with reading(Path(job.folder)) as db:
        history = normal_history(db, job.stream, MOST_ROWS)
    examined_bundle(history, job.settings, job.device).write(Path(job.output))
    return len(history.rows.times)


def main() -> None:
    os.nice(NICENESS)
    with suppress(OSError):  # where memory runs out, the kernel is to end this process and not the agent
        Path("/proc/self/oom_score_adj").write_text("1000")
    answer, sys.stdout = sys.stdout.buffer, sys.stderr  # a plugin may print
    try:
        result = Result(work(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Job)))
    except Exception as error:  # a plugin's trainer may raise anything
        result = Result(problem=str(error))
    result.cpu_seconds = sum(os.times()[:2])
    answer.write(msgspec.msgpack.encode(result))


if __name__ == "__main__":
    main()
