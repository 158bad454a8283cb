// Coming back from the provider.

import { batch, signal } from "@preact/signals";
import type { Session } from "@v1/account_pb";
import { account, anonymous, newRequestId } from "../api/clients";
import { type Failure, failureOf } from "../api/errors";
import { beginSession, endSession, isGuest, playerId } from "../api/session";
import { device } from "../api/storage";
import { go, path } from "../state/route";
import { idTokenFrom, leaveForProvider, RETURN_PATH, takeAttempt } from "./flow";

export interface Arrival {
  next: string;
  failure?: Failure;
  /** The user's own account, where taking it would lose this browser's guest. */
  other?: Session;
}

export const arrival = signal<Arrival | undefined>(undefined);

const LOGGED_OUT = "logged-out";

/** The provider still knows who has logged out here, and the next person may be another. */
export const noteLogOut = () => device.save(LOGGED_OUT, true);

export const signInAtProvider = (next: string) => leaveForProvider(next, !!device.load(LOGGED_OUT));

export async function finishSignIn(): Promise<void> {
  if (path.peek() !== RETURN_PATH) return;
  const [answer, attempt] = [new URLSearchParams(location.search), takeAttempt()];
  const next = attempt?.next ?? "/";
  // At once, so that the code stays out of the browser's history.
  go(next, { replace: true });
  arrival.value = { next };
  try {
    const fresh = await redeem(await idTokenFrom(answer, attempt));
    const losesGuest = isGuest.peek() && fresh?.profile?.player?.id !== playerId.peek();
    if (losesGuest) arrival.value = { next, other: fresh };
    else enter(fresh);
  } catch (error) {
    arrival.value = { next, failure: failureOf(error) };
  }
}

async function redeem(idToken: string): Promise<Session | undefined> {
  const request = { requestId: newRequestId(), idToken };
  try {
    if (isGuest.peek()) return (await account.signInWithIdToken(request)).session;
  } catch (error) {
    // Otherwise the guest's own log-in has turned out to be over.
    if (isGuest.peek()) throw error;
  }
  return (await anonymous.signInWithIdToken(request)).session;
}

function enter(fresh: Session | undefined): void {
  device.forget(LOGGED_OUT);
  batch(() => {
    beginSession(fresh);
    arrival.value = undefined;
  });
}

export async function giveUpGuest(other: Session): Promise<void> {
  await account.logOut({});
  endSession();
  enter(other);
}

export function stayAsGuest(): void {
  noteLogOut();
  arrival.value = undefined;
}
