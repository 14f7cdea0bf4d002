"""Orders to deploy, shadow and roll back, carried out a little in each turn of the loop."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import msgspec

from edgeagent.daemon.background import in_thread
from edgeagent.daemon.pipeline import Step
from edgeagent.engine.engine import ProfileFor
from edgeagent.errors import InputError
from edgeagent.feedback.desk import Desk
from edgeagent.models.served import provider_of
from edgeagent.rollout.fit import Fit
from edgeagent.rollout.lineup import Lineup, Served
from edgeagent.rollout.shadow import Shadow
from edgeagent.rollout.shelf import Release
from edgeagent.rollout.trial import Trial
from edgeagent.text import counted

log = logging.getLogger(__name__)

SECONDS_PER_TURN = 0.15
MOVES_PER_TURN = 25
RELEASES_KEPT = 3  # for one topic filter

Job = Generator[None, None, str]  # yields until the next turn, and returns its news


class Rollout:
    def __init__(self, lineup: Lineup, desk: Desk) -> None:
        self._lineup, self._desk, self._shelf = lineup, desk, lineup.shelf
        self.fit = Fit(desk)
        self._shadow: Shadow | None = None
        self._preparing: Trial | None = None
        self._moving: Trial | None = None  # its streams go over as they become warm
        self._job: Job | None = None
        self._answer: dict[str, str] = {}
        self.commands: dict[str, Callable[..., Any]] = {
            "deploy": lambda release, shadow, force: self._start(
                self._deploy(msgspec.convert(release, Release), shadow, force)
            ),
            "promote": lambda force: self._start(self._promote(force)),
            "roll back": lambda: self._start(self._roll_back()),
            "answer": lambda: None if self._job else self._answer,
            "bundles": self._report,
        }
        lineup.keep_copies()
        if release := self._shelf.read().shadow:
            self._start(self._deploy(release, shadow=True, force=False))

    def follow(self, step: Step) -> None:
        for trial in filter(None, (self._preparing, self._moving)):
            trial.follow(step.rows)
        if self._shadow:
            self._shadow.follow(step)
        self.fit.follow(step)

    def turn(self) -> None:
        deadline = time.monotonic() + SECONDS_PER_TURN
        for trial in filter(
            None, (self._preparing, self._moving, self._shadow.trial if self._shadow else None)
        ):
            trial.catch_up(deadline)
        if self._moving:
            self._move(self._moving, list(filter(self._moving.is_warm, self._moving.current)))
            if not (self._moving.current or self._moving.is_catching_up):
                self._moving = None
        if self._job:
            self._work(self._job)

    def status(self) -> dict[str, Any]:
        engine = self._desk.engine
        bundles = Counter(
            stream.profile.bundle
            for name, stream in engine.streams.items()
            if stream.profile is not engine.own.get(name)
        )
        del bundles[""]
        # With a new stream's profile, so that `run --model` names its provider before the first reading.
        profiles = {engine.profile_of(""), *(stream.profile for stream in engine.streams.values())}
        if self._shadow:
            profiles.add(self._shadow.served.profile_for(""))
        return {
            "bundles": dict(bundles),
            "shadow": self._shadow and self._shadow.status(),
            "provider": provider_of(profile.detector for profile in profiles),
        }

    def problems(self) -> list[str]:
        failure = self._shadow and self._shadow.trial.failure
        return self._lineup.problems + ([f"the bundle in shadow fails: {failure}"] if failure else [])

    def _report(self) -> dict[str, Any]:
        return self.status() | {
            "trained": len(self._desk.engine.own),
            "deployed": [one.release for one in self._lineup.live],
            "shadow_alerts": list(self._shadow.latest) if self._shadow else [],
            "problems": self.problems(),
        }

    def _start(self, job: Job) -> None:
        if self._job:
            raise InputError("the agent is still busy with another bundle; try again in a moment")
        self._job = job

    def _work(self, job: Job) -> None:
        try:
            next(job)
            return
        except StopIteration as done:
            self._answer = {"news": done.value}
            log.info("%s", done.value)
            self._shelf.tidy()
        except Exception as error:  # a bundle or its plugin may raise anything
            cause = str(error) if isinstance(error, InputError) else repr(error)
            self._answer = {"problem": f"{cause}; nothing was changed"}
            log.error("%s", self._answer["problem"])
        self._job = self._preparing = None

    def _deploy(self, release: Release, shadow: bool, force: bool) -> Job:
        # In a thread, for a first model imports onnxruntime and perhaps torch, which takes seconds.
        loading = in_thread(partial(self._lineup.load, release))
        while not loading.done():
            yield
        served = loading.result()
        if cause := self._desk.engine.barred.get(served.profile_for("").detector.name):
            raise InputError(cause)
        self.fit.require(partial(self._lineup.profile_under, [*self._lineup.live, served]))
        trial = yield from self._prepare(release.streams, served.profile_for, resume=False)
        if not shadow:
            return (yield from self._go_live(served, trial, force))
        if trial.failure:
            raise InputError(trial.failure)
        self._shelf.amend(shadow=release)
        self._shadow = Shadow(served, trial)
        if not trial.current:
            return f"bundle {release.bundle} is in shadow, but no stream matches {release.streams} yet"
        return f"bundle {release.bundle} scores {counted(len(trial.current), 'stream')} in shadow"

    def _promote(self, force: bool) -> Job:
        if not (shadow := self._shadow):
            raise InputError("no bundle is in shadow")
        return (yield from self._go_live(shadow.served, shadow.trial, force))

    def _go_live(self, served: Served, trial: Trial, force: bool) -> Job:
        trial.take_stock()
        while trial.is_catching_up:
            yield
        if trial.failure:
            raise InputError(trial.failure)
        noisy = sorted(trial.alerting(trial.engine) - trial.alerting(trial.live))
        count, bundle = len(trial.current), served.release.bundle
        if 2 * len(noisy) > count and not force:
            raise InputError(
                f"bundle {bundle} would alert at once on {len(noisy)} of {counted(count, 'quiet stream')}, "
                f"such as {noisy[0]}; fit it to each with --warmup, or insist with --force"
            )
        withdrawn = [one for one in self._shelf.read().withdrawn if one != bundle]
        live = [*self._lineup.live, served]
        for old in [one for one in live if one.release.streams == served.release.streams][:-RELEASES_KEPT]:
            live.remove(old)
        self._switch(live, trial, withdrawn=withdrawn)
        while any(map(trial.is_warm, trial.current)):
            yield
        if not count:
            return f"bundle {bundle} is deployed, but no stream matches {served.release.streams} yet"
        waiting = f"; {len(trial.current)} of them keep their detector until it has warmed up"
        return f"bundle {bundle} is live on {counted(count, 'stream')}" + waiting * bool(trial.current)

    def _roll_back(self) -> Job:
        if shadow := self._shelf.read().shadow:
            self._shelf.amend(shadow=None)
            self._shadow = None
            return f"bundle {shadow.bundle} is out of shadow; the live ones are as they were"
        if not self._lineup.live:
            raise InputError("no bundle has been deployed")
        *rest, (release, _) = self._lineup.live
        self._moving = None
        trial = yield from self._prepare(
            release.streams, partial(self._lineup.profile_under, rest), resume=True
        )
        count = len(trial.current)
        self._switch(rest, trial, withdrawn=[*self._shelf.read().withdrawn, release.bundle])
        while trial.current:
            self._move(trial, list(trial.current))
            yield
        return f"bundle {release.bundle} is rolled back on {counted(count, 'stream')}"

    def _prepare(self, streams: str, profile_for: ProfileFor, resume: bool) -> Generator[None, None, Trial]:
        self._preparing = trial = Trial(self._desk.engine, self._desk.store, streams, profile_for, resume)
        while trial.is_catching_up:
            yield
        return trial

    def _switch(self, live: list[Served], trial: Trial, withdrawn: list[str]) -> None:
        """The record comes first, so that a crash from here on completes the change."""
        record = partial(self._shelf.amend, live=[one.release for one in live], withdrawn=withdrawn)
        if self._shadow and self._shadow.trial is not trial:
            record()
        else:
            record(shadow=None)
            self._shadow = None
        while self._moving and self._moving.current:
            self._move(self._moving, list(self._moving.current))
        self._lineup.live, self._preparing, self._moving = live, None, trial

    def _move(self, trial: Trial, names: list[str]) -> None:
        trial.drop_forgotten()
        if names := [name for name in names[:MOVES_PER_TURN] if name in trial.current]:
            for name in names:
                trial.move(name)
            self._desk.settle(names)
