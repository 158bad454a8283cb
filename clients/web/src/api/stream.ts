// One stream of updates: over a WebSocket, or over Watch where that is blocked.

import type { Updates } from "@v1/play_pb";
import { sleep, unaryPlay } from "./clients";
import { attach, NoSocket } from "./socket";

// Short until a socket has worked, since a proxy that swallows them may be costing a turn.
const FIRST_OPEN_MS = 2500;
const OPEN_MS = 7000;
// A socket that has worked before most likely fails because the server is away.
const FAILURES_BEFORE_DOUBT = 5;
const STAYS_BLOCKED_MS = 600_000;
const LONGEST_GAP_MS = 20_000;

let hasWorked = false;
let failures = 0;
let blockedUntilMs = 0;
// The last socket used up all the time that a stream may be silent, so Watch had no turn.
let owesWatchATurn = false;

// From the loss of a socket until the next stream's first message.
let gap: { over: Promise<void>; end(): void } | undefined;

export const streamIsBack = () => gap && Promise.race([gap.over, sleep(LONGEST_GAP_MS)]);

function beginGap() {
  let end = () => {};
  const over = new Promise<void>((resolve) => (end = resolve));
  gap ??= { over, end };
}

/** Hands each message on until the stream ends. */
export async function readStream(use: (message: Updates) => void, stop: AbortSignal) {
  function take(message: Updates) {
    gap?.end();
    gap = undefined;
    use(message);
  }

  const isBlocked = performance.now() < blockedUntilMs;
  if (!isBlocked && !owesWatchATurn) {
    try {
      await attach(take, stop, hasWorked ? OPEN_MS : FIRST_OPEN_MS);
    } catch (error) {
      if (error instanceof NoSocket) failures++;
      else [hasWorked, failures] = [true, 0];
      if (hasWorked) beginGap();
      if (hasWorked && failures < FAILURES_BEFORE_DOUBT) throw error;
      owesWatchATurn = stop.aborted;
      if (stop.aborted) throw error;
    }
  }
  owesWatchATurn = false;
  for await (const message of unaryPlay.watch({}, { signal: stop, timeoutMs: 0 })) {
    if (message.number === 1n && !isBlocked && !hasWorked) {
      blockedUntilMs = performance.now() + STAYS_BLOCKED_MS;
    }
    take(message);
  }
}
