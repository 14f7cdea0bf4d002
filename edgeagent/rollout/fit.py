"""Keeps a bundle off the streams that it cannot score: those that lack its channels, or its pace."""

from edgeagent.daemon.pipeline import Step
from edgeagent.daemon.recovery import hand_over
from edgeagent.engine import Profile
from edgeagent.engine.engine import ProfileFor
from edgeagent.engine.stream import Stream
from edgeagent.errors import InputError
from edgeagent.feedback.desk import Desk
from edgeagent.models.pace import GAPS, Pace, off_pace, period_of
from edgeagent.text import counted


class Fit:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._pace = Pace(lambda name: stream.profile if (stream := desk.engine.streams.get(name)) else None)

    def require(self, profile_for: ProfileFor) -> None:
        """Refuse a change that gives a stream a bundle which cannot score it."""
        causes = [
            f"{name}: {cause}"
            for name, stream in self._desk.engine.streams.items()
            if (profile := profile_for(name)).bundle != stream.profile.bundle
            if (cause := self._misfit(stream, profile))
        ]
        if causes:
            others = f" (and {counted(len(causes) - 1, 'more stream')})" * (len(causes) > 1)
            raise InputError(causes[0] + others)

    def follow(self, step: Step) -> None:
        """Hand a stream whose rows turn out to have another pace to the default detector."""
        desk = self._desk
        for name in step.dropped:
            self._pace.checks.pop(name, None)
        for name, cause in list(self._pace.misfits(step.rows, desk.wall())):
            stream = desk.engine.streams[name]
            stream.problem = f"{cause}, so bundle {stream.profile.bundle} is not used"
            desk.engine.demoted[name] = stream.problem
            desk.settle([name], hand_over(desk.engine, desk.store, name, desk.wall()))

    def _misfit(self, stream: Stream, profile: Profile) -> str | None:
        """Why a stream that is being scored cannot go over to a model, if so."""
        if stream.slot < 0 or stream.problem or profile.channels is None:
            return None
        try:
            Stream(stream.name, profile, stream.watch, stream.timed, offered=stream.offered).take_channels()
        except LookupError as error:
            return str(error)
        if not profile.period:
            return None
        return off_pace(profile.period, period_of(self._desk.store.latest(stream.name, 2 * GAPS).rows.times))
