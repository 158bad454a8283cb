"""Runs the files in deploy/proxies. Only their addresses, ports and paths are replaced."""

import http.client
import re
import ssl
import subprocess
from contextlib import ExitStack, closing, suppress
from itertools import cycle
from urllib.parse import urlsplit

from cardclash import Tls
from cardclash_stack.ports import Ports
from cardclash_stack.programs import environment_for
from tests.ops.tools import DEPLOY, HAPROXY, NGINX, packaged
from tests.security.test_tls import make_certificate
from tests.stack.commands import wait_until
from tests.web.wire import PATIENCE_S

FILES = DEPLOY / "proxies"


class Proxy(ExitStack):
    """On 127.0.0.1 and ::1."""

    def __init__(self, stack, folder):
        super().__init__()
        self.folder, self.log = folder, folder / "proxy.log"
        self._gateways = stack.processes("gateway")
        cert, key = make_certificate(folder)
        (folder / "server.pem").write_text(cert.read_text() + key.read_text())
        self.tls = Tls(ca_file=cert, server_name="127.0.0.1")
        self.context = ssl.create_default_context(cafile=cert)
        ports = self.enter_context(Ports())
        self.address = f"127.0.0.1:{ports.reserve()}"
        self.ipv6_address = f"[::1]:{ports.reserve(host='::1')}"
        self.url = f"https://{self.address}"

    def start(self, edit=lambda text: text):
        text = (FILES / self.file).read_text().replace("/etc/cardclash", str(self.folder))
        text = text.replace("[::]:443", self.ipv6_address)
        text = re.sub(r"(listen |bind ):?443", rf"\g<1>{self.address}", text)
        for number, gateway in zip((1, 2), cycle(self._gateways)):
            host, probes = f"10.0.0.1{number}", urlsplit(gateway.metrics).port
            text = re.sub(rf"({host}:.* port )9464", rf"\g<1>{probes}", text)
            text = text.replace(f"{host}:8080", urlsplit(gateway.web).netloc)
            text = text.replace(f"{host}:50051", gateway.grpc)
        assert "10.0.0." not in text and not re.search(r"\b443\b", text)
        config, program = self.folder / self.file, packaged(self.program)
        config.write_text(self.localise(edit(text)))
        command = [program, *self.arguments(config)]
        with self.log.open("wb") as log:
            process = subprocess.Popen(command, env=environment_for(program), stderr=log)
        self.enter_context(process)
        self.callback(process.terminate)
        wait_until(lambda: process.poll() is not None or self.serves())
        assert process.poll() is None, self.log.read_text()
        return self

    def localise(self, text):
        return text

    def serves(self):
        with suppress(OSError):
            return self.fetch("GET", "/").status == 200

    def fetch(self, method, path, body=None, headers=None, source="127.0.0.1"):
        options = {"timeout": PATIENCE_S, "context": self.context, "source_address": (source, 0)}
        with closing(http.client.HTTPSConnection(self.address, **options)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            response.body = response.read()
            return response


class Nginx(Proxy):
    program, file = NGINX, "nginx.conf"

    def localise(self, text):
        """Debian's build has folders of its own for these, which only an installed one has."""
        kinds = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
        paths = "".join(f"{kind}_temp_path {self.folder}/{kind};" for kind in kinds)
        return text.replace("\nhttp {", "\nhttp {" + paths).replace("processes auto", "processes 2")

    def arguments(self, config):
        return "-e", "stderr", "-c", config, "-g", f"daemon off; pid {self.folder}/nginx.pid;"


class Haproxy(Proxy):
    program, file = HAPROXY, "haproxy.cfg"

    def arguments(self, config):
        return "-db", "-f", config
