"""A visitor who does anything at all, a rival who interrupts, and what must hold meanwhile.

It knows no screen's buttons: it taps whatever is in reach, and prefers what it has tapped least.
"""

import json
import random
import re
import threading
import time
from collections import Counter
from contextlib import suppress
from http.client import HTTPException

from cardclash_proto.v1.lobby_pb2 import CreateLobbyRequest, JoinLobbyRequest, RematchRequest
from cardclash_proto.v1.queue_pb2 import JoinQueueRequest
from cardclash_proto.v1.tournaments_pb2 import EnterTournamentRequest
from tests.web.tour import Tour, set_free
from tests.web.wire import PATIENCE_S, REVEALED, Player, Refused

ADDRESSES = ["/", "/coins", "/join/ZZZZZZ", "/matches/abc", "/decks/abc"]
TEXTS = ["Juniper", "100", "0", "-1", " ", "<b>", "ß" * 40, "correct horse"]
_PAYING = {
    "JoinQueue": JoinQueueRequest,
    "CreateLobby": CreateLobbyRequest,
    "JoinLobby": JoinLobbyRequest,
    "Rematch": RematchRequest,
}

_EYES = """
    const CONTROLS = "a[href], button, label, summary, select, input:not(label > *)";
    const nameOf = (control) => control.ariaLabel ?? control.textContent.trim();
    window.look = () => {
        const reachable = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
        window.controls = [...reachable.querySelectorAll(CONTROLS)].filter(
            (control) => control.checkVisibility() && control.ariaDisabled !== "true"
        );
        return controls.map((control) => [control.localName, nameOf(control)]);
    };
    // The taps that follow were aimed at the page as it is now, and come half a second later.
    window.aim = (index) => {
        window.aimedAt = controls[index];
        aimedAt.scrollIntoView({ block: "center" });
        const { x, y, width, height } = aimedAt.getBoundingClientRect();
        const place = [x + width / 2, y + height / 2];
        if (!aimedAt.contains(document.elementFromPoint(...place))) return null;
        window.tapTime = performance.now() + 500;
        const field = aimedAt.control ?? aimedAt;
        return { place, name: nameOf(aimedAt), field: field.type };
    };
    document.addEventListener("click", ({ target, detail }) => {
        const control = target.closest(CONTROLS);
        if (!detail || !control || !window.aimedAt) return;
        if (!aimedAt.contains(control) && !control.contains(aimedAt))
            console.error(`a tap at "${nameOf(aimedAt)}" worked "${nameOf(control)}"`);
    }, true);
"""

_READ_SCREEN = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const figure = (element) => element && Number(element.textContent.replace(/\\D/g, ""));
    const says = (text) => all(".reminder").some((p) => p.textContent.includes(text));
    const has = (selector) => all(selector).length > 0;
    const atRoot = location.pathname === "/" && has(".shell");
    const cards = all(".hand button");
    return {
        offline: has(".outage"),
        broken: document.body.textContent.includes("The page hit a fault"),
        table: has(".table"),
        queue: has(".searching") || says("queue"),
        lobby: (atRoot && !has(".home, .searching")) || says("seat"),
        balance: has(".purse") ? figure(all(".purse .coins")[0]) ?? "unknown" : null,
        settling: all(".balance dd").some((dd) => !dd.querySelector(".coins")),
        clash: cards.length ? {
            score: all(".score").map(figure),
            marked: cards.findIndex((card) => card.ariaPressed === "true"),
            sending: cards.some((card) => card.ariaBusy === "true"),
            locked: has(".hand.locked"),
        } : null,
    };
}"""


def _what_the_screen_should_say(player, screen):
    with player.watch() as watch:
        snapshot = watch.snapshot
    match = snapshot.get("match", {})
    seat, state = match.get("seat", 0), match.get("state", {})
    truth = {
        "offline": False,
        "broken": False,
        "settling": False,
        "table": bool(match) and not state["seats"][seat].get("left"),
        "queue": "ticket" in snapshot,
        "lobby": "lobby" in snapshot,
        "balance": None,
        "clash": None,
    }
    if screen["balance"] is not None:
        truth["balance"] = int(player.call("Wallet.GetBalance").get("balance", 0))
    if view := state.get("cardClash"):
        locked = view.get("locked")
        truth["clash"] = {
            "score": [view["score"][seat], view["score"][1 - seat]],
            "marked": view.get("highlight", -1) if locked is None else locked.get("slot", 0),
            "sending": False,
            "locked": locked is not None,
        }
    return truth


class Rival:
    """Another player, by the API. It is always connected and ready."""

    def __init__(self, url):
        self.player, self.match = Player(url, "Quill"), ""
        self._watch = self.player.watch()
        self._stopping = False
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def _listen(self):
        with self._watch, suppress(OSError, HTTPException):
            while not self._stopping:
                for update in self._watch.message().get("updates", []):
                    if match := update.get("match"):
                        self.match = match["id"]
                        self.tries("Play.Ready", matchId=self.match)

    def stop(self):
        self._stopping = True
        self._thread.join()

    def tries(self, method, **fields):
        with suppress(Refused):
            return self.player.call(method, **fields)

    def interrupt(self, rng, other):
        """Does something that changes the other player's screen, and says what."""
        with other.watch() as watch:
            theirs = watch.snapshot
        with self.player.watch() as watch:
            own = watch.snapshot
        if match := own.get("match"):
            if rng.random() < 0.5:
                self.tries("Play.Leave", matchId=match["id"])
                return "leaves"
            turn = match["state"].get("turn", 1)
            self.tries("Play.LockIn", matchId=match["id"], clash=turn, slot=0)
            self.tries("Play.Flip", matchId=match["id"], turn=turn)
            return "moves"
        if lobby := own.get("lobby"):
            self.tries("Matchmaking.CancelLobby", lobbyId=lobby["id"])
            return "closes its table"
        if lobby := theirs.get("lobby"):
            deck = self.player.call("Matchmaking.ListDecks")["decks"][0]["id"]
            decks = {"deckId": deck} if "CARDZ" in lobby["format"]["game"] else {}
            fee = lobby["format"]["fee"]
            self.tries("Matchmaking.JoinLobby", code=lobby["code"], fee=fee, **decks)
            return "joins"
        self.tries("Matchmaking.AddFriend", playerId=other.id)
        if made := self.tries("Matchmaking.CreateLobby", format=REVEALED):
            self.tries("Matchmaking.Invite", lobbyId=made["lobby"]["id"], playerId=other.id)
        return "invites"


class Monkey:
    def __init__(self, visitor, network, url, seed):
        self.trail = []
        self._visitor, self._page, self._network, self._url = visitor, visitor.page, network, url
        self._rng = random.Random(seed)
        self._tapped = Counter()
        self._confirmed, self._asked = Counter(), {}
        self._players = {}
        self._down_for = 0
        visitor.network_may_fail = True
        visitor.arrive("Juniper")
        self._page.add_init_script(f"{{{_EYES}}}")
        self._page.on("request", self._on_request)
        self._page.reload()
        self._rival = Rival(url)
        self._tour = Tour(self._page, url, self._rival.player)
        self._rival.tries("Matchmaking.AddFriend", playerId=self._player().id)
        self._player().call("Matchmaking.AddFriend", playerId=self._rival.player.id)

    def run(self, steps):
        """Takes that many steps from each screen."""
        screens = list(self._tour.screens)
        self._rng.shuffle(screens)
        try:
            for screen in screens:
                self.trail.append(f"--- {screen}")
                self._tour.go_to(screen, self._player())
                self._compare()
                for _ in range(steps):
                    self._step()
                self._compare()
                self._give_up_on_another_device()
                self._check_fees()
            self._check_statements()
        finally:
            self._rival.stop()

    def _step(self):
        deeds = {
            self._tap: 10,
            self._double_tap: 8,
            self._tap_as_the_rival_interrupts: 4,
            self._go_back: 1.5,
            self._reload: 1,
            self._open_an_address: 0.7,
            self._drop_the_network: 3,
            self._compare: 1,
        }
        self._rng.choices(list(deeds), deeds.values())[0]()
        self._down_for -= 1
        if self._down_for == 0:
            self._compare()
        self._check_fees()
        assert not self._visitor.errors, self._visitor.errors

    def _player(self):
        """Whoever is logged in, past the network."""
        if not (session := self._page.evaluate("localStorage['cardclash.session']")):
            return None
        player = Player(self._url, session=json.loads(session))
        self._players[player.id] = player
        return player

    # What it does.

    def _aim(self):
        controls = self._page.evaluate("look()")
        kinds = [(tag, re.sub(r"\d", "", name).split(" ")[0]) for tag, name in controls]
        alike = Counter(kinds)
        # Buttons are where the harm is.
        weights = [
            (3 if kind[0] == "button" else 1) / alike[kind] / (1 + self._tapped[kind]) ** 0.5
            for kind in kinds
        ]
        if not controls:
            return None
        [index] = self._rng.choices(range(len(controls)), weights)
        self._tapped[kinds[index]] += 1
        aim = self._page.evaluate("aim", index)
        return aim and aim | {"tag": kinds[index][0]}

    def _touch(self, aim):
        self.trail.append(f"taps {aim['name'][:40]!r}")
        if aim["tag"] == "button" and (figure := re.search(r"\d[\d,]*", aim["name"])):
            self._confirmed[int(figure[0].replace(",", ""))] += 1
        if aim.get("field") == "select-one":
            # Its list is the browser's own, and out of a test's reach.
            self._page.evaluate("(aimedAt.control ?? aimedAt).focus()")
            self._page.keyboard.press(self._rng.choice(["ArrowUp", "ArrowDown"]))
        else:
            self._page.touchscreen.tap(*aim["place"])

    def _tap(self):
        if aim := self._aim():
            self._touch(aim)
            if aim.get("field") in ("text", "password", "number", "search"):
                self._page.keyboard.insert_text(self._rng.choice(TEXTS))
            self._page.wait_for_timeout(self._rng.choice([0, 50, 200]))

    def _double_tap(self):
        if aim := self._aim():
            self._touch(aim)
            self._page.wait_for_timeout(self._rng.choice([30, 100, 250]))
            self._touch(aim)

    def _tap_as_the_rival_interrupts(self):
        if player := self._player():
            aim = self._aim()
            try:
                self.trail.append(f"the rival {self._rival.interrupt(self._rng, player)}")
            except Refused as refusal:
                assert refusal.reason == "TOKEN_INVALID"  # a log-out is under way
            self._page.wait_for_timeout(150)
            if aim:
                self._touch(aim)

    def _give_up_on_another_device(self):
        if player := self._player():
            if self._rng.random() < 0.3:
                self._network.is_up = False
                self._network.close_connections()
            self.trail.append(f"another device gives up; the network is up: {self._network.is_up}")
            set_free(player)
            self._compare()

    def _go_back(self):
        if self._page.evaluate("navigation.canGoBack"):
            self._restore_the_network()
            self.trail.append("goes back")
            self._page.go_back()

    def _reload(self):
        self._restore_the_network()
        self.trail.append("reloads")
        self._page.reload()

    def _open_an_address(self):
        self._restore_the_network()
        address = self._rng.choice(ADDRESSES)
        self.trail.append(f"opens {address}")
        self._page.goto(address)

    def _drop_the_network(self):
        self._network.is_up, self._down_for = False, self._rng.randint(2, 6)
        drop = self._rng.choice([self._network.close_connections, self._network.swallow])
        self.trail.append(f"the network is down: {drop.__name__}")
        drop()

    def _restore_the_network(self):
        if not self._network.is_up:
            self.trail.append("the network is back")
            self._network.close_connections()
            self._network.is_up = True
            self._page.evaluate("dispatchEvent(new Event('online'))")

    # What must hold.

    def _on_request(self, request):
        if message := _PAYING.get(request.url.rpartition("/")[2]):
            asked = message.FromString(request.post_data_buffer[5:])
            self._asked[asked.request_id] = getattr(asked, "format", asked).fee
        elif request.url.endswith("/EnterTournament"):
            asked = EnterTournamentRequest.FromString(request.post_data_buffer[5:])
            found = self._rival.tries("Tournament.GetTournament", tournamentId=asked.tournament_id)
            self._asked[asked.entropy] = found["tournament"]["terms"]["format"]["fee"]

    def _check_fees(self):
        """Each offer of a fee follows a tap that was aimed at a button which named that fee."""
        unconfirmed = Counter(filter(None, self._asked.values())) - self._confirmed
        assert not unconfirmed, f"fees that nobody confirmed: {unconfirmed}"

    def _check_statements(self):
        charged = Counter()
        for player in self._players.values():
            with suppress(Refused):  # it has logged out
                entries = player.call("Wallet.GetStatement", pageSize=100)["entries"]
                charged.update(-int(e["amount"]) for e in entries if int(e["amount"]) < 0)
        unasked = charged - Counter(self._asked.values()) - self._tour.fees
        assert not unasked, f"fees that the page never offered: {unasked}"
        self.trail.append(f"has paid {sorted(charged.elements())}")

    def _compare(self):
        self._restore_the_network()
        self.trail.append("compares the screen with the server")
        deadline = time.monotonic() + PATIENCE_S
        while player := self._player():
            screen = self._page.evaluate(_READ_SCREEN)
            try:
                truth = _what_the_screen_should_say(player, screen)
            except Refused as refusal:  # a log-out is under way
                truth = refusal.reason
            if screen == truth:
                return
            assert time.monotonic() < deadline, f"the screen says {screen}, the server {truth}"
            self._page.wait_for_timeout(200)
