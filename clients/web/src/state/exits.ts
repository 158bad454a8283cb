// Leaving a queue or a lobby. Either could still cost a fee, so the page asks until it is heard.

import { effect } from "@preact/signals";
import { anonymous, jittered, matchmaking } from "../api/clients";
import { failureOf } from "../api/errors";
import { leaving, lobby, takeTicket } from "./activity";
import { tell } from "./notices";

const PATIENCE = { timeoutMs: 3000 };
const AGAIN_MS = 4000;
const UNHEARD = ["UNAVAILABLE", "RATE_LIMITED", "OVERLOADED", "INTERNAL"];

export function leave(what: NonNullable<typeof leaving.value>): void {
  leaving.value = what;
  sendExit();
}

/** Fails while the network is away, which could else come back just after the last attempt. */
export async function sendExitOnceBack(): Promise<void> {
  if (!leaving.peek()) return;
  await anonymous.getServerConfig({}, PATIENCE);
  await sendExit();
}

async function sendExit(): Promise<void> {
  const asked = leaving.peek();
  if (!asked) return;
  const { ticketId, lobbyId } = asked;
  try {
    if (ticketId) {
      const { ticket } = await matchmaking.cancelQueue({ ticketId }, PATIENCE);
      if (ticket) takeTicket(ticket);
    } else {
      await matchmaking.cancelLobby({ lobbyId }, PATIENCE);
      if (lobby.peek()?.id === lobbyId) lobby.value = undefined;
    }
  } catch (error) {
    const { reason, sentence } = failureOf(error);
    if (UNHEARD.includes(reason)) return;
    if (reason === "ALREADY_MATCHED") tell(sentence);
  }
  if (leaving.peek() === asked) leaving.value = null;
}

effect(() => {
  if (!leaving.value) return;
  const timer = setInterval(sendExit, jittered(AGAIN_MS));
  return () => clearInterval(timer);
});
