// The public API, with the token added, refreshed when it expires, and outages retried.

import { create, type DescService } from "@bufbuild/protobuf";
import { createClient, type Interceptor } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { bytesToHex, randomBytes } from "@noble/hashes/utils.js";
import { AccountService } from "@v1/account_pb";
import { ErrorReason, ErrorSchema } from "@v1/errors_pb";
import { HistoryService } from "@v1/history_pb";
import { MatchmakingService } from "@v1/matchmaking_pb";
import { PlayService } from "@v1/play_pb";
import { SealService } from "@v1/seal_pb";
import { SpectatorService } from "@v1/spectators_pb";
import { TournamentService } from "@v1/tournaments_pb";
import { WalletService } from "@v1/wallet_pb";
import { rootUrl } from "../embed/site";
import { failureOf, Refused } from "./errors";
import { beginSession, endSession, playerId, session } from "./session";

const CALL_TIMEOUT_MS = 15_000;
const RETRY_DELAYS_MS = [200, 500, 1000, 2000];

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Half to one and a half times as long, so that pages which failed together come back apart. */
export const jittered = (ms: number) => ms * (0.5 + Math.random());

// crypto.randomUUID is missing on plain HTTP, as when a phone opens a laptop's local stack.
export const newRequestId = () => bytesToHex(randomBytes(16));

// Every call of the API is safe to repeat unchanged.
const retrying: Interceptor = (next) => async (request) => {
  for (const delayMs of request.stream ? [] : RETRY_DELAYS_MS) {
    try {
      return await next(request);
    } catch (error) {
      const { reason, retryAfterMs } = failureOf(error);
      if (reason !== "UNAVAILABLE" || request.signal.aborted) throw error;
      await sleep(Math.min(retryAfterMs, 3000) + jittered(delayMs));
    }
  }
  return next(request);
};

const callers = new WeakMap<object, string | undefined>();

const authorized: Interceptor = (next) => async (request) => {
  if (!callers.has(request)) callers.set(request, playerId.peek());
  // One player's call is never repeated as the next one's, nor is its answer shown to them.
  const checkCaller = () => {
    if (callers.get(request) === playerId.peek()) return;
    throw new Refused(create(ErrorSchema, { reason: ErrorReason.TOKEN_INVALID }));
  };
  const send = async () => {
    checkCaller();
    const token = session.peek()?.accessToken;
    if (token) request.header.set("authorization", `Bearer ${token}`);
    const response = await next(request);
    checkCaller();
    return response;
  };
  try {
    return await send();
  } catch (error) {
    checkCaller();
    if (request.stream || !(await renewAfter(error))) throw error;
    return send();
  }
};

let renewal: Promise<boolean> | undefined;

/** If `error` blames the token, gets a new one or ends the log-in. True if there is a new one. */
export async function renewAfter(error: unknown): Promise<boolean> {
  if (!["TOKEN_EXPIRED", "TOKEN_INVALID", "SUSPENDED"].includes(failureOf(error).reason)) {
    return false;
  }
  renewal ??= renewSession().finally(() => {
    renewal = undefined;
  });
  return renewal;
}

export async function renewSession(): Promise<boolean> {
  const refreshToken = session.peek()?.refreshToken;
  if (!refreshToken) return false;
  const isCurrent = () => session.peek()?.refreshToken === refreshToken;
  try {
    const renewed = await anonymous.refresh({ refreshToken });
    if (isCurrent()) beginSession(renewed.session);
    return true;
  } catch (error) {
    const { reason, sentence } = failureOf(error);
    if (reason !== "TOKEN_INVALID" && reason !== "SUSPENDED") throw error;
    if (isCurrent()) endSession(sentence);
    return false;
  }
}

// gRPC-Web answers a refusal with HTTP 200, so that the browser does not log it as an error.
function client<S extends DescService>(service: S, interceptors: Interceptor[]) {
  const options = { baseUrl: rootUrl, interceptors, defaultTimeoutMs: CALL_TIMEOUT_MS };
  return createClient(service, createGrpcWebTransport(options));
}

export const anonymous = client(AccountService, [retrying]);
export const anonymousHistory = client(HistoryService, [retrying]);
export const account = client(AccountService, [retrying, authorized]);
export const matchmaking = client(MatchmakingService, [retrying, authorized]);
export const unaryPlay = client(PlayService, [retrying, authorized]);
export const wallet = client(WalletService, [retrying, authorized]);
export const history = client(HistoryService, [retrying, authorized]);
export const tournaments = client(TournamentService, [retrying, authorized]);
export const spectators = client(SpectatorService, [retrying, authorized]);
export const seals = client(SealService, [retrying, authorized]);

export interface PageRequest {
  pageSize: number;
  pageToken: string;
}

export async function everyPage<R extends { nextPageToken: string }>(
  list: (request: PageRequest) => Promise<R>,
): Promise<R[]> {
  const pages: R[] = [];
  let pageToken = "";
  do {
    const page = await list({ pageSize: 100, pageToken });
    pages.push(page);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return pages;
}
