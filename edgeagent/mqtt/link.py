"""A connection that keeps itself up, driven from the caller's own thread.

With no network thread there is no lock to deadlock on and no callback that can die unseen. Each attempt gets
a new client, so that paho never sends anything again by itself.
"""

import logging
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from paho.mqtt.client import Client, ConnectFlags
from paho.mqtt.reasoncodes import ReasonCode

from edgeagent.errors import InputError
from edgeagent.ingest.harvest import Message
from edgeagent.mqtt import troubles
from edgeagent.mqtt.client import Dialer
from edgeagent.mqtt.retries import Retries
from edgeagent.mqtt.subscription import Subscription
from edgeagent.mqtt.topics import Publication
from edgeagent.mqtt.wire import Wire
from edgeagent.settings import Broker

log = logging.getLogger(__name__)

ANSWER_SECONDS, TRIAL_SECONDS = 20.0, 3.0  # for the broker's greeting; the latter with 3.1.1 still to try
GATHER_SECONDS = 0.02  # reading in bursts costs less than waking for each message
SUBSCRIBING_SECONDS = 20.0  # more, once it has greeted us
WINDOW_FILLING = 10  # some brokers send only 20 QoS 1 messages before they wait for our acknowledgements
MOST_PER_POLL, MOST_BYTES_PER_POLL = 20_000, 16_000_000


@dataclass(frozen=True)
class Session:
    """Has the broker keep our QoS 1 messages while we are away."""

    client_id: str
    keep: Callable[[list[Message]], None]  # is given messages before they are acknowledged
    old_filters: Sequence[str] = ()  # those of the last run
    echoes: tuple[str, ...] = ()  # how our own topics start
    commands: str | None = None  # a topic that is read whatever the filters, and never as retained


class Receipt(NamedTuple):
    token: Any
    refusal: str | None


class Link:
    def __init__(
        self,
        broker: Broker,
        filters: Sequence[str] = (),
        will: Publication | None = None,
        session: Session | None = None,
    ) -> None:
        client_id = session.client_id if session else f"edgeagent-{secrets.token_hex(6)}"
        self._dialer, self._session = Dialer(broker, client_id, will), session
        # A session with filters that we do not know is ended, by one connection that does not last.
        self._is_stranger, self._wiping = bool(session and not session.old_filters), False
        self._redial = False
        own = (session.old_filters, session.echoes, session.commands) if session else ()
        self._subscription = Subscription(filters, *own)
        self._wire: Wire | None = None
        self._inbox: list[Message] = []
        self._asked: dict[int | None, str] = {}
        self._unconfirmed: dict[int, tuple[Publication, Any]] = {}
        self._unsent: list[Publication] = []
        self._retries, self._dialed, self._greeted = Retries(), 0.0, False
        self._largest, self._bytes = inf, 0
        self.address = self._dialer.address
        self.ready = False  # connected and subscribed
        self.connections = 0
        self.trouble: str | None = None  # why the link is down
        self.refusal: str | None = None  # of a subscription or publication, the last on this connection
        self.receipts: list[Receipt] = []  # for the caller to take
        self.behind = self.assured = False  # the last poll left messages waiting; it had some at QoS 1

    @property
    def protocol(self) -> str:
        return self._dialer.protocol

    @property
    def twin(self) -> str | None:
        """Says so while connected, if another client has lately been using our id."""
        return troubles.TAKEN_OVER if self.ready and time.monotonic() < self._retries.twin_until else None

    def poll(self, seconds: float, most: int = MOST_PER_POLL) -> list[Message]:
        """Keep the link going for this long, or until about `most` messages have come, and return them."""
        deadline, self._bytes, self.assured = time.monotonic() + seconds, 0, False
        while True:
            self._turn(max(deadline - time.monotonic(), 0), most)
            self.behind = self._is_full(most)
            if self.behind or time.monotonic() >= deadline:
                return self.take()

    def take(self) -> list[Message]:
        messages, self._inbox = self._inbox, []
        return messages

    def require(self, seconds: float = 10) -> None:
        """Connect now or say why not, for commands that a person is waiting on."""
        deadline = time.monotonic() + seconds
        while not self.ready:
            if self.trouble or time.monotonic() > deadline:
                raise InputError(f"{self.address}: {self.trouble or troubles.NO_ANSWER}")
            self._turn(0.05)

    def publish(self, publication: Publication, token: Any = None) -> None:
        """With a `token`, the broker's answer comes as a receipt, unless the connection is lost first.

        Without one, a QoS 1 message that is not retained waits in memory while the link is down.
        """
        if not (self.ready and self._wire):
            self._hold(publication, token)
        elif len(publication.topic.encode()) + len(publication.payload) + 10 > self._largest:
            self._confirm(publication, token, "over its packet size")
        elif publication.qos:
            self._unconfirmed[self._wire.publish(*publication).mid] = publication, token
        else:
            self._wire.publish(*publication)

    def flush(self, seconds: float, leaving: int = 0) -> bool:
        """Wait until no more than `leaving` publications are unconfirmed. Returns whether that happened."""
        deadline = time.monotonic() + seconds
        while not self._is_flushed(leaving) and time.monotonic() < deadline:
            self._turn(0.05)
        return self._is_flushed(leaving)

    def dial_as(self, other: "Link") -> None:
        """Stay connected, but use the other's secrets and certificates from now on."""
        other._dialer.protocol, self._dialer = self.protocol, other._dialer

    def close(self) -> None:
        if wire := self._wire:
            wire.on_disconnect, self._wire, self.ready = None, None, False
            wire.disconnect()

    def _is_flushed(self, leaving: int) -> bool:
        is_writing = self._wire is not None and self._wire.want_write()
        return len(self._unconfirmed) + len(self._unsent) <= leaving and not is_writing

    def _is_full(self, most: int) -> bool:
        return len(self._inbox) >= most or self._bytes >= MOST_BYTES_PER_POLL

    def _is_overdue(self) -> bool:
        patience = TRIAL_SECONDS if self._dialer.may_fall_back else ANSWER_SECONDS
        patience += SUBSCRIBING_SECONDS if self._greeted else 0
        return not self.ready and time.monotonic() - self._dialed > patience

    def _turn(self, seconds: float, most: int = MOST_PER_POLL) -> None:
        if (wire := self._wire) is None:
            self._connect(seconds)
            return
        wire.bytes_read = read = 0
        failed = wire.loop(seconds)
        if self._redial:
            self._redial = False
            self.close()
            return
        while not failed and read < (read := wire.bytes_read) < MOST_BYTES_PER_POLL:
            failed = wire.loop_read() if len(self._inbox) + len(wire.arrived) < most else failed
        arrived, wire.arrived, owed = wire.arrived, [], len(wire.owed)
        self._inbox += arrived
        self._bytes += wire.bytes_read
        if arrived and self._session:
            self._session.keep(arrived)
        if owed:
            wire.acknowledge()
            self.assured = True
        if failed and wire is self._wire:
            self._fail(troubles.LOST)
        if wire is self._wire and self._is_overdue():
            self._fail(troubles.NO_ANSWER, try_older=not self._greeted)
        elif arrived and owed < WINDOW_FILLING and not self._is_full(most):
            time.sleep(min(GATHER_SECONDS, seconds))

    def _connect(self, seconds: float) -> None:
        if (wait := self._retries.due - time.monotonic()) > 0:
            time.sleep(min(wait, seconds))
            return
        wire = self._wire = self._dialer.new_client(lasting=bool(self._session) and not self._wiping)
        wire.on_connect, wire.on_subscribe = self._on_connect, self._on_subscribe
        wire.on_disconnect, wire.on_publish = self._on_disconnect, self._on_publish
        wire.wants, self._greeted = self._subscription.wants, False
        try:
            wire.reconnect()
        except (OSError, UnicodeError) as error:
            self._retries.note_unreachable()
            self._fail(troubles.cannot_connect(error, self._dialer.encrypted))
        self._dialed = time.monotonic()

    def _fail(self, trouble: str, try_older: bool = False) -> None:
        if wire := self._wire:
            wire.on_disconnect = None
            if connection := wire.socket():
                connection.close()
        self._wire, self.ready = None, False
        for publication, token in self._unconfirmed.values():
            self._hold(publication, token)
        self._unconfirmed = {}
        if self._dialer.change_protocol(try_older):
            return
        self.trouble = trouble
        self._retries.back_off(time.monotonic())

    def _hold(self, publication: Publication, token: Any) -> None:
        if publication.qos and not publication.retain and token is None:
            self._unsent.append(publication)

    def _confirm(self, publication: Publication, token: Any, refusal: object) -> None:
        if refusal:
            self.refusal = troubles.refused_publication(publication.topic, refusal)
            log.error("%s", self.refusal)
        if token is not None:
            self.receipts.append(Receipt(token, self.refusal if refusal else None))

    def _on_connect(
        self, client: Client, _: Any, flags: ConnectFlags, reason: ReasonCode, given: Any
    ) -> None:
        if reason.is_failure:
            self._fail(
                troubles.refused_connection(reason), try_older=reason == "Unsupported protocol version"
            )
            return
        self._dialer.confirm_protocol()
        self._redial = self._wiping or (self._is_stranger and flags.session_present)
        self._wiping, self._is_stranger = self._redial and not self._wiping, False
        if self._redial:
            return
        self._greeted, self.refusal, self._largest = True, None, getattr(given, "MaximumPacketSize", inf)
        if self._session and not flags.session_present and (self.connections or self._session.old_filters):
            log.warning("the broker has not kept our session, so readings sent meanwhile are missing")
        numbered = self.protocol == "5" and getattr(given, "SubscriptionIdentifierAvailable", True)
        self._asked = self._subscription.request(client, numbered)
        self._check_ready()

    def _on_subscribe(self, client: Client, _: Any, mid: int, reasons: list[ReasonCode], given: Any) -> None:
        if (pattern := self._asked.pop(mid, None)) and reasons[0].is_failure:
            self.refusal = f"the broker refused the subscription to {pattern}; check its access rules (ACL)"
            log.error("%s", self.refusal)
        self._check_ready()

    def _check_ready(self) -> None:
        if not self._asked:
            self.ready, self.trouble = True, None
            self.connections += 1
            self._retries.note_ready()
            unsent, self._unsent = self._unsent, []
            for publication in unsent:
                self.publish(publication)

    def _on_disconnect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, given: Any) -> None:
        if not self._greeted:
            self._fail(troubles.closed_at_once(self._dialer.encrypted), try_older=True)
            return
        self._retries.note_lost(time.monotonic() - self._dialed)
        is_twin = reason == "Session taken over" or (self._session and self._retries.keeps_dropping)
        if is_twin:
            self._retries.note_twin(time.monotonic())
        self._fail(troubles.TAKEN_OVER if is_twin else troubles.LOST)

    def _on_publish(self, client: Client, _: Any, mid: int, reason: ReasonCode, given: Any) -> None:
        if sent := self._unconfirmed.pop(mid, None):
            self._confirm(*sent, str(reason) if reason.is_failure else None)
