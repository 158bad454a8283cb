"""Runs the example portal, with an OpenID provider and a Card Clash stack of its own, until Ctrl-C.

This file does what your operator would. The portal itself is in harbour/.
"""

import argparse
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from waitress.server import create_server

from cardclash_stack.errors import StackError
from cardclash_stack.launch import throwaway_stack
from harbour.app import open_portal
from harbour.settings import Settings

HERE = Path(__file__).resolve().parent
CLIENT_ID = "cardclash"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def game_settings(portal_url: str, issuer: str) -> dict[str, object]:
    """Each is a CARDCLASH_ variable."""
    return {
        "oidc_issuer": issuer,
        "oidc_client_id": CLIENT_ID,
        "allow_guests": False,
        "allow_passwords": False,
        "frame_ancestors": portal_url,
        "brand_name": "Harbour Cards",
        "brand_logo_file": HERE / "harbour/static/logo.svg",
        "brand_accent": "#2dd4bf",
        "brand_background": "#10202b",
        # Coins come only from the shop.
        "welcome_grant": 0,
        "daily_top_up": 0,
        "house_wait_s": os.environ.get("CARDCLASH_HOUSE_WAIT_S", 5),
    }


@contextmanager
def provider() -> Iterator[str]:
    """Gives its issuer."""
    command = ["node", str(HERE / "provider/provider.mjs"), "--client", CLIENT_ID]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as node:
        try:
            if not (issuer := node.stdout.readline().strip() if node.stdout else ""):
                sys.exit("The OpenID provider did not start.")
            yield issuer
        finally:
            node.terminate()


def admin(data_dir: Path, command: str) -> Any:
    """`cardclash admin COMMAND --json`, on that stack and never on one that the shell names."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("CARDCLASH_")}
    environment["CARDCLASH_DATA_DIR"] = str(data_dir)
    words = [sys.executable, "-m", "cardclash_cli", "admin", *command.split(), "--json"]
    return json.loads(subprocess.check_output(words, env=environment))


def run(listener: socket.socket, running: ExitStack) -> None:
    port = listener.getsockname()[1]
    # The game is on 127.0.0.1, so a browser takes the two for different sites, as yours may be.
    url = f"http://localhost:{port}"
    issuer = running.enter_context(provider())
    stack = running.enter_context(throwaway_stack(settings=game_settings(url, issuer)))
    data_dir = stack.data_dir
    key = admin(data_dir, "keys create harbour --scope sessions --scope coins --daily-coins 100000")
    webhook = admin(data_dir, f"webhooks add harbour http://127.0.0.1:{port}/webhook")
    settings = Settings(
        url=url,
        game_url=str(stack.status().web),
        issuer=issuer,
        client_id=CLIENT_ID,
        database=data_dir / "portal.sqlite",
        cookie_secret=secrets.token_urlsafe(),
        api_token=key["token"],
        webhook_secret=webhook["secret"],
    )
    server = create_server(running.enter_context(open_portal(settings)), sockets=[listener])
    print("The example portal is ready. Ctrl-C stops it, and deletes its data.")
    print(f"  Portal  {url}")
    print(f"  Game    {settings.game_url}")
    print(f"  Data    {data_dir}", flush=True)
    server.run()


def stop(*_: object) -> None:
    for number in STOP_SIGNALS:  # a second Ctrl-C must not cut the cleaning up short
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=3000, help="0 picks a free one")
    port = parser.parse_args().port
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        sys.exit(f'Cannot listen on port {port}: {error}. Try ARGS="--port 0".')
    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    print("Starting the provider and the game...", flush=True)
    try:
        with suppress(KeyboardInterrupt), listener, ExitStack() as running:
            run(listener, running)
    except (StackError, subprocess.CalledProcessError) as error:
        sys.exit(f"The game did not start: {error}")
    print("Stopped.")


if __name__ == "__main__":
    main()
