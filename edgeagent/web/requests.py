"""What a browser may send."""

from typing import Annotated

import msgspec
from msgspec import Meta

Count = Annotated[int, Meta(ge=0, le=100_000)]


class Query(msgspec.Struct):
    name: str = ""
    id: str = ""
    search: Annotated[str, Meta(max_length=200)] = ""
    streams: Count = 100
    alerts: Count = 10
    page: Count = 0
    seconds: Annotated[int, Meta(ge=0, le=400 * 86_400)] = 0  # of history; 0 for the latest rows


class Order(msgspec.Struct, tag_field="command", tag=str.lower, forbid_unknown_fields=True):
    pass


class Feedback(Order):
    id: str
    verdict: str


class StreamOrder(Order):
    stream: str


class Mute(StreamOrder):
    seconds: float


class Unmute(StreamOrder):
    pass


class Relearn(StreamOrder):
    pass


class Forget(StreamOrder):
    pass


class Rename(StreamOrder):
    to: str


AnyOrder = Feedback | Mute | Unmute | Relearn | Forget | Rename
