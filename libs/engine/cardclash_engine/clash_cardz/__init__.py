"""Clash Cardz: all the choices are made in building the deck, and the match plays it out."""

from cardclash_engine.clash_cardz import rules
from cardclash_engine.clash_cardz.public import public_view
from cardclash_engine.game import Game

CLASH_CARDZ = Game(
    name="clash-cardz",
    rules_version=1,
    has_choices=False,
    deal=rules.deal,
    begin=rules.begin,
    check=rules.check,
    clock_move=rules.clock_move,
    resolve=rules.resolve,
    evolve=rules.evolve,
    result=rules.result,
    totals=rules.totals,
    view=rules.view,
    bots={"house/1": rules.house_v1},
    strong_bot="house/1",
    easy_bot="house/1",
    public_view=public_view,
)
