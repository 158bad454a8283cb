"""A portal's page, copied from the docs, and a visitor who uses the game inside its frame."""

import json
import os
import re
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.web.browser import _AUDIT, AXE, ROOT, Visitor
from tests.web.wire import until

DOCS = (ROOT / "docs/portals/embedding.md").read_text()
SNIPPET = re.search(r"(?s)```html\n(.+?)```", DOCS)[1]

_AROUND = """<!doctype html><html lang="en"><title>A portal</title><link rel="icon" href="data:,">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>body { margin: 8px } iframe { border: 0 }</style>
<input aria-label="Search">
<script>
  heard = [];
  addEventListener("message", (event) => {
    // Slowness makes the frame ask twice, and the second answer could undo a test's next step.
    if ([event.data, heard.at(-1)].every((each) => each?.type === "cardclash:ready"))
      event.stopImmediatePropagation();
    heard.push(event.data);
  });
</script>
"""
# As in a cross-site frame whose browser blocks third-party cookies.
NO_STORAGE = """if (parent !== window) {
    const get = () => { throw new DOMException("Access is denied", "SecurityError") };
    for (const name of ["localStorage", "sessionStorage", "indexedDB", "BroadcastChannel"])
        Object.defineProperty(window, name, { get });
    Object.defineProperty(navigator, "locks", { get });
    Object.defineProperty(document, "cookie", { get, set: get });
}"""


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        query = parse_qs(urlsplit(self.path).query)
        page = _AROUND
        if "game" in query:
            page += SNIPPET.replace("https://play.example/", query["game"][0])
        if "mute" in query:
            page = page.replace("const { type } = event.data;", "const type = '';")
        self._send(200, "text/html", page)

    def do_POST(self):
        user = self.server.user
        self._send(200 if user else 401, "application/json", json.dumps({"session": user}))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def portal_site():
    """Its backend answers with the session in `user`. By name it is another site than the game."""
    with ExitStack() as stack:
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Pages))
        server.user = None
        server.by_name = f"http://localhost:{server.server_port}"
        server.by_number = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        stack.callback(server.shutdown)
        yield server


class Framed(Visitor):
    """`tab` is the portal's page, and `page` the frame."""

    def __init__(self, browser, url, **device):
        self.requests, self.excused = [], "status of 401"
        super().__init__(browser, url, **device)
        self.tab = self.page

    def _on_request(self, request):
        self.requests.append(request.url)

    def _on_console(self, message):
        if not re.search(self.excused, message.text):
            super()._on_console(message)

    def open(self, portal, at="/", mute=False):
        self.tab.goto(f"{portal}/?game={self.url}{at}{'&mute=1' * mute}")
        self.page = self.tab.locator("#game").element_handle().content_frame()
        return self

    def send(self, name, **fields):
        self.tab.evaluate("message => send(message)", {"type": f"cardclash:{name}", **fields})

    def heard(self, name):
        everything = self.tab.evaluate("heard")
        return [each for each in everything if each.pop("type", "") == f"cardclash:{name}"]

    def hears(self, name, **fields):
        return until(lambda: [m for m in self.heard(name) if m | fields == m])[-1]

    def inspect(self, screen):
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text() + ";0")
        assert self.page.evaluate(_AUDIT) == [], screen
        if directory := os.environ.get("SCREENSHOTS"):
            self.tab.screenshot(path=f"{directory}/{screen}-{self.tab.viewport_size['width']}.png")
