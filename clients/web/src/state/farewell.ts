// Why the player is no longer at a table.

import { signal } from "@preact/signals";
import type { Player } from "@v1/common_pb";
import { ErrorReason } from "@v1/errors_pb";
import { type Lobby, LobbyState } from "@v1/lobby_pb";
import { history } from "../api/clients";
import { playerId } from "../api/session";
import { isolated } from "../ui/words";
import { match } from "./match";
import { ownBreak } from "./stops";

/** The lobby that was taken from the player, until that has been acknowledged. */
export const lostLobby = signal<Lobby | undefined>(undefined);
/** Who played the match that the latest rematch follows. A lobby names only those seated. */
const former = signal<{ matchId: string; players: Player[] } | undefined>(undefined);

export function formerPlayers({ rematchOf }: Lobby): Player[] {
  return former.value?.matchId === rematchOf ? former.value.players : [];
}

export async function learnFormerPlayers({ rematchOf: matchId }: Lobby): Promise<void> {
  if (!matchId || former.peek()?.matchId === matchId) return;
  const shown = match.peek();
  const played = shown?.id === matchId ? shown : (await history.getMatch({ matchId })).match;
  if (played) former.value = { matchId, players: played.players };
}

const CLOSED_BECAUSE: Partial<Record<ErrorReason, string>> = {
  [ErrorReason.INSUFFICIENT_FUNDS]: "you don’t have enough coins for its fee",
  [ErrorReason.LOSS_LIMIT_REACHED]: "losing its fee would pass your daily loss limit",
  [ErrorReason.ON_HOLD]: "staff have put your paid play on hold",
  [ErrorReason.OTHER_CANNOT_PAY]: "another player can’t pay the fee",
  [ErrorReason.PAIR_CAP_REACHED]: "too many coins could pass between two of its players today",
  [ErrorReason.INVALID_FEE]: "its fee is no longer on offer",
  [ErrorReason.INVALID_DECK]: "the cards have changed, and a deck at it is no longer legal",
  [ErrorReason.ALREADY_ACTIVE]: "a tournament has started for one of its players",
  [ErrorReason.NO_REMATCH]: "one of the players can no longer be asked for a rematch",
};

function cause(lobby: Lobby): string {
  const { state, reason, rematchOf, declinedIds, members } = lobby;
  if (!members.some(({ id }) => id === playerId.value)) {
    return "You no longer have a seat at that table";
  }
  if (state === LobbyState.EXPIRED) {
    return rematchOf ? "The rematch wasn’t accepted in time" : "The table has expired";
  }
  if (reason === ErrorReason.SELF_EXCLUDED) return `The table has closed: you have ${ownBreak()}`;
  if (CLOSED_BECAUSE[reason]) return `The table has closed: ${CLOSED_BECAUSE[reason]}`;
  if (rematchOf && declinedIds.length) {
    const name = formerPlayers(lobby).find(({ id }) => id === declinedIds[0])?.name;
    return `${name ? isolated(name) : "A player"} declined the rematch`;
  }
  return members[0]?.id === playerId.value
    ? "Your table has closed"
    : "The host has left, so the table has closed";
}

export const whyLost = (lobby: Lobby) => `${cause(lobby)}. Nobody was charged.`;
