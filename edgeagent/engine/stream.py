"""What the engine knows of a stream besides its arrays."""

from dataclasses import dataclass, field

from edgeagent.alerts.watch import Watch
from edgeagent.engine.profile import Profile

GroupKey = tuple[Profile, int, bool]


@dataclass(slots=True, eq=False)
class Stream:
    name: str
    profile: Profile
    watch: Watch
    timed: bool
    channels: tuple[str, ...] = ()  # the columns that are scored
    offered: dict[str, None] = field(default_factory=dict)  # every channel that the stream has had, in order
    problem: str | None = None
    slot: int = -1  # in its group; -1 while it is in none

    @property
    def group_key(self) -> GroupKey:
        return self.profile, len(self.channels), self.timed

    def take_channels(self) -> tuple[str, ...]:
        """The columns to score, given those on offer. Raises LookupError naming those that a model lacks."""
        if self.profile.channels is None:
            return tuple(self.offered)
        any_case = {name.casefold(): name for name in self.offered}
        wanted = self.profile.channels
        found = [name if name in self.offered else any_case.get(name.casefold()) for name in wanted]
        if missing := [name for name, match in zip(wanted, found, strict=True) if match is None]:
            raise LookupError(f"the model needs channels that are missing: {', '.join(missing)}")
        return tuple(filter(None, found))
