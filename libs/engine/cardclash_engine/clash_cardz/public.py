"""What both sides have seen of Clash Cardz."""

from cardclash_engine.clash_cardz.model import State, View
from cardclash_engine.clash_cardz.rules import face_up


def public_view(state: State) -> View:
    seen = set[str]().union(*map(face_up, state.reveals))
    return View(
        state.set_version,
        seat=0,
        cards=tuple(state.cards[card] for card in sorted(seen)),
        deck=(),
        cards_to_draw=tuple(map(len, state.draw_piles)),
        discard_piles=state.discard_piles,
        table=state.table,
        hp=state.hp,
        reveals=state.reveals,
    )
