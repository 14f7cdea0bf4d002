"""Starts a running stream afresh, as when it gets another model, without disturbing its alerts."""

from collections.abc import Iterator
from contextlib import contextmanager

from edgeagent.engine import Engine, Profile
from edgeagent.engine.stream import Stream


@contextmanager
def successor(engine: Engine, old: Stream, own: Profile | None = None) -> Iterator[Stream]:
    """Yields a stream that has learned nothing, for the caller to teach. `own` is a model trained for it.

    Whatever the lessons raise, it ends with the open alerts and the life cycle of the old one.
    """
    name, lifecycle, opened = old.name, old.watch.lifecycle, dict(old.watch.open)
    engine.forget(name, 0)
    if own:
        engine.own[name] = own
    stream = engine.enter(name, old.timed)
    yield stream
    stream.watch.lifecycle, stream.watch.open = lifecycle, opened
    engine.attend(name)
