"""An embedded broker, so that the demo needs neither root nor mosquitto."""

import asyncio
import logging
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any

from edgeagent.errors import InputError


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Yields its URL."""
    try:
        from amqtt.broker import Broker
    except ImportError:
        raise InputError("the demo needs its broker: install edgeagent with its `demo` extra") from None
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    address = f"127.0.0.1:{free_port()}"
    settings: Any = {
        "listeners": {"default": {"type": "tcp", "bind": address}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> Broker:
        with warnings.catch_warnings(action="ignore"):
            broker = Broker(settings)
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield f"mqtt://{address}"
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result()
