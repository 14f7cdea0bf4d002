"""What a sink plugin implements: a way to bring a notice to a person."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

import msgspec

from edgeagent.alerts.message import Alert, Severity
from edgeagent.api.detector import Options

Event = Literal["firing", "updated", "reminder", "resolved", "test"]


class Notice(msgspec.Struct, frozen=True, kw_only=True):
    """News of one incident."""

    schema: int = 1
    id: str  # the same when it is sent again unchanged
    agent: str
    incident: str
    event: Event
    severity: Severity
    title: str  # plain text, one line
    body: str  # plain text
    firing: int  # how many of the incident's alerts
    resolved: int
    alerts: tuple[Alert, ...]  # the most pressing first; a very large incident's list is cut short

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)


class SinkError(Exception):
    """Why a notice could not be sent. It is shown with the URL's parts blanked out.

    Of any other exception only the type is shown, since libraries put URLs into their messages.
    """


class Sink(ABC):
    """The core gathers, routes, stores, retries and reminds. A sink only sends."""

    name: ClassVar[str]
    options_type: ClassVar[type[Options]] = Options

    def __init__(self, url: str, options: Any) -> None:
        """Runs while the agent starts, so it has to be quick. Raise InputError for bad settings."""
        self.url, self.options = url, options

    def prepare(self) -> None:  # noqa: B027
        """Slow imports and checks. It runs on the sink's own thread, until it has once succeeded."""

    @abstractmethod
    def send(self, notice: Notice) -> None:
        """Deliver it, or raise to have it tried again. Calls never overlap, so use a timeout."""
