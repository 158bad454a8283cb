"""A portal's endpoint for webhooks, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def events(self):
        data = json.loads(self.body)["data"]
        return data if isinstance(data, list) else [data]


class Receiver(ThreadingHTTPServer):
    """`answer` gives a request's status, or None if it has dealt with the connection itself."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = lambda handler: 204
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.requests, self.accepted = [], []
        self.closing = threading.Event()

    def events(self, kind):
        found = [event for request in list(self.accepted) for event in request.events]
        return [event for event in found if event["type"] == kind]

    def handle_error(self, request, client_address):
        pass  # a sender that hangs up


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(length := int(self.headers["content-length"]))
        if len(body) < length:
            return
        self.server.requests.append(request := Request(self.path, dict(self.headers), body))
        if status := self.server.answer(self):
            if status < 300:
                self.server.accepted.append(request)
            self.send_response(status)
            self.send_header("location", "/elsewhere")
            self.send_header("content-length", "0")
            self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def receiving(tls=None):
    with Receiver() as receiver:
        if tls:
            receiver.socket = tls.wrap_socket(receiver.socket, server_side=True)
            receiver.url = receiver.url.replace("http:", "https:")
        threading.Thread(target=receiver.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.closing.set()
            receiver.shutdown()
