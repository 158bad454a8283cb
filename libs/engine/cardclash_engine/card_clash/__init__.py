"""Card Clash: two seats draw on one deck and pick in secret, at the same time."""

from cardclash_engine.card_clash import rules
from cardclash_engine.card_clash.easy import easy_v1
from cardclash_engine.card_clash.house import house_v1
from cardclash_engine.card_clash.public import public_view
from cardclash_engine.game import Game

CARD_CLASH = Game(
    name="card-clash",
    rules_version=1,
    has_choices=True,
    deal=rules.deal,
    begin=rules.begin,
    check=rules.check,
    clock_move=rules.clock_move,
    resolve=rules.resolve,
    evolve=rules.evolve,
    result=rules.result,
    totals=rules.totals,
    view=rules.view,
    bots={"easy/1": easy_v1, "house/1": house_v1},
    strong_bot="house/1",
    easy_bot="easy/1",
    public_view=public_view,
)
