"""Clash Cardz on a phone: the table, the replay and the deck builder."""

import os
import re

from playwright.sync_api import expect

from cardclash_engine.clash_cardz.cards import Element, Kind
from cardclash_engine.clash_cardz.model import What
from cardclash_engine.clash_cardz.text import rules_text
from tests.web.network import Network
from tests.web.seeded import CARDS, go_to_turn, played, replay
from tests.web.test_rooms import log_in, register
from tests.web.wire import Player

PORTRAIT, LANDSCAPE, SMALL, DESKTOP = (390, 720), (740, 360), (320, 568), (1280, 800)
ONE_VS_ONE = {"game": "GAME_CLASH_CARDZ", "mode": "MODE_ONE_VS_ONE", "fee": 0}
STARTER = CARDS.starter_decks[0]

# What is off the screen, overlaps, spills out of its card, or is smaller than 12 px.
LAYOUT_FAULTS = """() => {
    for (const animation of document.getAnimations())
        if (animation.effect.getComputedTiming().endTime < Infinity) animation.finish();
    const all = (selector) => [...document.querySelectorAll(selector)];
    const box = (element) => element.getBoundingClientRect();
    const faults = [];
    const parts = all(`.table-bar, .cardz-replay > .heading > *, .summary, .health, .sitter, .face,
        .piles, .actives, .account, .flip-row, .scrubber`);
    for (const [i, part] of parts.entries()) {
        const a = box(part);
        if (a.left < 0 || a.top < 0 || a.right > innerWidth || a.bottom > innerHeight)
            faults.push(`${part.className} is off the screen`);
        for (const other of parts.slice(i + 1)) {
            const b = box(other);
            if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5 &&
                Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.5)
                faults.push(`${part.className} overlaps ${other.className}`);
        }
    }
    for (const part of all(".face .card, .actives, .health, .summary"))
        if (part.scrollWidth > part.clientWidth + 1 || part.scrollHeight > part.clientHeight + 1)
            faults.push(`cut off: ${part.textContent}`);
    for (const element of all("main *")) {
        const hasText = [...element.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
        const size = parseFloat(getComputedStyle(element).fontSize);
        if (hasText && box(element).width > 1 && size < 12)
            faults.push(`${size} px: ${element.textContent}`);
    }
    const { scrollWidth, scrollHeight } = document.documentElement;
    if (scrollWidth > innerWidth || scrollHeight > innerHeight) faults.push("the page scrolls");
    return faults;
}"""

# For each turn up to the one shown, by how many px its account is higher than its box.
OVERFLOW_OF_EACH_TURN = """box => [...box.children].map((turn) => {
    const height = turn.lastElementChild.getBoundingClientRect().bottom -
        turn.firstElementChild.getBoundingClientRect().top;
    return height + parseFloat(getComputedStyle(box).paddingTop) - box.clientHeight;
})"""

WIDTH_OF_PAGE = "Math.max(innerWidth, document.documentElement.scrollWidth)"

LINES_OF_EACH_TURN = r"""box => [...box.children].map((turn) =>
    [...turn.querySelectorAll("li")].map((line) => line.textContent.replace(/\s/g, " ")))"""

# Notes how far the card had turned when anything first told the outcome of turn 1.
WATCH_THE_FLIP = """() => new MutationObserver(() => {
    const told = document.querySelector(".account ol, .flip-result, .change, .actives");
    if (!told || "turnedWhenTold" in window) return;
    const [turning] = document.querySelector(".flipping").getAnimations();
    window.turnedWhenTold = turning?.effect.getComputedTiming().progress ?? 1;
}).observe(document.body, { childList: true, subtree: true })"""


def resize(visitor, size):
    visitor.page.set_viewport_size({"width": size[0], "height": size[1]})


def on_a_phone(visit, *url, at="/", **device):
    visitor = visit(*url, phone=True, **device)
    resize(visitor, PORTRAIT)
    return visitor.arrive("Juniper", at=at)


def photograph(visitor, screen):
    if directory := os.environ.get("SCREENSHOTS"):
        width = visitor.page.viewport_size["width"]
        visitor.page.screenshot(path=f"{directory}/{screen}-{width}.png")


def assert_fits(visitor, screen, also=()):
    for size in (*also, LANDSCAPE, PORTRAIT):
        resize(visitor, size)
        faults = visitor.page.evaluate(LAYOUT_FAULTS)
        photograph(visitor, screen)
        assert faults == [], f"{screen} at {size}"


def start_practice(visitor, mode="MODE_ONE_VS_ONE"):
    form = ONE_VS_ONE | {"mode": mode}
    visitor.api().call("Matchmaking.StartPractice", format=form, deckId="last-hymn")
    assert visitor.may_play(1)


def leave(visitor):
    visitor.press("Leave")
    visitor.press("Leave")
    visitor.follow("Continue")


def a_finished_match(visitor):
    start_practice(visitor)
    leave(visitor)
    return visitor.api().call("History.ListMatches")["matches"][0]["id"]


def test_two_against_two_fits_and_tells_three_bots_apart_and_a_tap_shows_a_card(visit):
    player = on_a_phone(visit)
    start_practice(player, "MODE_TWO_VS_TWO")
    player.sees("Tap any card to read it")
    photograph(player, "cardz-start")
    for turn in range(1, 4):
        player.press("FLIP")
        assert player.may_play(turn + 1)
    player.sees("What happened in turn 3")
    roles = player.page.locator(".sitter > strong")
    expect(roles).to_have_text(["You", "Foe 1", "Teammate", "Foe 2"])
    assert_fits(player, "cardz-live-2v2")

    name = player.page.get_by_role("region", name="Foe 2").locator(".card-name").inner_text()
    player.press("Read Foe 2’s card")
    sheet = player.page.get_by_role("dialog", name=name)
    [card] = [card for card in CARDS.cards.values() if card.name == name]
    expect(sheet.locator(".card-text")).to_have_text(
        rules_text(card) or "No effect", use_inner_text=True
    )
    player.inspect("cardz-card")


def test_a_flip_is_sending_until_confirmed_and_nothing_tells_the_winner_early(visit, stack):
    foe = Player(stack.web, "W" * 32)
    with Network(stack.web) as network, foe.watch() as watch:
        player = on_a_phone(visit, network.url, motion="no-preference")
        player.network_may_fail = True
        code = foe.call("Matchmaking.CreateLobby", format=ONE_VS_ONE, deckId=STARTER.id)
        player.api().call(
            "Matchmaking.JoinLobby", code=code["lobby"]["code"], fee=0, deckId=STARTER.id
        )
        match = watch.next("match")["id"]
        foe.call("Play.Ready", matchId=match)
        assert player.may_play(1)
        button = player.page.locator(".flip-row .button")

        network.is_up = False
        network.close_connections()
        player.press("FLIP")
        player.sees("Connection lost")
        expect(button).to_contain_text("SENDING…")
        assert_fits(player, "cardz-offline")
        network.is_up = True
        expect(button).to_contain_text("WAITING FOR OTHERS")

        # As on a slow device, the card is still turning when the page's own timer has run out.
        devtools = player.context.new_cdp_session(player.page)
        devtools.send("Animation.setPlaybackRate", {"playbackRate": 0.4})
        player.page.evaluate(WATCH_THE_FLIP)
        foe.call("Play.Flip", matchId=match, turn=1)
        player.sees("What happened in turn 1")
        assert player.page.evaluate("turnedWhenTold") > 0.9
        expect(button).to_contain_text("FLIP")
        assert_fits(player, "cardz-live-1v1")


# Seed, decks and the viewer's seat. Between them, every effect and every kind of step occurs.
SEEDED = [
    (134, ("random",) * 2, 1),
    (134, ("random",) * 4, 3),
    (134, ("night-shift", "last-hymn", "full-steam", "high-water"), 0),
]


def test_every_line_says_whose_card_did_what_to_which_side_and_each_turn_fits(visit):
    player = on_a_phone(visit)
    match = a_finished_match(player)
    ends = [(played(seed, *decks), seat) for seed, decks, seat in SEEDED]
    steps = [step for end, _ in ends for reveal in end.reveals for step in reveal.steps]
    assert {step.what for step in steps} == set(What)
    assert {step.effect for step in steps if step.what is What.ACTIVATED} == set(Kind)

    said = []
    for end, seat in ends:
        replay(player, match, end, seat)
        go_to_turn(player, len(end.reveals))
        player.sees("The match is over")
        account = player.page.locator(".account")
        turns = account.evaluate(LINES_OF_EACH_TURN)
        hp = [1000 * len(end.decks)] * 2
        for lines, reveal in zip(reversed(turns), end.reveals, strict=True):
            for line in lines:
                assert_names_an_owner(line, end, seat)
                for pattern, sign in CHANGES:
                    if found := re.search(pattern, line):
                        is_own = found["side"].startswith("you")
                        hp[(seat + (not is_own)) % 2] += sign * int(found["hp"].replace(",", ""))
            assert tuple(hp) == reveal.hp, lines
            said += lines
        for size in (LANDSCAPE, PORTRAIT):
            resize(player, size)
            assert max(account.evaluate(OVERFLOW_OF_EACH_TURN)) <= 0, size
        if (end, seat) in (ends[0], ends[-1]):
            sizes = [len(reveal.table) + len(reveal.steps) for reveal in end.reveals]
            go_to_turn(player, sizes.index(max(sizes)) + 1)
            assert_fits(player, f"cardz-busy-{len(end.decks)}", also=(SMALL, DESKTOP))

    unnumbered = {re.sub(r"(?<!Foe )\b\d+(,\d+)?", "N", line) for line in said}
    assert set(EXPECTED_LINES) - unnumbered == set()


EXPECTED_LINES = [
    "The foe’s Waltzing Ash uses Infatuation: for N attacking turns, you can attack only on a "
    "coin’s heads.",
    "The foe’s Waltzing Ash tosses a coin (Infatuation): tails, so you can’t attack this turn.",
    "The foe’s Rooftop Courier can’t use Priority: it needs an active Shorty card.",
    "Teammate’s Fuse Thief can’t use Disable: it needs another active C.N.S card.",
    "The foe’s Sea Wall uses Damage Reduction: for N attacking turn, the damage dealt by you will "
    "be N% less.",
    "The foe’s Nettle Sprite keeps your Coral Bastion from healing (Stun).",
    "Your Encore Shade puts your Night Nurse back in the deck (Revive).",
    "Your Dispatcher Vane makes N allies hit their team for N (Multi Attack II).",
    "Teammate’s Lookout Pim uses Priority: Teammate will win the next flip.",
]
SIDE = "(?P<side>your team|their team|you|the foe)"
HP = r"(?P<hp>[\d,]+)"
CHANGES = [
    (rf"(?<!will) hits? {SIDE} for {HP}", -1),
    (rf"adds {HP} to the hit on {SIDE}", -1),
    (rf"spares {SIDE} {HP}", 1),
    (rf"heals {SIDE} for {HP}", 1),
]


def assert_names_an_owner(line, end, seat):
    """The line begins with a seat and a card, and that seat's deck holds the card."""
    owners = {"Your": seat, "The foe’s": seat ^ 1}
    if len(end.decks) == 4:
        owners = {"Your": seat, "Foe 1’s": seat ^ 1, "Teammate’s": seat ^ 2, "Foe 2’s": seat ^ 3}
    starts = [
        f"{whose} {end.cards[id].name} " for whose, at in owners.items() for id in end.decks[at]
    ]
    assert line.startswith(tuple(starts))


def test_active_cards_and_the_log_open_cards_and_help_explains_their_words(visit):
    player = on_a_phone(visit)
    end = played(2, "last-hymn", "full-steam")
    held = [sum(active.copy.seat == 0 for active in reveal.table) for reveal in end.reveals]
    assert max(held) > 3
    replay(player, a_finished_match(player), end)
    turn = held.index(max(held))
    go_to_turn(player, turn + 1)
    assert_fits(player, "cardz-actives")
    player.touch(player.page.locator(".own .actives"))
    sheet = player.page.get_by_role("dialog")
    names = [end.cards[a.copy.card].name for a in end.reveals[turn].table if a.copy.seat == 0]
    expect(sheet.locator(".card-name")).to_have_text(names)
    expect(sheet).to_contain_text("A turn whose flip has a winner")
    for size in (LANDSCAPE, PORTRAIT):
        resize(player, size)
        expect(player.button("Close")).to_be_in_viewport(ratio=1)
        photograph(player, "cardz-sheet")
    player.press("Close")
    named = player.page.locator(".account button").first
    player.touch(named)
    expect(sheet.locator(".card-name")).to_have_text([named.inner_text()])

    player.page.goto("/help")
    explained = ["Active", "With", "Ally", "Attacking turn", "Tie", "Foe"]
    expect(player.page.get_by_role("term")).to_have_text(explained)


def save_deck(api, name, counts=STARTER.counts):
    cards = [{"cardId": card, "copies": copies} for card, copies in counts.items()]
    return api.call("Matchmaking.SaveDeck", name=name, cards=cards)["deck"]["id"]


def saved_decks(api):
    decks = [deck for deck in api.call("Matchmaking.ListDecks")["decks"] if not deck.get("starter")]
    return {d["name"]: (d["id"], {e["cardId"]: e["copies"] for e in d["cards"]}) for d in decks}


def test_edits_outlive_a_reload_and_a_match_and_a_new_name_renames_the_deck(visit):
    player = on_a_phone(visit)
    api, name = player.api(), player.page.get_by_label("Deck name")
    deck = save_deck(api, "Mine")
    player.follow("Decks")
    player.follow("Edit Mine")
    player.press("One fewer Shorty")
    name.fill("W" * 32)
    player.page.reload()
    player.sees("29 of 30 cards")
    player.press("One more Night Nurse")
    start_practice(player)
    leave(player)
    player.follow("Decks")
    player.sees("You have unsaved changes")
    player.follow("Edit Mine")
    expect(name).to_have_value("W" * 32)
    resize(player, SMALL)
    assert player.page.evaluate(WIDTH_OF_PAGE) == SMALL[0]
    player.press("Save")
    player.is_on("Decks")
    edited = STARTER.counts | {"shorty": 2, "night-nurse": STARTER.counts["night-nurse"] + 1}
    assert saved_decks(api) == {"W" * 32: (deck, edited)}

    player.sees("W" * 32)
    expect(player.page.get_by_text("unsaved changes")).to_have_count(0)
    assert player.page.evaluate(WIDTH_OF_PAGE) == SMALL[0]
    photograph(player, "decks")
    player.press("Delete")
    assert player.page.get_by_role("dialog").evaluate("d => d.scrollWidth <= d.clientWidth")
    player.page.goto("/")
    player.choose("Clash Cardz")
    expect(player.page.get_by_role("combobox")).to_contain_text("W" * 32)
    assert player.page.evaluate(WIDTH_OF_PAGE) == SMALL[0]


def test_no_deck_is_replaced_or_lost_without_a_warning(visit):
    player = on_a_phone(visit)
    api, name = player.api(), player.page.get_by_label("Deck name")
    warning = player.page.get_by_text("You already have a deck with this name")
    other = CARDS.starter_decks[1].counts
    save_deck(api, "Night Café", other)
    mine = save_deck(api, "Mine")
    player.page.goto(f"/decks/{mine}")
    for typed, warnings in (
        ("Night  Café", 1),
        ("Night", 0),
        (" Night\u00a0Cafe\u0301 ", 1),
        ("Late", 0),
    ):
        name.fill(typed)
        expect(warning).to_have_count(warnings)

    # Meanwhile another device takes the name, and deletes the deck that is being edited.
    late = save_deck(api, "Late", other)
    api.call("Matchmaking.DeleteDeck", deckId=mine)
    player.press("Save")
    expect(warning).to_be_visible()
    assert saved_decks(api)["Late"] == (late, other)
    player.follow("Decks")
    player.follow("Continue Late")
    player.press("Replace")
    player.is_on("Decks")
    assert saved_decks(api)["Late"] == (late, STARTER.counts)


def test_edits_in_two_tabs_add_up_and_another_devices_are_not_saved_over_unasked(visit):
    player = on_a_phone(visit, at="/decks/new")
    api, first, second = player.api(), player.page, player.context.new_page()
    second.goto("/decks/new")
    expect(second.get_by_text("0 of 30 cards")).to_be_visible()
    first.get_by_label("Deck name").fill("Shared")
    player.press("Add Shorty")
    expect(second.get_by_text("1 of 30 cards")).to_be_visible()
    expect(second.get_by_label("Deck name")).to_have_value("Shared")

    mine = save_deck(api, "Mine")
    for page in (first, second):
        page.goto(f"/decks/{mine}")
        expect(page.get_by_text("30 of 30 cards")).to_be_visible()
    player.press("One fewer Shorty")
    player.press("One more Night Nurse")
    expect(second.get_by_text("Not saved yet")).to_be_visible()
    player.press("Save")
    expect(second.get_by_text("Tap a card to read it").first).to_be_visible()
    second.get_by_label("Deck name").fill("Renamed")
    second.get_by_role("button", name="Save").tap()
    expect(second.get_by_text("It’s now your deck")).to_be_visible()
    edited = STARTER.counts | {"shorty": 2, "night-nurse": STARTER.counts["night-nurse"] + 1}
    assert saved_decks(api) == {"Renamed": (mine, edited)}

    first.goto(f"/decks/{mine}")
    player.press("One fewer Night Nurse")
    player.press("One more Shorty")
    other = CARDS.starter_decks[1].counts
    save_deck(api, "Renamed", other)
    first.reload()
    player.press("Save")
    player.sees("This deck was changed elsewhere")
    player.inspect("builder-overtaken")
    player.press("Keep both")
    player.is_on("Decks")
    held = {name: counts for name, (_, counts) in saved_decks(api).items()}
    assert held == {"Renamed": other, "Renamed 2": STARTER.counts}

    save_deck(api, "Newest")
    player.follow("Edit Newest")
    player.press("One fewer Shorty")
    player.follow("Decks")
    player.press("Delete Newest")
    player.sees("So will your unsaved changes")


def test_a_draft_stays_with_its_account(visit, stack):
    username = register(Player(stack.web, "Juniper"))
    player = visit(phone=True)
    player.page.goto("/decks/new")
    log_in(player, username)
    player.press("Add Shorty")
    player.page.get_by_label("Deck name").fill("Secret")
    player.follow("Your account")
    player.press("Log out")
    player.sees("Play now")

    player.arrive("Tansy", at="/decks/new")
    player.sees("0 of 30 cards")
    expect(player.page.get_by_label("Deck name")).to_have_value("")
    player.follow("Your account")
    player.press("Log out")
    player.sees("Lose this account?")
    player.press("Log out")

    log_in(player, username)
    player.follow("Decks")
    player.follow("Continue Secret")
    player.sees("1 of 30 cards")


def test_a_phone_shows_a_decks_cards_and_plan_clears_it_and_finds_the_cards_meant(visit):
    player = on_a_phone(visit, at=f"/decks/{STARTER.id}")
    player.sees(STARTER.plan)
    listed = player.page.get_by_role("list", name="In this deck").locator("strong")
    assert set(listed.all_inner_texts()) == {CARDS.cards[card].name for card in STARTER.counts}
    for size in (LANDSCAPE, PORTRAIT):
        resize(player, size)
        assert player.page.evaluate(WIDTH_OF_PAGE) == size[0]
        expect(player.button("Save")).to_be_in_viewport(ratio=1)
        expect(listed.first).to_be_in_viewport()
        photograph(player, "builder")
    player.press("Clear")
    player.press("Clear")
    player.sees("0 of 30 cards")
    expect(listed).to_have_count(0)
    player.press("Undo changes")
    player.press("Undo")
    expect(listed).to_have_count(len(STARTER.counts))

    def named(such_that):
        return [card.name for card in CARDS.cards.values() if such_that(card)]

    def having(kind):
        return named(lambda card: card.effect and card.effect.kind is kind)

    player.choose("All cards")
    photograph(player, "builder-cards")
    for typed, meant in {
        "CNS": named(lambda card: "C.N.S" in card.groups),
        "stun blue": ["Static Eel"],
        "red": named(lambda card: card.element is Element.RED),
        "heal": named(lambda card: card.heal),
        "reduc": having(Kind.DAMAGE_REDUCTION),
        "Multi Attack I": having(Kind.MULTI_ATTACK_1),
        "boosting 2": having(Kind.DAMAGE_BOOSTING_2),
        "with shorty": ["Big Marrow", "Rooftop Courier", "Night Nurse"],
        " snowhare": ["Snow Hare"],
        "zebra": [],
    }.items():
        player.page.get_by_label("Search").fill(typed)
        expect(player.page.locator(".gallery .card-name")).to_have_text(meant)
