"""Calls the game's PortalService, as JSON over HTTP."""

from typing import Any

import requests

from harbour.settings import Settings


class GameError(Exception):
    """`reason` is the API's, or UNAVAILABLE if there was no answer that we could read."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def call(settings: Settings, method: str, **fields: str | int) -> dict[str, Any]:
    try:
        response = requests.post(
            f"{settings.game_url}/cardclash.v1.PortalService/{method}",
            json=fields,
            headers={"authorization": f"Bearer {settings.api_token}"},
            timeout=10,
        )
        answer: dict[str, Any] = response.json()
    except requests.RequestException as error:
        raise GameError("UNAVAILABLE") from error
    if not response.ok:
        found = (detail.get("debug", {}).get("reason") for detail in answer.get("details", []))
        raise GameError(next(filter(None, found), "UNAVAILABLE"))
    return answer
