import { MatchKind, Mode } from "@v1/common_pb";
import { type Match, Outcome } from "@v1/match_pb";
import type { Rating, RatingChange } from "@v1/ratings_pb";
import { useEffect, useState } from "preact/hooks";
import { history, jittered, sleep } from "../api/clients";
import { failureOf } from "../api/errors";
import { signed } from "../ui/words";

const ASK_AFTER_MS = [0, 1000, 1000, 2000, 4000, 8000, 16_000];
const LATER = "See History for your rating.";

export const points = (value: number) => String(value).replace("-", "−");

export function Value({ rating }: { rating?: Rating }) {
  return (
    <span>
      {points(rating?.value ?? 0)}
      {rating?.provisional && (
        <>
          <span aria-hidden="true">?</span>
          <span class="unseen"> (provisional)</span>
        </>
      )}
    </span>
  );
}

export function Moved({ change }: { change: RatingChange }) {
  const by = change.change;
  return (
    <span class="rating-moved">
      Rating <Value rating={change.rating} />{" "}
      <strong class={by > 0 ? "gain" : by < 0 ? "loss" : ""}>{by ? signed(by) : "±0"}</strong>
    </span>
  );
}

/** The server has the last word. This only saves asking about a match that cannot count. */
function mayCount(match: Match): boolean {
  return (
    [MatchKind.QUICK, MatchKind.TOURNAMENT].includes(match.kind) &&
    match.format?.mode !== Mode.BLIND &&
    match.players.every((player) => !player.bot) &&
    match.state?.ending?.seats[match.seat]?.outcome !== Outcome.VOID
  );
}

/** What a match that has just ended did to the player's rating. */
export function RatingResult({ match }: { match: Match }) {
  return mayCount(match) ? <Awaited matchId={match.id} /> : null;
}

function Awaited({ matchId }: { matchId: string }) {
  const [shown, setShown] = useState<RatingChange | string>("Rating…");
  useEffect(() => {
    let current = true;
    async function ask(): Promise<RatingChange | string> {
      for (const waitMs of ASK_AFTER_MS) {
        if (waitMs) await sleep(jittered(waitMs));
        if (!current) break;
        const { change, pending } = await history.getRatingChange({ matchId }).catch((error) => {
          if (!["UNAVAILABLE", "RATE_LIMITED"].includes(failureOf(error).reason)) throw error;
          return { change: undefined, pending: true };
        });
        if (!pending) return change ?? "This match isn’t rated.";
      }
      return LATER;
    }
    ask()
      .catch(() => LATER)
      .then((found) => current && setShown(found));
    return () => {
      current = false;
    };
  }, [matchId]);
  return (
    <p class="rating-result" aria-live="polite">
      {typeof shown === "string" ? <span class="muted">{shown}</span> : <Moved change={shown} />}
    </p>
  );
}
