"""The page's files, its JSON, and the checks before either is given out."""

import hmac
from itertools import chain
from typing import TYPE_CHECKING, Any

import msgspec
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from edgeagent.daemon.control import NotRunningError, ask
from edgeagent.errors import InputError
from edgeagent.feedback.plot import Lens
from edgeagent.integrations import metrics
from edgeagent.store.database import reading
from edgeagent.store.history import gathered
from edgeagent.store.recent import pieces_since
from edgeagent.web.access import is_own_name, is_own_origin
from edgeagent.web.requests import AnyOrder, Query

if TYPE_CHECKING:
    from edgeagent.web.server import Web

POINTS = 500
PATIENCE_SECONDS = 15
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(web: "Web") -> Flask:
    app, routes = Flask(__name__), Routes(web)
    app.before_request(routes.guard)
    app.after_request(_with_headers)
    app.register_error_handler(HTTPException, lambda error: _problem(error.description, error.code))
    for kind in (InputError, msgspec.MsgspecError, UnicodeError, RecursionError):
        app.register_error_handler(kind, lambda error: _problem(error, 400))
    for down in (NotRunningError, OSError):
        app.register_error_handler(down, lambda error: _problem(f"the agent is not answering ({error})", 503))
    app.add_url_rule("/", "shell", lambda: app.send_static_file("index.html"))
    app.get("/api/overview")(routes.overview)
    app.get("/api/stream")(routes.stream)
    app.get("/api/alert")(routes.alert)
    app.post("/api/order")(routes.order)
    app.get("/metrics")(routes.metrics)
    return app


class Routes:
    def __init__(self, web: "Web") -> None:
        self._web, self._daemon = web, web.daemon

    def guard(self) -> None:
        """The token is no cookie, which a browser would also hand to every other port of this machine."""
        host, named = request.headers.get("Host", ""), self._daemon.settings.web_hosts
        if not is_own_name(host, [*named, *(self._web.address or ())[:1]]):
            abort(
                403, "the agent does not answer to this name; use its address, or add the name to web_hosts"
            )
        if request.origin is not None and not is_own_origin(request.origin, host, named):
            abort(403, "requests from other sites are refused")
        if request.endpoint not in ("shell", "static"):  # these hold nothing of the site
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                token.encode(), self._web.token.encode()
            ):
                abort(401, "the token is missing or wrong; `edgeagent web` prints a link that signs in")

    def overview(self) -> Response:
        query = _query()
        return _json(
            self._ask("view overview", search=query.search, streams=query.streams, alerts=query.alerts)
        )

    def stream(self) -> Response:
        query = _query()
        view = self._ask("view stream", name=query.name, search=query.search, page=query.page)
        if (lens := view.pop("lens")) and query.seconds and (times := view["plot"]["times"]):
            view["plot"] = self._history(query, msgspec.convert(lens, Lens), times[-1])
        return _json(view)

    def alert(self) -> Response:
        return _json(self._ask("view alert", id=_query().id))

    def order(self) -> Response:
        given = msgspec.json.decode(request.get_data(), type=AnyOrder)
        arguments = msgspec.to_builtins(given)
        news = self._ask(arguments.pop("command"), origin=f"the page at {request.remote_addr}", **arguments)
        return _json({"news": news})

    def metrics(self) -> Response:
        return Response(metrics.render(self._daemon), content_type=metrics.CONTENT_TYPE)

    def _history(self, query: Query, lens: Lens, end: float) -> dict[str, Any]:
        """Read here, and not in the loop, for there may be months of it."""
        unsaved = self._daemon.store.journal.waiting(query.name)
        start = end - query.seconds
        with reading(self._daemon.folder) as db:
            pieces = chain(pieces_since(db, query.name, start), [gathered(query.name, unsaved, start, end)])
            return lens.survey(pieces, start, end, POINTS).to_json()

    def _ask(self, command: str, **arguments: Any) -> Any:
        return ask(self._daemon.folder, command, PATIENCE_SECONDS, **arguments)


def _query() -> Query:
    return msgspec.convert(request.args.to_dict(), Query, strict=False)


def _json(content: object, status: int | None = 200) -> Response:
    return Response(msgspec.json.encode(content), status, content_type="application/json")


def _problem(problem: object, status: int | None) -> Response:
    response = _json({"problem": str(problem)}, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _with_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
