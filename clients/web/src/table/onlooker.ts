// A match as somebody sees it who has no seat: the words name the players, and never say "you".

import type { Match } from "@v1/match_pb";
import { isolated } from "../ui/words";

export const asOnlooker = (match: Match): Match & { onlooker: true } => ({
  ...match,
  onlooker: true,
});

export const isOnlooker = (match: Match) => "onlooker" in match;

/** By seat, for an onlooker only. Players who share a name are numbered. */
export function namesAt(match: Match): string[] | undefined {
  if (!isOnlooker(match)) return undefined;
  const names = match.players.map(({ name }) => name || "A player");
  const isShared = (name: string) => names.indexOf(name) !== names.lastIndexOf(name);
  return names.map((name, seat) => isolated(name) + (isShared(name) ? `\u00a0(${seat + 1})` : ""));
}

/** The side that this seat is on, for an onlooker only. */
export function sideName(match: Match, seat: number): string | undefined {
  const names = namesAt(match)?.filter((_, other) => other % 2 === seat % 2);
  return names && (names.length > 1 ? `${names[0]}’s team` : names[0]);
}
