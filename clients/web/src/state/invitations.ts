// Pending invitations. Each is announced until it has been looked at, and listed from then on.

import { computed, signal } from "@preact/signals";
import { type Invitation, InvitationState } from "@v1/lobby_pb";
import { matchmaking } from "../api/clients";

export const invitations = signal<Invitation[]>([]);
const seenIds = signal<string[]>([]);

const isSeen = ({ lobby }: Invitation) => seenIds.value.includes(lobby?.id ?? "");
export const newInvitations = computed(() => invitations.value.filter((each) => !isSeen(each)));
export const seenInvitations = computed(() => invitations.value.filter(isSeen));

export function markSeen(lobbyId: string): void {
  if (!seenIds.peek().includes(lobbyId)) seenIds.value = [...seenIds.peek(), lobbyId];
}

function drop(lobbyId: string | undefined): void {
  invitations.value = invitations.peek().filter(({ lobby }) => lobby?.id !== lobbyId);
  seenIds.value = seenIds.peek().filter((id) => id !== lobbyId);
}

export function resetInvitations(pending: Invitation[] = []): void {
  invitations.value = pending;
  seenIds.value = seenIds.peek().filter((id) => pending.some(({ lobby }) => lobby?.id === id));
}

export function noteInvitation(invitation: Invitation): void {
  drop(invitation.lobby?.id);
  if (invitation.state === InvitationState.PENDING) {
    invitations.value = [invitation, ...invitations.peek()];
  }
}

/** It stays until the server has heard, since the host sees it as pending until then. */
export async function decline(invitation: Invitation): Promise<void> {
  await matchmaking.declineInvitation({ lobbyId: invitation.lobby?.id });
  // The host may have invited again already.
  if (invitations.peek().includes(invitation)) drop(invitation.lobby?.id);
}
