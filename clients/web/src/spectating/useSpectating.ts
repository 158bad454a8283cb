// Follows somebody else's match, through gaps in the connection.

import type { Match } from "@v1/match_pb";
import { useEffect, useState } from "preact/hooks";
import { jittered, renewAfter, spectators } from "../api/clients";
import { hearServerTime } from "../api/clock";
import { type Failure, failureOf } from "../api/errors";
import { longestSilenceMs, pause, visible } from "../state/connection";
import { withEarlierTurns } from "../state/match";
import { asOnlooker } from "../table/onlooker";

// Spectators have nothing at stake, so after an outage they leave room for the players.
const DELAYS_MS = [1000, 2000, 4000];
const PASSING = ["UNAVAILABLE", "OVERLOADED", "SLOW_READER", "RATE_LIMITED", "INTERNAL"];

export interface Spectating {
  match?: Match;
  /** What is shown may be out of date, and the page is trying again. */
  isCut?: boolean;
  refusal?: Failure;
}

export function useSpectating(matchId: string): Spectating {
  const [shown, setShown] = useState<Spectating>({});
  const isWanted = visible.value && !shown.match?.state?.ending && !shown.refusal;
  useEffect(() => {
    if (!isWanted) return;
    const stop = new AbortController();
    keepFollowing(matchId, stop.signal, (change) => setShown((old) => ({ ...old, ...change })));
    return () => stop.abort();
  }, [isWanted]);
  return shown;
}

async function keepFollowing(matchId: string, stop: AbortSignal, show: (next: Spectating) => void) {
  let failures = 0;
  let hasEnded = false;
  while (!stop.aborted) {
    const error = await follow(matchId, stop, (match) => {
      failures = 0;
      hasEnded = !!match.state?.ending;
      show({ match, isCut: false });
    }).catch((thrown: unknown) => thrown);
    if (stop.aborted || hasEnded) return;
    const failure = failureOf(error);
    const renewed = await renewAfter(error).catch(() => true);
    if (!renewed && !PASSING.includes(failure.reason)) return show({ refusal: failure });
    show({ isCut: true });
    const delayMs = DELAYS_MS[Math.min(failures++, DELAYS_MS.length - 1)] ?? 0;
    await pause(failure.retryAfterMs + jittered(delayMs));
  }
}

async function follow(matchId: string, stop: AbortSignal, show: (match: Match) => void) {
  const stream = new AbortController();
  const abort = () => stream.abort();
  stop.addEventListener("abort", abort, { signal: stream.signal });
  addEventListener("offline", abort, { signal: stream.signal });
  let silence = setTimeout(abort, longestSilenceMs());
  let match: Match | undefined;
  try {
    const options = { signal: stream.signal, timeoutMs: 0 };
    for await (const { news, serverTimeMs } of spectators.spectate({ matchId }, options)) {
      clearTimeout(silence);
      silence = setTimeout(abort, longestSilenceMs());
      hearServerTime(serverTimeMs, false);
      if (news.case === "match") match = asOnlooker(news.value);
      else if (news.case && match) {
        match = { ...match, state: withEarlierTurns(news.value, match.state) };
      }
      if (news.case && match) show(match);
    }
  } finally {
    clearTimeout(silence);
    abort();
  }
}
