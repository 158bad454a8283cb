"""Every screen, and how to get to it from wherever a visitor has got to.

What a screen rests on is set up by the API, as the player's other device would do it.
"""

import json
from collections import Counter
from contextlib import suppress

from playwright.sync_api import expect

from cardclash_runtime.ids import new_id
from tests.web.wire import REVEALED, Player, Refused, until

FEE = REVEALED["fee"]
_GO = """address => {
    history.pushState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
}"""


def _snapshot(player):
    with player.watch() as watch:
        return watch.snapshot


def set_free(player):
    """Gives up whatever it is doing. False if that is a 2v2, which goes on without it."""
    while (doing := _snapshot(player)).keys() & {"match", "ticket", "lobby"}:
        with suppress(Refused):  # it is over, or has just become a match
            if match := doing.get("match"):
                if len(match["players"]) > 2:
                    return False
                player.call("Play.Leave", matchId=match["id"])
            elif ticket := doing.get("ticket"):
                player.call("Matchmaking.CancelQueue", ticketId=ticket["id"])
            else:
                player.call("Matchmaking.CancelLobby", lobbyId=doing["lobby"]["id"])
    return True


class Tour:
    def __init__(self, page, url, rival):
        self.fees = Counter()
        self._page, self._url, self._rival = page, url, rival
        # For each screen, a selector that only it matches, and its address or its set-up.
        self.screens = {
            "welcome": ("text=Play now", None),
            "home": (".home", "/"),
            "queue": (".searching", self._queue),
            "lobby": ("text=Your table", self._lobby),
            "join": ("text=Join for", self._invitation),
            "tournament": ("text=Enter for", self._tournament),
            "Card Clash": (".table.clash", self._paid_match),
            "Clash Cardz": (".table.cardz", lambda player: self._cardz(player, "ONE_VS_ONE")),
            "2v2": (".table.cardz", lambda player: self._cardz(player, "TWO_VS_TWO")),
            "result": (".result", self._result),
            "replay": ("role=slider", self._replay),
            "decks": ("text=New deck", "/decks"),
            "deck builder": ("text=of 30 cards", "/decks/new"),
            "friends": ("h1:text('Friends')", "/friends"),
            "history": ("h1:text('History')", "/history"),
            "leaders": ("h1:text('Leader')", "/leaders"),
            "coins": ("h1:text('Your coins')", "/coins"),
            "account": ("text=Log out", "/account"),
            "help": ("h1:text('How to play')", "/help"),
        }

    def go_to(self, screen, player):
        selector, way = self.screens[screen]
        is_free = player and set_free(player)
        if way is None:
            self._page.evaluate("delete localStorage['cardclash.session']")
            self._page.goto("/")
        elif not is_free:
            player = self._new_guest()
        if callable(way):
            set_free(self._rival)
            try:
                way = way(player)
            except Refused:  # by a limit that the visitor set, a cooldown or a block
                set_free(self._rival)
                way = way(self._new_guest())
        if selector.startswith((".table", ".result")):
            expect(self._page.locator(selector)).to_be_visible()
        else:
            self._open(way or "/", selector)

    def _open(self, address, selector):
        """With no reload, which would mend whatever the page had got wrong."""
        wanted = self._page.locator(selector)
        while True:
            self._page.evaluate(_GO, address)
            # A result can come late, and a queue can become a match.
            expect(wanted.or_(self._page.locator(".result, .table")).first).to_be_visible()
            if wanted.count() or (
                selector == ".searching" and not self._page.locator(".result").count()
            ):
                return

    def _new_guest(self):
        player = Player(self._url, "Juniper")
        session = json.dumps(player.session)
        self._page.evaluate("session => { localStorage['cardclash.session'] = session }", session)
        self._page.goto("/")
        return player

    def _queue(self, player):
        player.call("Matchmaking.JoinQueue", format=REVEALED)
        self.fees[FEE] += 1

    def _lobby(self, player):
        player.call("Matchmaking.CreateLobby", format=REVEALED)
        self.fees[FEE] += 1

    def _invitation(self, player):
        code = self._rival.call("Matchmaking.CreateLobby", format=REVEALED)["lobby"]["code"]
        player.call("Matchmaking.PreviewLobby", code=code)  # refused if it has blocked the rival
        return f"/join/{code}"

    def _tournament(self, _):
        terms = {"name": "Quill's", "size": 4, "format": REVEALED}
        made = self._rival.call("Tournament.HostTournament", requestId=new_id(), terms=terms)
        return f"/tournaments/{made['tournament']['id']}"

    def _paid_match(self, player):
        player.call("Matchmaking.JoinLobby", code=self._invitation(player)[6:], fee=FEE)
        self.fees[FEE] += 1
        self._await_table(player)

    def _cardz(self, player, mode):
        deck = player.call("Matchmaking.ListDecks")["decks"][0]["id"]
        format = {"game": "GAME_CLASH_CARDZ", "mode": f"MODE_{mode}"}
        player.call("Matchmaking.StartPractice", format=format, deckId=deck)
        self._await_table(player)

    def _await_table(self, player):
        until(lambda: "match" in _snapshot(player))
        expect(self._page.locator(".table")).to_be_visible()

    def _result(self, player):
        self._paid_match(player)
        set_free(self._rival)

    def _replay(self, player):
        self._cardz(player, "ONE_VS_ONE")
        match = until(lambda: (m := _snapshot(player)["match"])["state"].get("turn") and m["id"])
        with suppress(Refused):  # the clock was first
            player.call("Play.Flip", matchId=match, turn=1)
        set_free(player)
        return f"/matches/{match}"
