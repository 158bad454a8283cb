"""All that the portal knows of the game, the provider and itself."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    url: str  # the portal's own origin
    game_url: str  # the web client and the HTTP API, with no last slash
    issuer: str
    client_id: str
    database: Path
    cookie_secret: str = field(repr=False)
    api_token: str = field(repr=False)  # of a key with the scopes `sessions` and `coins`
    webhook_secret: str = field(repr=False)
