// What the player is in the middle of, kept up to date from the stream and from calls' answers.

import { batch, computed, signal } from "@preact/signals";
import { ErrorReason } from "@v1/errors_pb";
import { type Friend, Relation } from "@v1/friends_pb";
import { type Invitation, InvitationState, type Lobby, LobbyState } from "@v1/lobby_pb";
import type { Snapshot, Update } from "@v1/play_pb";
import { type Ticket, TicketState } from "@v1/queue_pb";
import { serverNow } from "../api/clock";
import { sentenceFor } from "../api/errors";
import { playerId } from "../api/session";
import * as matches from "./match";
import { tell } from "./notices";
import { friendsVersion } from "./player";
import { go } from "./route";

export const ticket = signal<Ticket | undefined>(undefined);
export const lobby = signal<Lobby | undefined>(undefined);
export const invitations = signal<Invitation[]>([]);
export const isBusy = computed(() => !!ticket.value || !!lobby.value || matches.isPlaying.value);

// Updates can repeat or overtake each other, so only a higher revision counts.
const revisions = new Map<string, number>();
let waitedSinceMs = 0;

function isNews({ id, revision }: Ticket | Lobby): boolean {
  if (revision <= (revisions.get(id) ?? -1)) return false;
  revisions.set(id, revision);
  return true;
}

export function resetActivity(): void {
  ticket.value = lobby.value = undefined;
  invitations.value = [];
  revisions.clear();
  matches.resetMatch();
}

export function applyUpdate({ kind }: Update): void {
  batch(() => {
    if (kind.case === "snapshot") takeSnapshot(kind.value);
    else if (kind.case === "match") {
      if (!matches.hasSeenMatch(kind.value.id)) ticket.value = lobby.value = undefined;
      matches.takeMatch(kind.value, true);
    } else if (kind.case === "matchState") matches.takeState(kind.value);
    else if (kind.case === "settlement") matches.takeSettlement(kind.value);
    else if (kind.case === "ticket") takeTicket(kind.value);
    else if (kind.case === "lobby") takeLobby(kind.value);
    else if (kind.case === "invitation") takeInvitation(kind.value);
    else if (kind.case === "friend") takeFriend(kind.value);
  });
}

/** Makes a call that starts an activity, and shows that activity. */
export async function begin(call: () => Promise<{ ticket?: Ticket; lobby?: Lobby }>) {
  const before = matches.matchesSeen();
  const answer = await call();
  batch(() => {
    go("/");
    // The match can overtake the answer, which then describes a wait that is already over.
    if (matches.matchesSeen() > before) return;
    if (!matches.isPlaying.peek()) matches.dismissMatch();
    if (answer.ticket) takeTicket(answer.ticket);
    if (answer.lobby) takeLobby(answer.lobby);
  });
}

function takeSnapshot(snapshot: Snapshot): void {
  const waited = ticket.peek() ? "in the queue" : lobby.peek() ? "at that table" : "";
  ticket.value = lobby.value = undefined;
  revisions.clear();
  invitations.value = snapshot.invitations;
  friendsVersion.value++;
  if (snapshot.match) matches.takeMatch(snapshot.match);
  else matches.recoverResult();
  if (snapshot.ticket) takeTicket(snapshot.ticket);
  if (snapshot.lobby) takeLobby(snapshot.lobby);
  if (!waited || isBusy.peek()) return;
  tell(`You were away for a while, and are no longer ${waited}.`);
  matches.recoverMissedMatch(waitedSinceMs).catch(() => {});
}

const isOvertaken = (matchId: string) => matches.isPlaying.peek() || matches.hasSeenMatch(matchId);

export function takeTicket(next: Ticket): void {
  if (!isNews(next)) return;
  if (next.state === TicketState.QUEUED || next.state === TicketState.MATCHED) {
    if (!isOvertaken(next.matchId)) ticket.value = next;
    waitedSinceMs = Number(next.queuedAtMs);
    return;
  }
  if (ticket.peek()?.id === next.id) ticket.value = undefined;
  if (next.state === TicketState.DROPPED) tell(sentenceFor(next.reason));
}

export function takeLobby(next: Lobby): void {
  if (!isNews(next)) return;
  const seated = next.members.some((member) => member.id === playerId.peek());
  if (seated && (next.state === LobbyState.OPEN || next.state === LobbyState.STARTED)) {
    if (lobby.peek()?.id !== next.id) waitedSinceMs = serverNow();
    if (!isOvertaken(next.matchId)) lobby.value = next;
    return;
  }
  if (lobby.peek()?.id !== next.id) return;
  lobby.value = undefined;
  if (next.state === LobbyState.EXPIRED) tell(sentenceFor(ErrorReason.LOBBY_EXPIRED));
  else if (next.reason) tell(sentenceFor(next.reason));
  else if (seated) tell("The table was closed. Nobody was charged.");
}

export function dropInvitation(lobbyId: string | undefined): void {
  invitations.value = invitations.peek().filter((other) => other.lobby?.id !== lobbyId);
}

function takeInvitation(invitation: Invitation): void {
  if (invitation.playerId !== playerId.peek()) {
    if (invitation.state === InvitationState.DECLINED) tell("Your invitation was declined.");
    return;
  }
  dropInvitation(invitation.lobby?.id);
  if (invitation.state === InvitationState.PENDING) {
    invitations.value = [invitation, ...invitations.peek()];
  }
}

function takeFriend({ player, relation }: Friend): void {
  friendsVersion.value++;
  if (matches.isPlaying.peek()) return;
  if (relation === Relation.REQUEST_RECEIVED) tell(`${player?.name} wants to be friends.`);
  if (relation === Relation.FRIEND) tell(`${player?.name} is now your friend.`);
}
