"""What can be played: the games, their modes and the current card set."""

from collections.abc import Sequence
from pathlib import Path

import structlog

from cardclash_cards.card_set import Counts, check_deck
from cardclash_cards.problems import Invalid
from cardclash_cards.set_file import load_card_set
from cardclash_cards.textfile import InputError
from cardclash_log.codec import write_part
from cardclash_log.games import BY_API_GAME
from cardclash_matchmaker.formats import Format
from cardclash_matchmaker.games import GAMES
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_proto.log.v1.log_pb2 import Setup
from cardclash_proto.v1 import common_pb2 as api
from cardclash_runtime.errors import ApiError
from cardclash_runtime.settings import SettingsError, variable

log = structlog.get_logger()


def has_decks(format: Format) -> bool:
    return GAMES[format.game].has_decks


def _check_game(format: api.Format) -> None:
    if format.game not in GAMES:
        raise ApiError("INVALID_FORMAT", "format.game is missing or unknown")
    if format.mode not in BY_API_GAME[format.game].seats:
        raise ApiError("INVALID_FORMAT", "format.mode is missing, or is not a mode of this game")


def named_format(format: api.Format) -> Format:
    """Whether its fee is on offer is for admission to say, after any retry has been answered."""
    _check_game(format)
    if not format.HasField("fee"):
        raise ApiError("INVALID_FEE", "format.fee is required; GetServerConfig lists the fees")
    return Format.of(format)


def practice_format(format: api.Format) -> Format:
    _check_game(format)
    if format.fee:
        raise ApiError("INVALID_FEE", "practice is free, so format.fee must be 0 or absent")
    return Format.of(format)


class Catalog:
    def __init__(self, settings: MatchmakerSettings) -> None:
        self._file = settings.card_set_file
        self._file_version = _version_of(self._file)
        try:
            self.cards = load_card_set(self._file)
        except (Invalid, InputError) as error:
            raise SettingsError(f"{variable('card_set_file')}: {error}") from None

    async def reload(self) -> None:
        """Take up a changed card set file. A faulty one leaves the last good set in play."""
        if (version := _version_of(self._file)) == self._file_version:
            return
        self._file_version = version
        try:
            self.cards = load_card_set(self._file)
        except (Invalid, InputError) as error:
            log.error("the changed card set is refused", cause=str(error))
        else:
            log.info("card set loaded", version=self.cards.version)

    def can_play(self, deck: Counts | None) -> bool:
        return deck is None or not check_deck(deck, self.cards)

    def write_setup(self, format: Format, decks: Sequence[Counts | None], out: Setup) -> None:
        game = BY_API_GAME[format.game]
        write_part(game, game.setup, GAMES[format.game].setup(format.mode, self.cards, decks), out)


def _version_of(file: Path | None) -> tuple[int, int] | None:
    try:
        return (file.stat().st_mtime_ns, file.stat().st_size) if file else None
    except OSError:
        return None
