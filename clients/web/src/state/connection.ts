// Keeps one stream open, and hands its updates on.

import { effect, signal } from "@preact/signals";
import type { Updates } from "@v1/play_pb";
import { jittered, renewAfter } from "../api/clients";
import { hearServerTime } from "../api/clock";
import { failureOf } from "../api/errors";
import { playerId } from "../api/session";
import { readStream } from "../api/stream";
import { applyUpdate, isBusy, resetActivity } from "./activity";
import { sendExitOnceBack } from "./exits";
import { config, refreshAccount, resetAccount } from "./player";
import { mayBeCalled } from "./tournaments";

const SILENCE_MARGIN_MS = 3000;
// When a gateway is lost, all its pages come back. Those with nothing at stake leave room for the rest.
const BUSY_DELAYS_MS = [250, 500, 1000, 1500];
const IDLE_DELAYS_MS = [4000, 6000];
const CATCH_UP_MS = 30_000;

/** Empty while all is well; otherwise a sentence for the player. */
export const outage = signal("");
export const connected = signal(false);

let heardAtMs = 0;
/** By the server's clock. It cannot have missed this page any sooner. */
export const lastHeardAtMs = () => heardAtMs;

export const visible = signal(!document.hidden);
const wanted = signal(true);

/** A stream that says nothing for this long has been lost. */
export const longestSilenceMs = () => (config.peek()?.heartbeatMs ?? 5000) + SILENCE_MARGIN_MS;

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
  // An idle tab in the background gives its stream up: it costs the server, and with Watch it takes
  // one of the six connections that a browser has to a host. The next snapshot brings it up to date.
  effect(() => {
    wanted.value = visible.value || isBusy.value || mayBeCalled.value;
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
  let catchingUp: number | undefined;
  stop.addEventListener("abort", () => clearTimeout(catchingUp));

  // What a gap hid is seldom urgent: a match that ended meanwhile has its own figures read.
  function onConnected() {
    clearTimeout(catchingUp);
    const isFirst = catchingUp === undefined;
    catchingUp = setTimeout(refreshAccount, isFirst ? 0 : jittered(CATCH_UP_MS));
  }

  while (!stop.aborted) {
    let error: unknown;
    try {
      // First, since a match can start as soon as the server sees that the player is back.
      await sendExitOnceBack();
      if (stop.aborted) return;
      await watch(stop, onConnected);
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
    const delaysMs = renewed || isBusy.peek() ? BUSY_DELAYS_MS : IDLE_DELAYS_MS;
    await pause(retryAfterMs + jittered(delaysMs[Math.min(failures, delaysMs.length - 1)] ?? 0));
  }
}

async function watch(stop: AbortSignal, onConnected: () => void): Promise<void> {
  const stream = new AbortController();
  const abort = () => stream.abort();
  const expectMessage = () => setTimeout(abort, longestSilenceMs());
  stop.addEventListener("abort", abort, { signal: stream.signal });
  addEventListener("offline", abort, { signal: stream.signal });
  let silence = expectMessage();

  function take(message: Updates) {
    clearTimeout(silence);
    silence = expectMessage();
    const first = message.number === 1n;
    hearServerTime(message.serverTimeMs, first);
    heardAtMs = Number(message.serverTimeMs);
    for (const update of message.updates) applyUpdate(update);
    if (first) {
      connected.value = true;
      outage.value = "";
      onConnected();
    }
  }

  try {
    await readStream(take, stream.signal);
  } finally {
    clearTimeout(silence);
    abort();
  }
}

/** Ends early when the network or the tab comes back, or the player does something. */
export function pause(ms: number): Promise<void> {
  const over = new AbortController();
  return new Promise((resolve) => {
    const end = () => {
      over.abort();
      resolve();
    };
    setTimeout(end, ms);
    for (const event of ["online", "pointerdown"]) {
      addEventListener(event, end, { signal: over.signal });
    }
    document.addEventListener("visibilitychange", end, { signal: over.signal });
  });
}
