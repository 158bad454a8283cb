// A tournament in the player's words.

import {
  CallOffReason,
  EntryState,
  type Tie,
  TieDecision,
  type Tournament,
  TournamentState,
} from "@v1/tournaments_pb";
import { dateTime, feeName, number, plural } from "../ui/words";

const LAST_ROUNDS = ["Final", "Semi-final", "Quarter-final"];
const ORDINALS: Record<string, string> = { one: "st", two: "nd", few: "rd", other: "th" };

const CALLED_OFF: Record<number, string> = {
  [CallOffReason.TOO_FEW]: "It was called off, because fewer than four had entered.",
  [CallOffReason.OPERATOR]: "Staff called it off.",
  [CallOffReason.HOST]: "Its host called it off.",
  [CallOffReason.SERVER]: "It was called off, because the server could not hold it.",
};

export const DECISIONS: Record<number, string> = {
  [TieDecision.BYE]: "Bye",
  [TieDecision.FORFEIT]: "By forfeit",
  [TieDecision.LOT]: "By lot",
};

export const ordinal = (n: number) =>
  n + (ORDINALS[new Intl.PluralRules("en", { type: "ordinal" }).select(n)] ?? "");

/** One player's part of a round, such as "Semi-final". */
export const stageName = (round: number, rounds: number) =>
  LAST_ROUNDS[rounds - round] ?? `Round ${round}`;

export function roundName(round: number, rounds: number): string {
  const stage = stageName(round, rounds);
  return stage.includes("-") ? `${stage}s` : stage;
}

export function tieName({ round, index }: Pick<Tie, "round" | "index">, rounds: number): string {
  const stage = stageName(round, rounds);
  if (round === rounds) return stage;
  return LAST_ROUNDS.includes(stage) ? `${stage} ${index + 1}` : `${stage}, match ${index + 1}`;
}

/** For the middle of a sentence: "the final", "round 2". */
export function theStage(round: number, rounds: number): string {
  const stage = stageName(round, rounds);
  return (LAST_ROUNDS.includes(stage) ? "the " : "") + stage.toLowerCase();
}

export function whereItStands({
  state,
  entrants,
  terms,
  startsAtMs,
  endedAtMs,
}: Tournament): string {
  if (state === TournamentState.OPEN)
    return `${number(entrants)} of ${terms?.size} entered. Starts ${dateTime(startsAtMs)}, or when full.`;
  if (state === TournamentState.RUNNING) return `Under way, with ${plural(entrants, "player")}.`;
  const how = state === TournamentState.FINISHED ? "Finished" : "Called off";
  return `${how} ${dateTime(endedAtMs)}.`;
}

export const whyCalledOff = ({ callOffReason }: Tournament) =>
  CALLED_OFF[callOffReason] ?? "It was called off.";

/** Where the player's own entry stands. Empty if there is none. */
export function ownStanding(tournament: Tournament): string {
  const { entry, rounds, settled, terms, state } = tournament;
  if (!entry) return "";
  const stage = theStage(entry.round, rounds);
  const coins = plural(Number(entry.prize), "coin");
  const prize = entry.prize
    ? ` Your prize of ${coins} ${settled ? "has been paid" : "is on its way"}.`
    : "";
  if (state === TournamentState.CALLED_OFF) {
    const refund = ` Your ${feeName(terms?.format)} ${settled ? "have been returned" : "are on their way back"}.`;
    return whyCalledOff(tournament) + (terms?.format?.fee ? refund : "");
  }
  switch (entry.state) {
    case EntryState.ENTERED:
      return "You have a place. Keep the game open at the start, or you forfeit.";
    case EntryState.WAITING:
      return `You are in ${stage}, and waiting for your opponent. Keep the game open.`;
    case EntryState.CALLED:
      return `You are in ${stage}. The match starts by itself.`;
    case EntryState.PLAYING:
      return `You are playing in ${stage}.`;
    case EntryState.WON:
      return `You won the tournament!${prize}`;
    default:
      return `You went out in ${stage}, in ${entry.place > 2 ? "joint " : ""}${ordinal(entry.place)} place.${prize}`;
  }
}
