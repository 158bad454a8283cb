// Keeps one Watch stream open, and hands its updates on.

import { effect, signal } from "@preact/signals";
import { play, renewAfter } from "../api/clients";
import { hearServerTime } from "../api/clock";
import { failureOf } from "../api/errors";
import { playerId } from "../api/session";
import { applyUpdate, isBusy, resetActivity } from "./activity";
import { config, refreshAccount, resetAccount } from "./player";

const SILENCE_MARGIN_MS = 3000;
const RECONNECT_DELAYS_MS = [0, 300, 700, 1500, 2000];

/** Empty while all is well; otherwise a sentence for the player. */
export const outage = signal("");
export const connected = signal(false);

const visible = signal(!document.hidden);
const wanted = signal(true);

export function stayConnected(): void {
  document.addEventListener("visibilitychange", () => {
    visible.value = !document.hidden;
  });
  effect(() => {
    if (!playerId.value) return;
    return () => {
      resetActivity();
      resetAccount();
    };
  });
  // A browser has six HTTP/1.1 connections to a host for all its tabs, so an idle tab in the
  // background gives its stream up. The next snapshot brings it up to date.
  effect(() => {
    wanted.value = visible.value || isBusy.value;
  });
  effect(() => {
    if (!playerId.value || !wanted.value) return;
    const stop = new AbortController();
    queueMicrotask(() => keepWatching(stop.signal));
    return () => {
      stop.abort();
      connected.value = false;
      outage.value = "";
    };
  });
}

async function keepWatching(stop: AbortSignal): Promise<void> {
  let failures = 0;
  while (!stop.aborted) {
    let error: unknown;
    try {
      await watch(stop);
    } catch (thrown) {
      error = thrown;
    }
    if (stop.aborted) return;
    failures = connected.value ? 0 : failures + 1;
    connected.value = false;
    const renewed = await renewAfter(error).catch(() => false);
    if (stop.aborted) return;
    const { reason, retryAfterMs } = failureOf(error);
    if (!renewed) {
      outage.value =
        reason === "LIMIT_REACHED"
          ? "You have the game open in too many places. Close one to play here."
          : "Connection lost. Reconnecting…";
    }
    const delayMs = RECONNECT_DELAYS_MS[Math.min(failures, RECONNECT_DELAYS_MS.length - 1)] ?? 0;
    await pause(Math.max(retryAfterMs, delayMs * (0.5 + Math.random())));
  }
}

async function watch(stop: AbortSignal): Promise<void> {
  const stream = new AbortController();
  const abort = () => stream.abort();
  const expectMessage = () =>
    setTimeout(abort, (config.peek()?.heartbeatMs ?? 5000) + SILENCE_MARGIN_MS);
  stop.addEventListener("abort", abort, { signal: stream.signal });
  addEventListener("offline", abort, { signal: stream.signal });
  let silence = expectMessage();
  try {
    for await (const message of play.watch({}, { signal: stream.signal, timeoutMs: 0 })) {
      clearTimeout(silence);
      silence = expectMessage();
      const first = message.number === 1n;
      hearServerTime(message.serverTimeMs, first);
      for (const update of message.updates) applyUpdate(update);
      if (first) {
        connected.value = true;
        outage.value = "";
        refreshAccount();
      }
    }
  } finally {
    clearTimeout(silence);
    abort();
  }
}

/** Ends early when the network or the tab comes back. */
function pause(ms: number): Promise<void> {
  const over = new AbortController();
  return new Promise((resolve) => {
    const end = () => {
      over.abort();
      resolve();
    };
    setTimeout(end, ms);
    addEventListener("online", end, { signal: over.signal });
    document.addEventListener("visibilitychange", end, { signal: over.signal });
  });
}
