// The API's values in the player's words.

import { type Format, Game, Mode } from "@v1/common_pb";
import { type Ending, EndReason, Outcome } from "@v1/match_pb";

export const GAME_NAMES: Record<number, string> = {
  [Game.CARD_CLASH]: "Card Clash",
  [Game.CLASH_CARDZ]: "Clash Cardz",
};

export const MODE_NAMES: Record<number, string> = {
  [Mode.REVEALED]: "Revealed",
  [Mode.BLIND]: "Blind",
  [Mode.ONE_VS_ONE]: "1v1",
  [Mode.TWO_VS_TWO]: "2v2",
};

export const OUTCOME_NAMES: Record<number, string> = {
  [Outcome.WIN]: "Victory",
  [Outcome.LOSS]: "Defeat",
  [Outcome.DRAW]: "Draw",
  [Outcome.VOID]: "No result",
};

export const number = (n: number | bigint) => n.toLocaleString("en-US").replace("-", "−");
export const signed = (n: number | bigint) => (n > 0 ? "+" : "") + number(n);
export const plural = (n: number, noun: string) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
/** Keeps a right-to-left name from reordering the words around it, as <bdi> does. */
export const isolated = (text: string) => `\u2068${text}\u2069`;
export const seatCount = (format?: Format) => (format?.mode === Mode.TWO_VS_TWO ? 4 : 2);
export const feeName = (format?: Format) => (format?.fee ? plural(format.fee, "coin") : "Free");

export function formatName(format?: Pick<Format, "game" | "mode">): string {
  return `${GAME_NAMES[format?.game ?? 0] ?? "A game"} · ${MODE_NAMES[format?.mode ?? 0] ?? ""}`;
}

export function dateTime(ms: bigint): string {
  return new Date(Number(ms)).toLocaleString(undefined, {
    day: "numeric",
    month: "short",
    hour: "numeric",
    minute: "2-digit",
  });
}

export function whyItEnded(ending: Ending, seat: number, game?: Game): string {
  const own = ending.seats[seat];
  const who = own?.forfeited ? "You" : "Your opponent";
  const measure = game === Game.CARD_CLASH ? "points" : "hp";
  if (ending.playMissing && own?.outcome === Outcome.VOID) {
    return "A fault on our side ended the match, so it doesn’t count.";
  }
  switch (ending.reason) {
    case EndReason.WON:
      return `You finished with ${own?.outcome === Outcome.WIN ? "more" : game === Game.CARD_CLASH ? "fewer" : "less"} ${measure}.`;
    case EndReason.DRAWN:
      return `You finished level on ${measure}.`;
    case EndReason.LEFT:
      return `${who} left the match.`;
    case EndReason.DISCONNECTED:
      return `${who} stayed disconnected for too long.`;
    case EndReason.LEFT_EARLY:
      return `${who} left before the first reveal.`;
    case EndReason.ABANDONED:
      return "The match was abandoned, so it doesn’t count.";
    case EndReason.SERVER_RESTARTED:
      return "The server restarted, so the match doesn’t count.";
    case EndReason.OUTAGE:
      return "The server had an outage, so the match doesn’t count.";
    case EndReason.EXPIRED:
      return "The server took too long to start the match, so it doesn’t count.";
    default:
      return "The match has ended.";
  }
}
