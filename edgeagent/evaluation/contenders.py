"""The detectors and bundles to compare, each run through an engine of its own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from edgeagent.alerts.message import Alert, epoch_of
from edgeagent.coaching.files import FileCoach
from edgeagent.engine import Engine
from edgeagent.errors import InputError
from edgeagent.evaluation.cases import Case, Raised, Run
from edgeagent.models.archive import read_archive
from edgeagent.models.bundling import ExportError, export
from edgeagent.models.dataset import Series
from edgeagent.models.pace import Pace
from edgeagent.models.training import train, trainable
from edgeagent.plan import build_engine, profile_of
from edgeagent.registry import detector_named
from edgeagent.settings import Settings, suggestion

TIME_RESOLUTION = 1e-6  # of an alert's start

Attempt = tuple[Case, Run | Exception]


class DetectorFailed(Exception):
    """The rest of such a run is another detector's work, so none of it may be measured."""


@dataclass(frozen=True)
class Lessons:
    """What training on each stream's warm-up takes besides the stream."""

    sources: Sequence[Series] = ()
    seed: int = 0
    progress: Callable[[Sequence[Case], str], Iterable[Case]] = lambda cases, _: cases


class Contender:
    """Making one loads and checks all that it needs, so that a mistake is refused before any work."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self._settings = name, settings
        kind = None if settings.model else detector_named(settings.detector)
        self._engine = None
        if kind is None or not kind.trained:
            self._engine = build_engine(settings)
            return
        trainable(settings.detector, settings.options)
        if not settings.warmup:
            raise InputError(
                f"{name} is trained on each file's first rows: say how many with --warmup, "
                "or give a bundle with --model"
            )

    def attempts(self, cases: Sequence[Case], lessons: Lessons) -> Iterator[Attempt]:
        if self._engine:
            yield from _feed(self._engine, cases, self._settings.device)
            return
        for case in lessons.progress(cases, f"training {self.name}"):
            try:
                yield from _feed(self._trained_for(case, lessons), [case], self._settings.device)
            except (InputError, ExportError) as error:
                yield case, error
            except Exception as error:  # a plugin's trainer
                yield case, DetectorFailed(f"training failed with {error!r}")

    def _trained_for(self, case: Case, lessons: Lessons) -> Engine:
        """Training sees the warm-up rows only, and not their labels."""
        settings, stream = self._settings, self._settings.for_stream(case.name)
        checkpoint = train(
            settings.detector,
            [Series(case.rows).cut(slice(case.first))],
            settings.options,
            sources=lessons.sources,
            seed=lessons.seed,
            device=settings.device,
        )
        profile = profile_of(stream, export(checkpoint), settings.device)
        return Engine(settings.name, lambda _: profile)


def contenders(
    settings: Settings, detectors: Sequence[str], models: Sequence[str], options: Mapping[str, str]
) -> list[Contender]:
    """Those named, or else the settings' own. An option goes to all that have it, or as NAME.KEY to one."""
    configured = {} if settings.model else {settings.detector: settings.options}
    chosen = {name: settings.judged_by(detector=name, options=configured.get(name, {})) for name in detectors}
    chosen |= {path: settings.judged_by(model=path) for path in models}
    chosen = chosen or {settings.model or settings.detector: settings}
    known, found = list[str](), []
    for name, own in chosen.items():
        detector = read_archive(Path(own.model), "bundle").manifest.detector if own.model else own.detector
        keys = detector_named(detector).options_type.__struct_fields__
        spellings = {key: key for key in keys} | {f"{name}.{key}": key for key in keys}
        given = {key: options[spelling] for spelling, key in spellings.items() if spelling in options}
        found.append((name, msgspec.structs.replace(own, options=own.options | given)))
        known += spellings
    if unknown := [key for key in options if key not in known]:
        raise InputError(f'--set: no chosen detector has "{unknown[0]}"; {suggestion(unknown[0], known)}')
    return [Contender(name, own) for name, own in found]


def _feed(engine: Engine, cases: Sequence[Case], device: str) -> Iterator[Attempt]:
    """As `detect` would, with its training for the streams whose table asks for it, and its refusals."""
    runs = [case.rows for case in cases]
    off_pace = dict(Pace(engine.profile_of).misfits(runs))
    outcome = FileCoach(engine, device).feed(runs)
    firing: dict[str, list[Alert]] = defaultdict(list)
    for alert in outcome.alerts:
        if alert.state == "firing":
            firing[alert.stream].append(alert)
    for case, scored in zip(cases, outcome.scored, strict=True):
        if case.name in outcome.failed:
            yield case, DetectorFailed(outcome.failed[case.name])
        elif cause := outcome.refused.get(case.name) or off_pace.get(case.name):
            yield case, InputError(cause)
        elif np.isnan(scored.score).all():
            needed = engine.streams[case.name].profile.warmup_rows
            yield (
                case,
                InputError(f"nothing was scored: {len(scored.score)} rows, and the warm-up takes {needed}"),
            )
        else:
            raised = _raised(case, firing[case.name])
            yield case, Run(scored.score, scored.alerting, raised, scored.details.get("window"))


def _raised(case: Case, alerts: Sequence[Alert]) -> list[Raised]:
    times = [epoch_of(alert.started) for alert in alerts]
    order = np.argsort(case.rows.times, kind="stable")
    rows = order[case.rows.times.searchsorted(np.array(times) - TIME_RESOLUTION, sorter=order)]
    return [
        Raised(row, alert.kind, alert.channels[0].name if alert.channels else None, alert.summary)
        for row, alert in zip(rows.tolist(), alerts, strict=True)
    ]
