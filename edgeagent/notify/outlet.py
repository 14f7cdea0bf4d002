"""One `[notify.NAME]` table, set up: its sink, what it wants, and the secrets that no message may show."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from paho.mqtt.client import topic_matches_sub

from edgeagent.api import Alert, InputError, Notice, Sink, SinkError
from edgeagent.disk import typed_text
from edgeagent.notify.apprise import Apprise
from edgeagent.notify.webhook import Webhook
from edgeagent.registry import provided
from edgeagent.settings import Route, Settings, convert, suggestion
from edgeagent.text import printable

SHORTEST_SECRET = 4
LONGEST_CAUSE = 300


def sinks() -> dict[str, type[Sink]]:
    return provided("sink", Webhook, Apprise)


def outlets_of(settings: Settings) -> dict[str, "Outlet"]:
    return {name: Outlet(name, route) for name, route in settings.notify.items()}


class Outlet:
    def __init__(self, name: str, route: Route) -> None:
        self.name, self.route, self._prepared = name, route, False
        url = _url(name, route)
        chosen = route.sink or (Webhook if url.lower().startswith(("http:", "https:")) else Apprise).name
        if (kind := sinks().get(chosen)) is None:
            raise InputError(f"notify.{name}: no such sink is installed; {suggestion(chosen, sinks())}")
        self._secrets = _secrets([url.partition("://")[2] or url, *_texts(route.options)])
        options = convert(route.options, kind.options_type, f"notify.{name}.options.")
        try:
            self._sink = kind(url, options)
        except Exception as error:
            raise InputError(f"notify.{name}: {self._cause(error)}") from None

    def wants(self, alert: Alert) -> bool:
        is_grave_enough = self.route.severity in ("warning", alert.severity)
        return is_grave_enough and any(topic_matches_sub(one, alert.stream) for one in self.route.topics)

    def deliver(self, notice: Notice | None) -> str | None:
        """Returns why it failed, if so. It may take long. Without a notice, it only readies the sink."""
        try:
            if not self._prepared:
                self._sink.prepare()
                self._prepared = True
            if notice:
                self._sink.send(notice)
        except (Exception, SystemExit) as error:
            return self._cause(error)
        return None

    def _cause(self, error: BaseException) -> str:
        if not isinstance(error, SinkError | InputError):
            return f"the sink failed with {type(error).__name__}"
        return printable(self._secrets.sub("***", str(error))[:LONGEST_CAUSE]) or "the sink gave no cause"


def _url(name: str, route: Route) -> str:
    try:
        url = typed_text(Path(route.url_file)) if route.url_file else route.url or ""
    except InputError as error:
        # The path is left out, for a URL may have been given in its place.
        raise InputError(f"notify.{name}.url_file cannot be read: {error}") from None
    if len(lines := url.strip().splitlines()) > 1:
        raise InputError(f"notify.{name}: expected one URL; give each its own [notify.NAME] table")
    if not lines and not route.sink:
        raise InputError(f"notify.{name}: there is no URL; give url or url_file")
    return url.strip()


def _secrets(texts: list[str]) -> re.Pattern[str]:
    """Any part may be the secret, the host too, and an error may quote that part alone."""
    pieces = {piece for text in texts for piece in re.split(r"[/:@?&=#,\s]", text)}
    pieces |= {*texts, *map(unquote, pieces)}
    longest_first = sorted((one for one in pieces if len(one) >= SHORTEST_SECRET), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)) or "(?!)", re.IGNORECASE)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
