"""The built-in sink for phones, chat and email."""

import logging
from importlib.util import find_spec

from edgeagent.api import InputError, Notice, Options, Sink, SinkError

TIMEOUT_SECONDS = 60


class Apprise(Sink):
    """Sends each notice's title and text to any service that Apprise knows."""

    name = "apprise"

    def __init__(self, url: str, options: Options) -> None:
        super().__init__(url, options)
        if find_spec("apprise") is None:
            # Our own name is often a part of the URL, and would be blanked out.
            raise InputError("this URL needs Apprise: pip install 'apprise>=2.5'")
        if "://" not in url:
            raise InputError("the URL must start with its service, as in ntfys://HOST/TOPIC")

    def prepare(self) -> None:
        import apprise

        for library in ("apprise", "urllib3"):  # they log URLs
            logging.getLogger(library).propagate = False
        if not (service := apprise.Apprise.instantiate(self.url)):
            raise SinkError("Apprise cannot use the URL; its scheme is unknown or a part is missing")
        self._apprise = apprise.Apprise([service])

    def send(self, notice: Notice) -> None:
        by_severity = "failure" if notice.severity == "critical" else "warning"
        tone = {"resolved": "success", "test": "info"}.get(notice.event, by_severity)
        # Naming the format has Apprise escape the text for services that take markup.
        result = self._apprise.notify(notice.body, notice.title, tone, "text", timeout=TIMEOUT_SECONDS)
        if not result:
            raise SinkError(" ".join(entry.message for entry in result.logs()) or "Apprise could not send it")
