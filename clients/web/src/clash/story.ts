// A clash in words.

import type { Clash } from "@v1/card_clash_pb";
import { cardName } from "../art/PlayingCard";

export const CLASHES = 15;
export const ROUND = 5;

export type Verdict = "won" | "lost" | "tied";

export function verdictOf({ points }: Clash, seat: number): Verdict {
  return points[seat] ? "won" : points[1 - seat] ? "lost" : "tied";
}

/** `names` are by seat, for an onlooker. */
export function headline(clash: Clash, seat: number, names?: string[]): string {
  const verdict = verdictOf(clash, seat);
  if (verdict === "tied") return "Tie";
  const name = names?.[verdict === "won" ? seat : 1 - seat];
  const result = name ? `${name} scores` : verdict === "won" ? "You win" : "They win";
  if (clash.upset) return `Upset! ${result}`;
  return clash.cards.includes("Joker") ? `Joker! ${result}` : result;
}

export function story(clash: Clash, seat: number, names?: string[]): string {
  const card = (of: number) =>
    cardName(clash.cards[of] ?? "?") +
    (clash.boosted[of] ? " with a Boost" : "") +
    (clash.timedOut[of] ? ", played by the clock" : "");
  const points = Math.max(...clash.points);
  const result = headline(clash, seat, names) + (points ? ` ${points} points` : "");
  const [own, other] = [names?.[seat] ?? "You", names?.[1 - seat] ?? "They"];
  return `Clash ${clash.number}. ${own}: ${card(seat)}. ${other}: ${card(1 - seat)}. ${result}.`;
}

export function scoreAfter(clashes: Clash[], seat: number): number {
  return clashes.reduce((sum, { points }) => sum + (points[seat] ?? 0), 0);
}

export function clashName(turn: number): string {
  return turn > CLASHES ? `Clash ${turn}` : `Clash ${turn} of ${CLASHES}`;
}
