// The tournaments that the player has entered, from the entry until the player has seen how each ended.

import { batch, computed, signal } from "@preact/signals";
import { EntryState, type Tournament, TournamentState } from "@v1/tournaments_pb";
import { tournaments } from "../api/clients";
import { failureOf } from "../api/errors";
import { storedSignal } from "../api/storage";
import { tell } from "./notices";
import { refreshPurse } from "./player";

const MOST_AWAITED = 20;
const STILL_IN = [EntryState.WAITING, EntryState.CALLED, EntryState.PLAYING];

/** The latest word on each tournament that the stream or a call has told of. */
export const heardOf = signal<Record<string, Tournament>>({});
// Stored, so that a prize or a refund that comes while the page is closed is still announced.
const awaitedIds = storedSignal<string[]>("tournaments", []);

export const hasEnded = ({ state }: Tournament) =>
  state === TournamentState.FINISHED || state === TournamentState.CALLED_OFF;
export const isStillIn = ({ entry }: Tournament) => STILL_IN.includes(entry?.state ?? 0);

export const entered = computed(() => awaitedIds.value.flatMap((id) => heardOf.value[id] ?? []));
/** The one that is the player's activity. */
export const running = computed(() => entered.value.find(isStillIn));
/** One that fills up starts at once, so a match can come at any time. */
export const mayBeCalled = computed(
  () => !!running.value || entered.value.some(({ state }) => state === TournamentState.OPEN),
);

export function takeTournament(next: Tournament | undefined): void {
  if (!next) return;
  const { id, entry } = next;
  const before = heardOf.peek()[id];
  if (before && next.revision < before.revision) return;
  batch(() => {
    heardOf.value = { ...heardOf.peek(), [id]: next };
    if (!entry) dismissTournament(id);
    else if (!hasEnded(next) && !awaitedIds.peek().includes(id))
      awaitedIds.value = [...awaitedIds.peek(), id].slice(-MOST_AWAITED);
  });
  if (before?.entry && !entry && next.state !== TournamentState.OPEN)
    tell("A tournament came due while you were in another. Your entry in it has been returned.");
  // With no match, there is no result to say so.
  if (before?.entry?.state === EntryState.CALLED && entry?.state === EntryState.OUT)
    tell("You are out of the tournament.");
  const hasMovedCoins = !entry !== !before?.entry || (entry && next.settled !== before?.settled);
  if (before && hasMovedCoins) refreshPurse();
}

export function dismissTournament(id: string): void {
  if (awaitedIds.peek().includes(id))
    awaitedIds.value = awaitedIds.peek().filter((other) => other !== id);
}

export function resetTournaments(): void {
  heardOf.value = {};
}

/** After a snapshot. Any other that was awaited has ended meanwhile, or was left on another device. */
export async function recoverTournaments(live: Tournament[]): Promise<void> {
  const missing = awaitedIds.peek().filter((id) => !live.some((each) => each.id === id));
  resetTournaments();
  live.forEach(takeTournament);
  for (const tournamentId of missing) {
    try {
      takeTournament((await tournaments.getTournament({ tournamentId })).tournament);
    } catch (error) {
      if (failureOf(error).reason === "NO_SUCH_TOURNAMENT") dismissTournament(tournamentId);
    }
  }
  if (missing.length) refreshPurse();
}
