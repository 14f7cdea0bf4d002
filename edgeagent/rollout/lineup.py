"""What judges each stream: the settings' choice, under the bundles that were deployed."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from paho.mqtt.client import topic_matches_sub

from edgeagent.engine import Profile
from edgeagent.engine.engine import ProfileFor
from edgeagent.errors import InputError
from edgeagent.models.archive import read_archive
from edgeagent.models.served import serve
from edgeagent.plan import build_engine
from edgeagent.rollout.shelf import Record, Release, Shelf
from edgeagent.settings import Settings
from edgeagent.store.folder import state_folder

log = logging.getLogger(__name__)


class Served(NamedTuple):
    release: Release
    profile_for: ProfileFor


class Lineup:
    def __init__(self, settings: Settings, whole_of: Callable[[str], str | None] = lambda _: None) -> None:
        """Loads all that is to be used. A bundle that has gone bad gives way to the one before it."""
        self._settings, self._whole_of, self.shelf = settings, whole_of, Shelf(state_folder(settings))
        self.problems: list[str] = []
        if damage := self.shelf.set_aside_damage():
            self._report(damage)
        record = self.shelf.read()
        self._good: dict[str, str] = {}  # as `Record.last_good`
        tables = {
            pattern: table | {"model": self._steady(table["model"], record)} if "model" in table else table
            for pattern, table in settings.streams.items()
        }
        model = settings.model and self._steady(settings.model, record)
        self.engine = build_engine(replace(settings, model=model, streams=tables), whole_of)
        self._chosen = self.engine.profile_for
        self.live: list[Served] = []
        for release in record.live:
            try:
                self.live.append(self.load(release))
            except InputError as error:
                self._report(f"bundle {release.bundle} is out of use: {error}")
        self.engine.profile_for = lambda name: self.profile_under(self.live, name)

    def load(self, release: Release) -> Served:
        """Any thread may call it."""
        model = str(self.shelf.path(release.bundle))
        warmup = {} if release.warmup is None else {"warmup": release.warmup}
        settings = self._settings.judged_by(model=model, options=release.options, **warmup)
        return Served(release, build_engine(settings, self._whole_of).profile_for)

    def profile_under(self, served: list[Served], name: str) -> Profile:
        covering = (
            one.profile_for for one in reversed(served) if topic_matches_sub(one.release.streams, name)
        )
        return next(covering, self._chosen)(name)

    def keep_copies(self) -> None:
        """Call it once the settings are in force."""
        try:
            if (known := self.shelf.read().last_good) != self._good:
                for path, bundle in self._good.items():
                    if known.get(path) != bundle:
                        self.shelf.put(Path(path))
                self.shelf.amend(last_good=self._good)
                self.shelf.tidy()
        except InputError as error:
            log.warning("no copy is kept of the settings' bundles: %s", error)

    def _steady(self, path: str, record: Record) -> str:
        """The file, or the copy of what it last held if that was overwritten with something unusable."""
        name = str(Path(path).absolute())
        known = record.last_good.get(name)
        try:
            bundle = read_archive(Path(path), "bundle")
            if known and bundle.hash != known:
                if bundle.hash in record.withdrawn:
                    raise InputError(f"{path} holds bundle {bundle.hash}, which was rolled back")
                if any(bundle.hash == release.bundle for release in record.live):
                    self._good[name] = known  # what a rollback returns to
                    return str(self.shelf.path(known))
                serve(bundle, {}, self._settings.device)
            self._good[name] = bundle.hash
            return path
        except InputError as error:
            if not (known and self.shelf.path(known).is_file()):
                raise
            self._good[name] = known
            self._report(f"{error}; bundle {known} stays in use")
            return str(self.shelf.path(known))

    def _report(self, problem: str) -> None:
        if problem not in self.problems:
            log.error("%s", problem)
            self.problems.append(problem)
