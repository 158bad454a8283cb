// What a player calls each seat and side. Names cannot tell seats apart: three may be the same.

import type { Match } from "@v1/match_pb";
import { isOnlooker, namesAt, sideName } from "../table/onlooker";

export const isTeams = (match: Match) => match.players.length > 2;
export const isOwn = (match: Match, seat: number) => seat % 2 === match.seat % 2;
export const teamOf = (match: Match, seat: number) => (isOwn(match, seat) ? "own" : "foe");
export const laneOf = (seat: number) => seat >> 1;
export const opposite = (seat: number) => seat ^ 1;

/** Each lane's seats, with the player's own lane and own side first. */
export function lanesOf(match: Match): [number, number][] {
  const own = isTeams(match) ? [match.seat, match.seat ^ 2] : [match.seat];
  return own.map((seat) => [seat, opposite(seat)]);
}

export function roleOf(match: Match, seat: number): string {
  const name = namesAt(match)?.[seat];
  if (name) return name;
  if (isOwn(match, seat)) return seat === match.seat ? "You" : "Teammate";
  if (!isTeams(match)) return "Foe";
  return seat === opposite(match.seat) ? "Foe 1" : "Foe 2";
}

/** A seat in the middle of a sentence. */
export function whom(match: Match, seat: number): string {
  if (isOnlooker(match)) return roleOf(match, seat);
  if (seat === match.seat) return "you";
  return isTeams(match) ? roleOf(match, seat).replace(" ", "\u00a0") : "the foe";
}

export const whose = (match: Match, seat: number) =>
  seat === match.seat && !isOnlooker(match) ? "your" : `${whom(match, seat)}’s`;

/** Whose hp changes when this seat is hit or healed. */
export function sideOf(match: Match, seat: number): string {
  if (!isTeams(match)) return whom(match, seat);
  return sideName(match, seat) ?? (isOwn(match, seat) ? "your team" : "their team");
}
