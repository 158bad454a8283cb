// What a result's figures leave unsaid.

import { MatchKind } from "@v1/common_pb";
import { type Ending, EndReason, type Match, Outcome } from "@v1/match_pb";
import { CLASHES } from "../clash/story";

/** How long the table stays, before the result of a match that was played out. */
export const LAST_REVEAL_MS = 2000;

/** The points or hp, by side. */
export const totalsOf = ({ state }: Match) =>
  state?.view.case === "cardClash" ? state.view.value.score : state?.view.value?.hp;

export const isPlayedOut = (ending?: Ending) =>
  ending?.reason === EndReason.WON || ending?.reason === EndReason.DRAWN;

/** The rule that stopped a match which was played to its end. */
export function whatStoppedPlay({ state, seat, players }: Match): string {
  if (!state || !isPlayedOut(state.ending)) return "";
  const { view } = state;
  if (view.case === "cardClash") {
    const played = view.value.clashes.length;
    if (played <= CLASHES) return `All ${CLASHES} clashes were played.`;
    const level = `It was level after ${CLASHES} clashes`;
    return state.ending?.reason === EndReason.DRAWN
      ? `${level}, and nobody scored in sudden death.`
      : `${level}, and clash ${played} decided it in sudden death.`;
  }
  const [own, other] = [seat % 2, 1 - (seat % 2)].map((side) => (view.value?.hp[side] ?? 1) <= 0);
  if (own && other) return "Both sides ran out of hp.";
  if (own) return `${players.length > 2 ? "Your team" : "You"} ran out of hp.`;
  if (other) return `${players.length > 2 ? "The other team" : "Your opponent"} ran out of hp.`;
  return "The cards ran out.";
}

/** Empty if the match earned some. */
export function whyNoXp({ seat, format, kind, players }: Match, ending: Ending): string {
  const own = ending.seats[seat];
  if (!own || own.xp) return "";
  if (!format?.fee && kind !== MatchKind.TOURNAMENT) return "Free matches earn no XP.";
  if (own.forfeited) return "Leaving or staying away earns no XP.";
  if (own.outcome === Outcome.VOID) return "A match with no result earns no XP.";
  if (kind !== MatchKind.FRIENDS) return "";
  const pair = players.length > 2 ? "Two opponents at this table" : "You two";
  return `${pair} have reached today’s limit on XP from playing each other.`;
}
