"""The path under which a proxy serves the web port. It may strip that, or pass it on."""

from urllib.parse import unquote


def prefix_of(public_url: str) -> str:
    """Empty, or like `/games/cards`."""
    return "".join(f"/{part}" for part in public_url.split("/")[3:] if part)


def without(prefix: str, path: str) -> str:
    rest = path.removeprefix(unquote(prefix)) or "/"
    return rest if rest.startswith("/") else path
