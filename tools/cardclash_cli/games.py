"""The games and modes as options spell them. Listed here, so that `--help` loads no game."""

from enum import StrEnum


class GameName(StrEnum):
    CARD_CLASH = "card-clash"
    CLASH_CARDZ = "clash-cardz"


# The name of each mode in the SDK's `Mode`. A game's first mode is its default.
MODES: dict[str, dict[str, str]] = {
    GameName.CARD_CLASH: {"revealed": "REVEALED", "blind": "BLIND"},
    GameName.CLASH_CARDZ: {"1v1": "ONE_VS_ONE", "2v2": "TWO_VS_TWO"},
}

GAMES_HELP = ", ".join(MODES)
MODES_HELP = "; ".join(f"{' or '.join(modes)} in {game}" for game, modes in MODES.items())
