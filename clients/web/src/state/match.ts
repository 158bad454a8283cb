// The match on screen: the live one, or the last until the player dismisses its result.

import { computed, signal } from "@preact/signals";
import { type Match, type MatchState, Phase } from "@v1/match_pb";
import type { Settlement } from "@v1/wallet_pb";
import { history, jittered, sleep, wallet } from "../api/clients";
import { play } from "../api/commands";
import { failureOf } from "../api/errors";
import { playerId } from "../api/session";
import { forget, load, save } from "../api/storage";
import { entropyFor, witness } from "../fair/kept";
import { tell } from "./notices";
import { countEnding, countFee, countSettlement, refreshProgress, refreshPurse } from "./player";
import { path } from "./route";

const POLL_MS = 1500;
const LONGEST_POLL_MS = 6000;
const MOST_POLLS = 60;
// The stream normally brings it within a second.
const SETTLEMENT_MS = 4000;

export const match = signal<Match | undefined>(undefined);
export const settlement = signal<Settlement | undefined>(undefined);
/** The last match whose ending the page has heard of, whether or not it is on screen. */
export const lastEnded = signal<Match | undefined>(undefined);
export const isPlaying = computed(() => !!match.value && !match.value.state?.ending);
/** A player who leaves a 2v2 is still in it, but has nothing to do there. */
export const isAtTable = computed(
  () => isPlaying.value && !match.value?.state?.seats[match.value.seat]?.left,
);

const seen = new Set<string>();
export const hasSeenMatch = (id: string) => seen.has(id);
export const matchesSeen = () => seen.size;

// Remembered across reloads, so that a match that ends meanwhile still shows its result.
const unseenResultKey = () => `match.${playerId.peek()}`;

/** `isFresh` if it has started only now, and so after the last reading of the balance. */
export function takeMatch(whole: Match, isFresh = false): void {
  const shown = match.peek();
  const isShown = shown?.id === whole.id;
  if (isShown ? shown.state?.ending : seen.has(whole.id)) return;
  seen.add(whole.id);
  save(unseenResultKey(), whole.id);
  show(whole);
  if (!isShown) tell("");
  if (whole.state?.ending) refreshProgress();
  if (!isShown && isFresh && !whole.state?.ending) countFee(whole);
  else if (!isShown && whole.format?.fee) refreshPurse();
  if (whole.state?.phase !== Phase.ENDED && !whole.state?.view.case) {
    // If this fails the deal goes ahead regardless, and the check says that the entropy is missing.
    play.ready({ matchId: whole.id, entropy: entropyFor(whole) }).catch(() => {});
  }
}

export function takeState(state: MatchState): void {
  const shown = match.peek();
  if (shown?.id !== state.matchId || shown.state?.ending) return;
  const next = { ...shown, state: withEarlierTurns(state, shown.state) };
  show(next, true);
  if (state.ending) countEnding(next);
}

export function takeSettlement(settled: Settlement): void {
  if (settled.matchId === match.peek()?.id) settlement.value = settled;
  countSettlement(settled);
}

export function dismissMatch(): void {
  forget(unseenResultKey());
  match.value = undefined;
}

/** A result stays only until the player asks to be somewhere else. */
export function dismissResult(): void {
  if (match.peek()?.state?.ending) dismissMatch();
}

export function resetMatch(): void {
  seen.clear();
  match.value = lastEnded.value = settlement.value = undefined;
}

/** After a snapshot with no match: the one that was being played has ended meanwhile. */
export async function recoverResult(): Promise<void> {
  const wanted = () => (isPlaying.peek() ? match.peek()?.id : load<string>(unseenResultKey()));
  const matchId = wanted();
  if (!matchId) return;
  await poll(
    () => wanted() === matchId && !match.peek()?.state?.ending,
    async () => {
      try {
        const ended = (await history.getMatch({ matchId })).match;
        if (ended && wanted() === matchId) takeMatch(ended);
      } catch (error) {
        if (failureOf(error).reason !== "NO_SUCH_MATCH") throw error;
        if (wanted() === matchId) dismissMatch();
      }
    },
  );
}

/** A match can start and end while the page hears nothing. */
export async function recoverMissedMatch(sinceMs: number): Promise<void> {
  const [newest] = (await history.listMatches({ pageSize: 1 })).matches;
  if (!newest || newest.startedAtMs < sinceMs || seen.has(newest.id)) return;
  const ended = (await history.getMatch({ matchId: newest.id })).match;
  if (ended && !isPlaying.peek()) takeMatch(ended);
}

function show(next: Match, watched = false): void {
  witness(next);
  if (next.state?.ending && next.id !== lastEnded.peek()?.id) lastEnded.value = next;
  const shown = match.peek();
  const hasLeft = shown?.id === next.id && shown.state?.seats[shown.seat]?.left;
  // Such a player is doing something else by now, which a result would take off the screen.
  if (hasLeft && next.state?.ending && path.peek() !== "/") {
    dismissMatch();
    tell("The match that you left has ended. Its result is in History.");
    return;
  }
  match.value = next;
  if (next.state?.ending && next.format?.fee) recoverSettlement(next.id, watched);
}

async function recoverSettlement(matchId: string, isOnItsWay: boolean): Promise<void> {
  await sleep(jittered(isOnItsWay ? SETTLEMENT_MS : POLL_MS));
  await poll(
    () => match.peek()?.id === matchId && settlement.peek()?.matchId !== matchId,
    async () => {
      const settled = (await wallet.getSettlement({ matchId })).settlement;
      if (settled) takeSettlement(settled);
    },
  );
}

/** A failed attempt means "not yet": the match is still live, or its pot still open. */
async function poll(needed: () => boolean, attempt: () => Promise<void>): Promise<void> {
  for (let polls = 0; polls < MOST_POLLS && needed(); polls++) {
    await attempt().catch(() => sleep(jittered(Math.min(POLL_MS * (polls + 1), LONGEST_POLL_MS))));
  }
}

export function withEarlierTurns(state: MatchState, before: MatchState | undefined): MatchState {
  const [now, then] = [state.view, before?.view];
  if (now.case === "cardClash" && then?.case === "cardClash") {
    now.value.clashes = joined(then.value.clashes, now.value.clashes);
  } else if (now.case === "clashCardz" && then?.case === "clashCardz") {
    const cards = [...then.value.cards, ...now.value.cards];
    now.value.cards = [...new Map(cards.map((card) => [card.id, card])).values()];
    now.value.turns = joined(then.value.turns, now.value.turns);
    if (!now.value.deck.length) now.value.deck = then.value.deck;
  }
  return state;
}

function joined<T extends { number: number }>(earlier: T[], newer: T[]): T[] {
  return [...earlier, ...newer.filter(({ number }) => number > earlier.length)];
}
