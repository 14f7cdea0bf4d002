"""In the daemon, training happens in another process, one stream at a time. Scoring never waits for it."""

import logging
import os
import subprocess
import sys
from concurrent.futures import Future
from typing import Any, NamedTuple

import msgspec

from edgeagent.coaching.course import SETTLING_ROWS, Course
from edgeagent.coaching.exam import own_profile
from edgeagent.coaching.locker import Locker
from edgeagent.coaching.memory import free_megabytes
from edgeagent.coaching.worker import Job, Result
from edgeagent.daemon.background import in_thread
from edgeagent.engine import Profile
from edgeagent.engine.stream import Stream
from edgeagent.errors import InputError
from edgeagent.feedback.desk import Desk
from edgeagent.models.archive import read_archive
from edgeagent.settings import StreamSettings, Training

log = logging.getLogger(__name__)

LOOK_SECONDS = 2
LONGEST_JOB_SECONDS = 4 * 3600


class Running(NamedTuple):
    stream: Stream
    process: "subprocess.Popen[bytes]"
    future: "Future[tuple[Result, Profile | None]]"
    began: float


class Coach:
    def __init__(self, course: Course, desk: Desk, budget: Training) -> None:
        self._course, self._desk, self._budget = course, desk, budget
        self._locker = Locker(desk.store.folder)
        self._running: Running | None = None
        self._kept = set(desk.engine.own)
        self._next_look = 0.0
        self.problem: str | None = None

    def turn(self, now: float) -> None:
        if self._kept != (own := self._desk.engine.own.keys()):
            for name in self._kept - own:  # forgotten or relearned, and a restart must not bring it back
                self._locker.discard(name)
            self._kept = set(own)
        if self._running:
            if self._running.future.done():
                self._conclude(self._running, now)
        elif now >= self._next_look:
            self._next_look = now + LOOK_SECONDS
            self._look(now)

    def status(self) -> dict[str, Any]:
        return {
            "training": self._running and self._running.stream.name,
            "trained": len(self._desk.engine.own),
        }

    def close(self) -> None:
        if self._running:
            self._running.process.kill()

    def _look(self, now: float) -> None:
        course, engine = self._course, self._desk.engine
        due = [
            (rows, name, wish)
            for name, stream in engine.streams.items()
            if (stream.profile.trains or name in engine.own) and not stream.watch.open
            if (wish := course.wish(name)) and (rows := course.rows_until_due(stream, wish)) <= 0
        ]
        if due and self._has_memory():
            _, name, wish = min(due, key=lambda entry: entry[:2])
            try:
                self._start(engine.streams[name], wish, now)
            except OSError as error:
                course.fail(engine.streams[name], str(error))

    def _has_memory(self) -> bool:
        free, needed = free_megabytes(), self._budget.least_free_mb
        problem = f"training is skipped: it needs {needed} MB of free memory" if free < needed else None
        if problem and not self.problem:
            log.warning("%s, and there are %.0f", problem, free)
        self.problem = problem
        return not problem

    def _start(self, stream: Stream, wish: StreamSettings, now: float) -> None:
        self._desk.settle([])  # the worker reads what is on disk
        output, device = self._locker.incoming(), self._course.device
        job = Job(str(self._desk.store.folder), stream.name, wish, device, str(output))
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "edgeagent.coaching.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
        )

        def wait_and_load() -> tuple[Result, Profile | None]:
            """In a thread, for a first model imports onnxruntime and perhaps torch, which takes seconds."""
            try:
                answer, _ = process.communicate(msgspec.msgpack.encode(job), LONGEST_JOB_SECONDS)
            finally:
                process.kill()
            if not answer:
                raise InputError(f"the training process ended with status {process.returncode}")
            result = msgspec.msgpack.decode(answer, type=Result)
            return result, None if result.problem else own_profile(
                wish, read_archive(output, "bundle"), device
            )

        self._running = Running(stream, process, in_thread(wait_and_load), now)

    def _conclude(self, running: Running, now: float) -> None:
        stream, desk, self._running = running.stream, self._desk, None
        error = running.future.exception()
        result, profile = (
            (Result(0, str(error), now - running.began), None) if error else running.future.result()
        )
        self._next_look = running.began + result.cpu_seconds / self._budget.cpu_share
        if desk.engine.streams.get(stream.name) is not stream:
            return
        if profile is None or stream.watch.open:
            self._course.fail(stream, result.problem or "an alert began meanwhile")
            return
        try:
            self._locker.keep(stream.name, profile.name, result.rows)
        except OSError as error:
            self._course.fail(stream, str(error))
            return
        self._course.promote(stream, profile, result.rows, desk.store.latest(stream.name, SETTLING_ROWS).rows)
        self._kept.add(stream.name)
        desk.settle([stream.name])
