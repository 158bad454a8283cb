import { type Match, type MatchState, Phase } from "@v1/match_pb";
import { useEffect, useState } from "preact/hooks";
import { play } from "../api/commands";
import { failureOf } from "../api/errors";
import { Countdown, Frame, reportRefusal, waitingFor } from "../table/Frame";
import { FLIP_MS } from "../table/pieces";
import { useKeys, useReached } from "../ui/hooks";
import { sound } from "../ui/sound";
import { Board } from "./Board";
import { laneOf } from "./seats";

export function CardzTable({ match, state }: { match: Match; state: MatchState }) {
  const view = state.view.case === "clashCardz" ? state.view.value : undefined;
  const own = state.seats[match.seat];
  const [sent, setSent] = useState<{ turn: number; confirmed: boolean }>();
  const open = useReached(Number(state.opensAtMs)) && state.phase === Phase.PLAYING;
  const isSent = sent?.turn === state.turn;
  const flipped = open && (own?.acted || (isSent && sent.confirmed));
  const canFlip = open && !flipped && !isSent;
  const last = view?.turns.at(-1);

  function flip() {
    if (!canFlip) return;
    const { turn } = state;
    const settle = (next: typeof sent) => setSent((now) => (now?.turn === turn ? next : now));
    setSent({ turn, confirmed: false });
    play.flip({ matchId: match.id, turn }).then(
      () => settle({ turn, confirmed: true }),
      (error) => {
        settle(undefined);
        // The clock's flip is the same as the player's, so being late costs nothing.
        if (failureOf(error).reason !== "CLASH_CLOSED") reportRefusal(error);
      },
    );
  }

  useKeys((event) => {
    if (event.key !== "Enter") return false;
    flip();
    return true;
  });

  useEffect(() => {
    const winner = last?.lanes[laneOf(match.seat)]?.winner;
    const verdict = winner === undefined ? "tied" : winner === match.seat ? "won" : "lost";
    if (last) sound(verdict, FLIP_MS / 1000);
  }, [last?.number]);

  const waiting = waitingFor(state);
  const controls = (
    <div class="flip-row">
      <Countdown state={state} />
      <p role="status">{waiting}</p>
      {!waiting && (
        <button
          type="button"
          class="button primary"
          aria-disabled={!canFlip}
          aria-keyshortcuts="Enter"
          onClick={flip}
        >
          {flipped ? "WAITING FOR OTHERS" : open && isSent ? "SENDING…" : "FLIP"}
          <span aria-hidden="true" class="key">
            <kbd>Enter</kbd>
          </span>
        </button>
      )}
    </div>
  );
  return (
    <Frame match={match} heading={`Turn ${open || !last ? Math.max(1, state.turn) : last.number}`}>
      {view ? (
        <Board match={match} view={view} turns={view.turns} live>
          {controls}
        </Board>
      ) : (
        controls
      )}
    </Frame>
  );
}
