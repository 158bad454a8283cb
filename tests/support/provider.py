"""npm's `oidc-provider`, as examples/portal/provider runs it."""

import base64
import hashlib
import json
import secrets
import subprocess
import urllib.request
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

from cardclash_stack.ports import Ports

SCRIPT = Path(__file__).parents[2] / "examples/portal/provider/provider.mjs"
CLIENT_ID = "cardclash"
OTHER_CLIENT_ID = "another-game"
_BACK = "http://127.0.0.1/back"
_PATIENCE_S = 60


class _StopAtTheClient(urllib.request.HTTPRedirectHandler):
    def http_error_303(self, request, response, code, message, headers):
        if headers["location"].startswith(_BACK):
            return response
        return super().http_error_303(request, response, code, message, headers)


class Provider:
    """`start` after `stop` keeps the issuer, and has a new signing key."""

    def __enter__(self):
        self._ports = Ports()
        self._port = str(self._ports.reserve())
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        self._ports.close()

    @property
    def settings(self):
        return {"oidc_issuer": self.issuer, "oidc_client_id": CLIENT_ID}

    def start(self):
        clients = ["--client", CLIENT_ID, "--client", OTHER_CLIENT_ID]
        self._process = subprocess.Popen(
            ["node", SCRIPT, "--port", self._port, *clients], stdout=subprocess.PIPE, text=True
        )
        self.issuer = self._process.stdout.readline().strip()
        assert self.issuer.startswith("http://"), "the provider did not start"

    def stop(self):
        self._process.kill()
        self._process.communicate()

    def id_token(self, name, client_id=CLIENT_ID):
        """Signs in as a browser would."""
        browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(), _StopAtTheClient
        )

        def fetch(url, **form):
            with browser.open(url, urlencode(form).encode() or None, _PATIENCE_S) as response:
                return response, response.read()

        verifier = secrets.token_urlsafe(32)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
        client = {"client_id": client_id, "redirect_uri": _BACK}
        query = {
            "response_type": "code",
            "scope": "openid profile",
            "code_challenge": challenge.rstrip(b"="),
            "code_challenge_method": "S256",
        }
        page, _ = fetch(f"{self.issuer}/auth?{urlencode(client | query)}")
        back, _ = fetch(page.url, name=name)
        [code] = parse_qs(urlsplit(back.headers["location"]).query)["code"]
        grant = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
        return json.loads(fetch(f"{self.issuer}/token", **client, **grant)[1])["id_token"]
