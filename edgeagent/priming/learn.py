"""The steps of `edgeagent learn`. Any bad input stops it before the agent's state is touched."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from edgeagent.alerts.message import Alert, moment
from edgeagent.daemon.control import NotRunningError, ask
from edgeagent.engine import Engine, snapshot
from edgeagent.errors import InputError
from edgeagent.files import ReadOptions
from edgeagent.ingest.rules import RuleBook
from edgeagent.priming import handover
from edgeagent.priming.course import Course
from edgeagent.priming.export import Export
from edgeagent.priming.heard import Heard
from edgeagent.priming.periods import Period
from edgeagent.priming.sorter import Sorter
from edgeagent.priming.tags import TagMap
from edgeagent.rollout.lineup import Lineup
from edgeagent.settings import Settings
from edgeagent.store.folder import state_folder
from edgeagent.text import counted

log = logging.getLogger(__name__)


def learn(
    paths: Sequence[str],
    tags: TagMap,
    periods: Sequence[Period],
    reading: ReadOptions,
    settings: Settings,
    preview: bool,
) -> Iterator[Alert]:
    """Yields the alerts that the history would have raised."""
    folder = state_folder(settings)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    engine, heard = Lineup(settings).engine, Heard(folder)
    export = Export(tags, periods, reading, RuleBook(settings), heard.channels)
    # Beside the state, for the system's temporary folder may be held in memory.
    with TemporaryDirectory(prefix="learning-", dir=folder) as made, TemporaryFile(dir=folder) as scratch:
        export.read(paths, sorter := Sorter(scratch))
        for name, own in sorter.streams.items():
            heard.compare(name, tuple(own.channels))
        if not preview:
            _require_same_detectors(engine, list(sorter.streams), folder)
        course = Course(engine, sorter, heard, settings.storage)
        yield from course.run(Path(made))
        for name, own in sorter.streams.items():
            span = f"{moment(round(own.first))} to {moment(round(own.last))}"
            counts = course.rows[name], export.left_out[name], course.alerts[name]
            log.info("%s: %s; %d rows learned, %d left out; alerts: %d", name, span, *counts)
            stream = engine.streams[name]
            if (missing := stream.profile.warmup_rows - engine.rows_seen(stream)) > 0:
                log.warning("%s needs %s before it is scored", name, counted(missing, "more row"))
        if preview:
            log.info("this was a preview, so the agent's state is as it was")
            return
        handover.leave(Path(made), folder)
    try:
        ask(folder, "take up")
        if handover.waiting(folder):
            raise InputError("the agent could not take up what was learned; its log says why")
        log.info("the running agent has taken this up")
    except NotRunningError:
        log.info("the agent that uses %s takes this up when it starts", folder)


def _require_same_detectors(engine: Engine, names: list[str], folder: Path) -> None:
    with suppress(NotRunningError):
        for name, theirs in zip(names, ask(folder, "detectors", streams=names), strict=True):
            if (ours := snapshot.identity(engine.profile_of(name))) != theirs:
                raise InputError(
                    f"the agent judges {name} with {theirs}, and these options with {ours}; "
                    "give the agent's --config, --detector or --model"
                )
