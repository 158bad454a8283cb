// The Admin API, with the staff session's token. An outage is shown and not retried: whether to
// order a change again is for a person to say.

import { createClient, type Interceptor } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { signal } from "@preact/signals";
import { AccountService, type Session } from "@v1/account_pb";
import { AdminService } from "@v1/admin_pb";
import type { GetStaffRightsResponse } from "@v1/console_pb";
import { failureOf, type Reason, setWording, tidy } from "../api/errors";
import { session, setSession } from "./session";

const CALL_TIMEOUT_MS = 30_000;
/** The gateway's web port, under any prefix. This script is in its folder `staff`. */
const baseUrl = new URL("..", import.meta.url).href;

const NOT_STAFF =
  "This account is not staff, so it can’t use the console. An operator can give it a role.";
const SENTENCES: Partial<Record<Reason, string>> = {
  UNAVAILABLE: "The server didn’t answer. If you ordered a change, it may have been made.",
  WRONG_CREDENTIALS: "That username and password don’t match an account.",
};
setWording((reason, message) => SENTENCES[reason] ?? tidy(message));

const blamesToken = (error: unknown) =>
  ["TOKEN_EXPIRED", "TOKEN_INVALID", "SUSPENDED"].includes(failureOf(error).reason);
const bearing = (of?: Session) => ({ headers: { authorization: `Bearer ${of?.accessToken}` } });

async function renew(old?: Session): Promise<Session | undefined> {
  const isCurrent = () => session.peek()?.refreshToken === old?.refreshToken;
  try {
    const renewed = await accounts.refresh({ refreshToken: old?.refreshToken });
    if (isCurrent()) setSession(renewed.session);
    return renewed.session;
  } catch (error) {
    if (blamesToken(error) && isCurrent()) end("Your log-in has ended. Log in again.");
    throw error;
  }
}

const authorized: Interceptor = (next) => async (request) => {
  const send = (of?: Session) => {
    request.header.set("authorization", bearing(of).headers.authorization);
    return next(request);
  };
  const caller = session.peek();
  try {
    return await send(caller);
  } catch (error) {
    if (!blamesToken(error)) throw error;
    return send(await renew(caller));
  }
};

const transport = (...interceptors: Interceptor[]) =>
  createGrpcWebTransport({ baseUrl, interceptors, defaultTimeoutMs: CALL_TIMEOUT_MS });
const accounts = createClient(AccountService, transport());
const ownAccount = createClient(AccountService, transport(authorized));
export const admin = createClient(AdminService, transport(authorized));

/** This device's own clock may be wrong. */
export const serverTimeMs = async () => Number((await accounts.getServerConfig({})).serverTimeMs);

export type Call = keyof typeof AdminService.method;
export const rights = signal<GetStaffRightsResponse | undefined>(undefined);
export const may = (call: Call) => !!rights.value?.methods.includes(AdminService.method[call].name);

/** Counts the changes that this tab has ordered. Screens read afresh when it moves. */
export const changes = signal(0);

export async function readRights(): Promise<void> {
  try {
    rights.value = await admin.getStaffRights({});
  } catch (error) {
    if (failureOf(error).reason !== "FORBIDDEN") throw error;
    await logOut(NOT_STAFF);
  }
}

export async function logIn(username: string, password: string): Promise<void> {
  setSession((await accounts.logIn({ username, password })).session);
}

export async function logOut(because = ""): Promise<void> {
  try {
    await ownAccount.logOut({});
    end(because);
  } catch (error) {
    const unheard =
      "This tab has forgotten your log-in, but the server couldn’t be told to end it.";
    end(because || (blamesToken(error) ? "" : unheard));
  }
}

function end(because: string): void {
  setSession(undefined, because);
  rights.value = undefined;
}
