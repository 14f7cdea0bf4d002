"""A webhook's other end, on loopback."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

SECRET = "s3cret-T0KEN"


class Receiver:
    """It holds its port from the first, and refuses connections until it is started."""

    def __init__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), None, bind_and_activate=False)
        self._server.server_bind()
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/hook/{SECRET}"
        self.requests, self.accepted = (
            [],
            [],
        )  # the handlers of all, and the bodies of those answered with 200
        self.answer = lambda body: 200
        self.awake = Event()  # while it is clear, requests hang
        self.awake.set()
        self._thread = Thread(target=self._server.serve_forever, args=(0.02,), daemon=True)

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                receiver.requests.append(self)
                receiver.awake.wait()
                if (status := receiver.answer(body)) == 200:
                    receiver.accepted.append(body)
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server.RequestHandlerClass = Handler
        self._server.server_activate()
        self._thread.start()
        return self

    def story(self):
        return [(body["event"], body["firing"], body["resolved"]) for body in self.accepted]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.awake.set()
        if self._thread.is_alive():
            self._server.shutdown()
        self._server.server_close()
