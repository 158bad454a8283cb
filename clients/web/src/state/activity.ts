// What the player is in the middle of, kept up to date from the stream and from calls' answers.

import { batch, computed, signal } from "@preact/signals";
import { ErrorReason } from "@v1/errors_pb";
import { type Friend, Relation } from "@v1/friends_pb";
import { type Invitation, InvitationState, type Lobby, LobbyState } from "@v1/lobby_pb";
import { Change, type Snapshot, type Update } from "@v1/play_pb";
import { type Ticket, TicketState } from "@v1/queue_pb";
import { serverNow } from "../api/clock";
import { failureOf, sentenceFor } from "../api/errors";
import { playerId } from "../api/session";
import { storedSignal } from "../api/storage";
import { learnFormerPlayers, lostLobby, whyLost } from "./farewell";
import { doubtFriends, noteFriend, resetFriends } from "./friends";
import { noteInvitation, resetInvitations } from "./invitations";
import * as matches from "./match";
import { tell } from "./notices";
import { decksVersion, refreshConfig, refreshPurse, takeFees } from "./player";
import { go, path } from "./route";
import { ownBreak } from "./stops";
import { recoverTournaments, resetTournaments, running, takeTournament } from "./tournaments";

export const ticket = signal<Ticket | undefined>(undefined);
export const lobby = signal<Lobby | undefined>(undefined);
/** The ticket or lobby that the player has asked to leave, until the server has answered. */
export const leaving = storedSignal<{ ticketId?: string; lobbyId?: string } | null>(
  "leaving",
  null,
);
/** The code of the last lobby at which the player had a seat. */
export const lastSeat = storedSignal("seat", "");
export const isBusy = computed(
  () => !!ticket.value || !!lobby.value || matches.isPlaying.value || !!running.value,
);

const LOST_PLACE = "Your connection dropped, so you left the queue.";
const LOST_SEAT = "While you were offline, the table closed or your seat was freed.";

// Updates can repeat or overtake each other, so only a higher revision counts.
const revisions = new Map<string, number>();
let waitedSinceMs = 0;

function isNews({ id, revision }: Ticket | Lobby): boolean {
  if (revision <= (revisions.get(id) ?? -1)) return false;
  revisions.set(id, revision);
  return true;
}

export function resetActivity(): void {
  ticket.value = lobby.value = lostLobby.value = undefined;
  resetInvitations();
  resetFriends();
  resetTournaments();
  revisions.clear();
  matches.resetMatch();
}

export function applyUpdate({ kind }: Update): void {
  batch(() => {
    if (kind.case === "snapshot") takeSnapshot(kind.value);
    else if (kind.case === "match") {
      if (!matches.hasSeenMatch(kind.value.id))
        ticket.value = lobby.value = lostLobby.value = undefined;
      matches.takeMatch(kind.value, true);
    } else if (kind.case === "matchState") matches.takeState(kind.value);
    else if (kind.case === "settlement") matches.takeSettlement(kind.value);
    else if (kind.case === "ticket") takeTicket(kind.value);
    else if (kind.case === "lobby") takeLobby(kind.value);
    else if (kind.case === "invitation") takeInvitation(kind.value);
    else if (kind.case === "friend") takeFriend(kind.value);
    else if (kind.case === "tournament") takeTournament(kind.value);
    else if (kind.case === "changed") takeChange(kind.value);
    else if (kind.case === "feeOffer") takeFees(kind.value.fees);
  });
}

/** Makes a call that starts an activity, and shows that activity. */
export async function begin(call: () => Promise<{ ticket?: Ticket; lobby?: Lobby }>) {
  const before = matches.matchesSeen();
  const lostBefore = lostLobby.peek();
  const answer = await call().catch((error) => {
    // The fees may have changed while the stream was down.
    if (failureOf(error).reason === "INVALID_FEE") refreshConfig();
    throw error;
  });
  batch(() => {
    go("/");
    if (answer.lobby) learnFormerPlayers(answer.lobby).catch(() => {});
    if (lostLobby.peek() === lostBefore) lostLobby.value = undefined;
    // The match can overtake the answer, which then describes a wait that is already over.
    if (matches.matchesSeen() > before) {
      for (const over of [answer.ticket, answer.lobby]) if (over) isNews(over);
      return;
    }
    if (!matches.isPlaying.peek()) matches.dismissMatch();
    if (answer.ticket) takeTicket(answer.ticket);
    if (answer.lobby) takeLobby(answer.lobby);
  });
}

function takeSnapshot(snapshot: Snapshot): void {
  const waited = ticket.peek() ? LOST_PLACE : lobby.peek() ? LOST_SEAT : "";
  // The others' revisions stay, or a late update would bring back a wait that is over.
  for (const open of [ticket.peek(), lobby.peek(), snapshot.ticket, snapshot.lobby])
    if (open) revisions.delete(open.id);
  ticket.value = lobby.value = undefined;
  resetInvitations(snapshot.invitations);
  resetFriends(snapshot.friendRequestIds, snapshot.listedPlayerIds);
  recoverTournaments(snapshot.tournaments);
  if (snapshot.lobby) decksVersion.value++;
  if (snapshot.match) matches.takeMatch(snapshot.match);
  else matches.recoverResult();
  if (snapshot.ticket) takeTicket(snapshot.ticket);
  if (snapshot.lobby) takeLobby(snapshot.lobby);
  if (!waited || isBusy.peek()) return;
  // Only the history can say that no match was played, and paid for, meanwhile.
  const seen = matches.matchesSeen();
  matches.recoverMissedMatch(waitedSinceMs).then(
    () => matches.matchesSeen() === seen && tell(`${waited} Nothing was charged.`),
    () => tell(waited),
  );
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
  if (next.state !== TicketState.DROPPED) return;
  const isOwnBreak = next.reason === ErrorReason.SELF_EXCLUDED;
  tell(isOwnBreak ? `You have ${ownBreak()}.` : sentenceFor(next.reason));
}

export function takeLobby(next: Lobby): void {
  if (!isNews(next)) return;
  const seated = next.members.some((member) => member.id === playerId.peek());
  if (seated && (next.state === LobbyState.OPEN || next.state === LobbyState.STARTED)) {
    if (lobby.peek()?.id !== next.id) waitedSinceMs = serverNow();
    if (!isOvertaken(next.matchId)) lobby.value = next;
    lastSeat.value = next.code;
    learnFormerPlayers(next).catch(() => {});
    return;
  }
  if (lobby.peek()?.id !== next.id) return;
  lobby.value = undefined;
  if (next.id === leaving.peek()?.lobbyId) return;
  lostLobby.value = next;
  if (path.peek() !== "/") tell(whyLost(next));
}

/** What comes of the player's own invitations is in its lobby. */
function takeInvitation(invitation: Invitation): void {
  const isUnseen = invitation.state === InvitationState.DECLINED && path.peek() !== "/";
  if (invitation.playerId === playerId.peek()) noteInvitation(invitation);
  else if (isUnseen) tell("Your invitation was declined.");
}

function takeChange(change: Change): void {
  if (change === Change.COINS) refreshPurse();
  else if (change === Change.DECKS) decksVersion.value++;
  else if (change === Change.FRIENDS) doubtFriends();
}

function takeFriend(friend: Friend): void {
  const { player, relation } = friend;
  noteFriend(friend);
  if (matches.isPlaying.peek()) return;
  if (relation === Relation.REQUEST_RECEIVED) tell(`${player?.name} wants to be friends.`);
  if (relation === Relation.FRIEND) tell(`${player?.name} is now your friend.`);
}
