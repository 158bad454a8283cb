// In a frame, the portal alone says who is playing.

import { batch, effect, signal } from "@preact/signals";
import type { Session } from "@v1/account_pb";
import { anonymous } from "../api/clients";
import { failureOf } from "../api/errors";
import { beginSession, endedBecause, endSession, playerId, session } from "../api/session";
import { tell } from "../state/notices";
import { go } from "../state/route";
import { type Credential, credentialIn } from "./credentials";
import { type Fields, listen, post } from "./messages";
import { takeOffers } from "./offers";

// A portal's script may load after its frame has.
const ASK_AGAIN_MS = 4000;
const ASKS_BEFORE_DOUBT = 2;

/** Why nobody is playing. */
export const absence = signal<"waiting" | "unanswered" | "signed out" | "refused">("waiting");

let timer = 0;
// Only the portal's newest word counts, whichever call is answered first.
let newest: Credential | undefined;
let accepted: Credential | undefined;

export function awaitPortal(): void {
  listen((name, fields) => {
    if (name === "session") takeSession(fields);
    else if (name === "sign-out") signOut();
  });
  effect(() => {
    if (endedBecause.value) askForSession("expired");
  });
  ask(() => post("ready"), ASKS_BEFORE_DOUBT);
}

export function askForSession(reason: "expired" | "asked"): void {
  ask(() => post("session-needed", { reason }), 1);
}

function ask(send: () => void, times: number): void {
  clearTimeout(timer);
  absence.value = times ? "waiting" : "unanswered";
  if (!times) return;
  send();
  timer = setTimeout(() => ask(send, times - 1), ASK_AGAIN_MS);
}

function signOut(): void {
  clearTimeout(timer);
  newest = undefined;
  dropPlayer();
  absence.value = "signed out";
}

async function takeSession(fields: Fields): Promise<void> {
  clearTimeout(timer);
  const flaw = takeOffers(fields);
  if (flaw) post("error", { reason: "INVALID_REQUEST", message: flaw });
  const credential = credentialIn(fields);
  newest = credential;
  // Before the server is asked, since it may be slow to answer, or refuse.
  if (!credential || credential.user !== accepted?.user) dropPlayer();
  if (!credential) {
    return refuse(
      "INVALID_REQUEST",
      "expected `session` with its `refreshToken`, or a JWT in `idToken`",
    );
  }
  absence.value = "waiting";
  try {
    const fresh = await credential.redeem();
    if (newest === credential) accept(credential, fresh);
  } catch (error) {
    if (newest !== credential) return;
    const { reason, sentence } = failureOf(error);
    refuse(reason, (error as { rawMessage?: string }).rawMessage ?? sentence, sentence);
  }
}

function accept(credential: Credential, fresh: Session | undefined): void {
  const player = fresh?.profile?.player;
  if (player?.id !== playerId.peek()) dropPlayer();
  accepted = credential;
  beginSession(fresh);
  post("signed-in", { playerId: player?.id, name: player?.name });
}

/** Why the last session was refused, if that is anything that a player can use. */
export const refusal = signal("");

function refuse(reason: string, message: string, sentence = ""): void {
  refusal.value = ["SUSPENDED", "UNAVAILABLE", "RATE_LIMITED"].includes(reason) ? sentence : "";
  absence.value = "refused";
  post("error", { reason, message });
}

function dropPlayer(): void {
  const previous = session.peek();
  accepted = undefined;
  if (!previous) return;
  batch(() => {
    endSession();
    tell("");
    go("/");
  });
  logOut(previous).catch(() => {});
}

/** So that a ticket or a seat of one who has gone cannot still cost a fee. */
async function logOut({ refreshToken }: Session): Promise<void> {
  const token = (await anonymous.refresh({ refreshToken })).session?.accessToken;
  await anonymous.logOut({}, { headers: { authorization: `Bearer ${token}` } });
}
