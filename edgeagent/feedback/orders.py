"""The daemon's side of feedback: its commands, and the messages on the feedback topic."""

import logging
from collections.abc import Callable, Sequence

import msgspec

from edgeagent.errors import InputError
from edgeagent.feedback.desk import Desk
from edgeagent.feedback.streams import Streams
from edgeagent.feedback.verdicts import Verdicts
from edgeagent.ingest import Message
from edgeagent.rows import Rows

log = logging.getLogger(__name__)

LONGEST_MESSAGE = 10_000


class Feedback(msgspec.Struct):
    verdict: str
    id: str | None = None
    stream: str | None = None


class Orders:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._verdicts, self._streams = desk, Verdicts(desk), Streams(desk)
        verdicts, streams = self._verdicts, self._streams
        # Each takes an `origin` for the log, and returns a sentence on what it did.
        self.commands: dict[str, Callable[..., str]] = {
            "feedback": verdicts.feedback,
            "acknowledge": verdicts.acknowledge,
            "mute": streams.mute,
            "unmute": streams.unmute,
            "relearn": streams.relearn,
            "forget": streams.forget,
            "rename": streams.rename,
        }

    def follow(self, runs: Sequence[Rows]) -> None:
        """Call it after every step."""
        self._streams.end_mutes()
        self._desk.end_pauses(runs)

    def hear(self, message: Message) -> None:
        topic, payload, retained, _ = message
        if not payload:  # someone has cleared a retained one
            return
        try:
            if retained:
                raise InputError("a retained message is never obeyed; publish it without the retain flag")
            if len(payload) > LONGEST_MESSAGE:
                raise InputError(f"it is over {LONGEST_MESSAGE} bytes")
            given = msgspec.json.decode(payload, type=Feedback)
            self._verdicts.feedback(given.verdict, "the feedback topic", given.id, given.stream)
        except (InputError, ValueError, RecursionError) as error:
            log.warning("ignored a message on %s: %.300s", topic, error)
