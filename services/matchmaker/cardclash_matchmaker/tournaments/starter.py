"""Starts a tournament at its time, and each of its matches when its countdown has run out."""

from dataclasses import replace
from typing import NamedTuple

from cardclash_engine.tournament.commands import CallMatch, CallOff, MissCall, Tick
from cardclash_engine.tournament.events import CallOffReason
from cardclash_engine.tournament.pairings import due_ms, ready_pairings
from cardclash_engine.tournament.state import Pairing
from cardclash_matchmaker.activities import store as activities
from cardclash_matchmaker.activities.model import Activity, Entrant
from cardclash_matchmaker.admission.availability import Availability
from cardclash_matchmaker.admission.model import is_paused
from cardclash_matchmaker.brackets import model
from cardclash_matchmaker.brackets.entries import store as entry_store
from cardclash_matchmaker.brackets.model import Entry, Stage
from cardclash_matchmaker.catalog import Catalog
from cardclash_matchmaker.lifecycle.handlers import open_matches
from cardclash_matchmaker.lifecycle.pairer import Pairer
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_matchmaker.social.model import earns_xp, opponents
from cardclash_matchmaker.social.store import xp_today
from cardclash_matchmaker.tournaments.changes import Change
from cardclash_proto.bus.v1 import events_pb2


class Loose(NamedTuple):
    """What is left to see to once the tournament's lock has been let go."""

    waiting_ids: list[str]  # players who still have a ticket or a lobby's seat
    elsewhere: dict[str, str]  # by entry: the other match that keeps a player who is due
    lost_match_ids: set[str]  # closed without the bracket's knowing, as by release 0.1.0


class TournamentStarter:
    def __init__(
        self,
        settings: MatchmakerSettings,
        catalog: Catalog,
        pairer: Pairer,
        availability: Availability,
    ) -> None:
        self._catalog = catalog
        self._pairer = pairer
        self._availability = availability
        self._xp_per_day = settings.friend_xp_per_day
        self._late_ms = round(1000 * settings.tournament_late_s)
        self._wait_ms = round(1000 * settings.tournament_wait_s)

    async def advance(self, change: Change) -> Loose:
        now_ms, terms = change.now_ms, change.tournament.terms
        if model.is_too_late(change.tournament, change.listing.tended_at_ms, now_ms, self._late_ms):
            change.decide(CallOff(CallOffReason.SERVER))
        is_held = is_paused(self._availability.pauses, model.format_of(terms))
        if model.is_open(change.tournament) and terms.starts_at_ms <= now_ms and not is_held:
            await change.withdraw_those_in_play()
            change.decide(Tick())
        loose = Loose([], {}, set())
        if not model.is_running(change.tournament):
            return loose
        parts = {id: p for id, p in change.record.parts.items() if p.stage is Stage.IN_PLAY}
        doing = await activities.find_all(change.tx.sql, list(parts))
        loose.waiting_ids.extend(id for id, activity in doing.items() if not activity.is_in_match)
        loose.lost_match_ids.update(p.match_id for id, p in parts.items() if id not in doing)
        loose.lost_match_ids.discard("")
        tournament = change.tournament
        due = [p for p in ready_pairings(tournament) if due_ms(tournament, p) <= now_ms]
        if not (due and is_held):
            change.listing = replace(change.listing, tended_at_ms=now_ms)
            await self._call(change, due, doing, loose)
        return loose

    async def _call(
        self, change: Change, due: list[Pairing], doing: dict[str, Activity], loose: Loose
    ) -> None:
        sql, entered = change.tx.sql, change.tournament.entries
        entry_ids = [entered[id].entry_id for pairing in due for id in pairing.players if id]
        entries = {e.entrant.player_id: e for e in await entry_store.by_ids(sql, entry_ids)}
        made: dict[int, events_pb2.Pairing] = {}
        for pairing in due:
            seats = [entries[id] for id in pairing.players if id]
            busy = {n: a for n, e in enumerate(seats) if (a := doing.get(e.entrant.player_id))}
            away = {n: activity.match_id for n, activity in busy.items() if activity.match_id}
            if missed := tuple(n for n in away if seats[n].waited_ms >= self._wait_ms):
                change.decide(MissCall(pairing.number, missed))
            elif busy:
                loose.elsewhere.update({seats[n].id: match_id for n, match_id in away.items()})
            else:
                made[pairing.number] = await self._pairing(change, seats)
        begun = await activities.begin_in_matches(sql, list(made.values())) if made else set()
        made = {number: pairing for number, pairing in made.items() if pairing.match_id in begun}
        for number, match in made.items():
            refusal = change.decide(CallMatch(number, match.match_id))
            assert refusal is None, refusal
        if made:
            await open_matches(change.tx, list(made.values()))

    async def _pairing(self, change: Change, seats: list[Entry]) -> events_pb2.Pairing:
        format, with_xp = model.format_of(change.tournament.terms), True
        people = [self._with_playable_deck(entry.entrant) for entry in seats]
        if change.listing.host_id:
            # As in a lobby, or friends could host for XP without end.
            pair = opponents([people[0].player_id], [people[1].player_id])
            with_xp = earns_xp(format.fee, await xp_today(change.tx.sql, pair), self._xp_per_day)
        return self._pairer.in_tournament(change.listing.id, format, people, with_xp, change.now_ms)

    def _with_playable_deck(self, person: Entrant) -> Entrant:
        """A change of the card set is our doing, and must knock nobody out."""
        if self._catalog.can_play(person.deck):
            return person
        return replace(person, deck=self._catalog.cards.starter_decks[0].counts)
