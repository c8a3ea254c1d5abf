"""A loopback JSON server that logs its requests and can fail any of them."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: object


@dataclass
class Reply:
    status: int
    body: object = None  # bytes go as they are, anything else as JSON
    headers: dict = field(default_factory=dict)


HANG_UP = Reply(0)


class FakeServer:
    """Use as a context manager. Subclasses list their `routes` as (method, path pattern, handler).

    `intercept(request, answer)` stands before every request. It returns a Reply, and calls `answer()` if the request
    is to take effect.
    """

    def __init__(self, tls=None, prefix=""):
        self.requests = []
        self.routes = []
        self.intercept = lambda request, answer: answer()
        self.prefix = prefix
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.fake = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}{prefix}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    @property
    def writes(self):
        return [r for r in self.requests if r.method != "GET" and not r.path.endswith("/validate")]

    def refusal(self, request):
        """The Reply to a request that lacks the credentials."""

    def answer(self, request):
        if refusal := self.refusal(request):
            return refusal
        for method, pattern, handler in self.routes:
            if method == request.method and (found := re.fullmatch(self.prefix + pattern, request.path)):
                reply = handler(request, *found.groups())
                return reply if isinstance(reply, Reply) else Reply(200, reply)
        return Reply(404, {"message": "Not found"})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # the client has timed out, been killed, or left a reply unread
            super().handle()

    def serve(self):
        fake, url = self.server.fake, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(sent) if sent and "json" in self.headers["Content-Type"] else dict(parse_qsl(sent.decode()))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        fake.requests.append(request)
        reply = fake.intercept(request, lambda: fake.answer(request))
        if reply is HANG_UP:
            self.close_connection = True
            return
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(data), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass
