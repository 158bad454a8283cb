import { type Match, type MatchState, Phase } from "@v1/match_pb";
import { useEffect, useState } from "preact/hooks";
import { play } from "../api/commands";
import { failureOf } from "../api/errors";
import { Countdown, FLIP_MS, Frame, reportRefusal, SeatStatus, waitingFor } from "../table/Frame";
import { useKeys, useReached } from "../ui/hooks";
import { sound } from "../ui/sound";
import { Account, Board } from "./Board";

export function CardzTable({ match, state }: { match: Match; state: MatchState }) {
  const view = state.view.case === "clashCardz" ? state.view.value : undefined;
  const own = state.seats[match.seat];
  const [sentTurn, setSentTurn] = useState(0);
  const open = useReached(Number(state.opensAtMs)) && state.phase === Phase.PLAYING;
  const flipped = open && (own?.acted || sentTurn === state.turn);
  const canFlip = open && !flipped && !own?.left;
  const last = view?.turns.at(-1);

  function flip() {
    if (!canFlip) return;
    setSentTurn(state.turn);
    play.flip({ matchId: match.id, turn: state.turn }).catch((error) => {
      // The clock's flip is the same as the player's, so being late costs nothing.
      if (failureOf(error).reason === "CLASH_CLOSED") return;
      setSentTurn(0);
      reportRefusal(error);
    });
  }

  useKeys((event) => {
    if (event.key !== "Enter" || (event.target as Element).closest(".table-bar")) return false;
    flip();
    return true;
  });

  useEffect(() => {
    const winner = last?.lanes[Math.floor(match.seat / 2)]?.winner;
    const verdict = winner === undefined ? "tied" : winner === match.seat ? "won" : "lost";
    if (last) sound(verdict, FLIP_MS / 1000);
  }, [last?.number]);

  const waiting = own?.left ? "You have left. The match goes on until it ends." : waitingFor(state);
  return (
    <Frame match={match} heading={`Turn ${open || !last ? Math.max(1, state.turn) : last.number}`}>
      {view && (
        <>
          <Board
            match={match}
            view={view}
            turns={view.turns}
            middle={<Countdown state={state} />}
            status={(seat) => <SeatStatus match={match} seat={seat} acted="ready" />}
          />
          <Account match={match} view={view} turns={view.turns} />
        </>
      )}
      <div class="moves">
        {waiting && (
          <p class="call" role="status">
            <span class="prompt">{waiting}</span>
          </p>
        )}
        <button
          type="button"
          class="button primary"
          aria-disabled={!canFlip}
          aria-keyshortcuts="Enter"
          onClick={flip}
        >
          {flipped ? "WAITING…" : "FLIP"}
          <span aria-hidden="true" class="key">
            <kbd>Enter</kbd>
          </span>
        </button>
      </div>
    </Frame>
  );
}
