"""Each layer's registry has every game. For a new game, these failures are the list to work on."""

import pytest

from cardclash import Game, Mode
from cardclash._internal import games as sdk
from cardclash_bench import games as bench
from cardclash_cli import games as cli
from cardclash_demo import games as demo
from cardclash_engine.games import CURRENT
from cardclash_log import games as log
from cardclash_log.review import games as audit
from cardclash_matchmaker import games as matchmaker
from cardclash_proto.v1 import common_pb2

API_GAMES = set(common_pb2.Game.values()) - {common_pb2.GAME_UNSPECIFIED}
API_MODES = set(common_pb2.Mode.values()) - {common_pb2.MODE_UNSPECIFIED}


@pytest.mark.parametrize("registry", [log.BY_NAME, audit.GAMES, cli.GameName, cli.MODES])
def test_the_engines_games_are_all_there(registry):
    assert set(registry) == set(CURRENT)


@pytest.mark.parametrize(
    "registry", [log.BY_API_GAME, matchmaker.GAMES, Game, sdk.GAMES, bench.GAMES, demo.GAMES]
)
def test_the_apis_games_are_all_there(registry):
    assert set(registry) == API_GAMES


def test_each_mode_belongs_to_one_game():
    modes = [mode for game in log.BY_NAME.values() for mode in game.seats]
    assert sorted(modes) == sorted(API_MODES) == sorted(Mode)


@pytest.mark.parametrize("game", log.BY_NAME.values(), ids=log.BY_NAME)
def test_a_game_and_its_modes_have_titles_that_the_command_line_takes(game):
    assert game.title
    titles = {game.mode_titles[mode].lower(): Mode(mode).name for mode in game.seats}
    assert cli.MODES[game.name] == titles
