"""The built-in sink for any HTTP endpoint."""

import re
from base64 import b64encode
from urllib.parse import quote, unquote, urlsplit

from msgspec import field

from edgeagent.api import InputError, Notice, Options, Sink, SinkError

TIMEOUT_SECONDS = 15
URL_SIGNS = "%/:=&?~+!$,;'@()*[]"


class WebhookOptions(Options, frozen=True):
    headers: dict[str, str] = field(default_factory=dict)


class Webhook(Sink):
    """Posts each notice as JSON."""

    name = "webhook"
    options_type = WebhookOptions

    def __init__(self, url: str, options: WebhookOptions) -> None:
        super().__init__(url, options)
        try:
            parts = urlsplit(url)
            is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_sound = False
        if not is_sound:
            raise InputError("a webhook's URL must be like https://HOST/PATH")
        if not all(re.fullmatch(r"[\w-]+: [ -~]*", ": ".join(one), re.A) for one in options.headers.items()):
            raise InputError("a header must be one line of ASCII text")
        self._headers = {"Content-Type": "application/json", "User-Agent": "edgeagent"} | options.headers
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            self._headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        self._address = parts._replace(
            netloc=parts.netloc.rpartition("@")[2],
            path=quote(parts.path, URL_SIGNS),
            query=quote(parts.query, URL_SIGNS),
        ).geturl()

    def send(self, notice: Notice) -> None:
        from urllib import error, request

        # Without a redirect handler: it would turn the POST into a GET, and hand the headers to another host.
        opener = request.OpenerDirector()
        for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
            opener.add_handler(handler)
        post = request.Request(self._address, notice.to_json(), self._headers)
        try:
            with opener.open(post, timeout=TIMEOUT_SECONDS) as answer:
                status = answer.status
        except OSError as failure:
            raise SinkError(failure.reason if isinstance(failure, error.URLError) else failure) from None
        if not 200 <= status < 300:
            hint = "; redirects are not followed" if 300 <= status < 400 else ""
            raise SinkError(f"the server answered {status}{hint}")
