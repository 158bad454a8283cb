import { type Match, type MatchState, Phase } from "@v1/match_pb";
import { Countdown, SeatStatus, waitingFor } from "../table/Frame";
import { namesAt } from "../table/onlooker";
import { FLIP_MS } from "../table/pieces";
import { useDelayed, useReached } from "../ui/hooks";
import { PlayedCard, Scores, stakesOf, Track, Verdict, Waiting } from "./Board";
import { clashName, scoreAfter, story } from "./story";

/** A spectator has no hand to look at, so the last clash stays in view while the next is open. */
export function WatchedClash({ match, state }: { match: Match; state: MatchState }) {
  const view = state.view.case === "cardClash" ? state.view.value : undefined;
  const clashes = view?.clashes ?? [];
  const last = clashes.at(-1);
  const names = namesAt(match);
  const open = useReached(Number(state.opensAtMs)) && state.phase === Phase.PLAYING;
  const counted = clashes.slice(0, useDelayed(clashes.length, FLIP_MS));
  const turn = open || !last ? Math.max(1, state.turn) : last.number;
  const stakes = open && stakesOf(view);
  const card = (seat: number) =>
    last ? (
      <PlayedCard key={`${seat}.${last.number}`} clash={last} seat={seat} own={!seat} />
    ) : (
      <Waiting own={!seat} locked={open && !!state.seats[seat]?.acted} />
    );
  return (
    <>
      <Scores match={match} view={view} counted={counted} />
      <Track clashes={counted} seat={0} turn={turn} names={names} />
      <div class="arena">
        {card(0)}
        <Countdown state={state} />
        {card(1)}
        <SeatStatus match={match} seat={0} acted="locked in" />
        <span />
        <SeatStatus match={match} seat={1} acted="locked in" />
      </div>
      {last ? (
        <Verdict key={last.number} clash={last} seat={0} names={names} />
      ) : (
        <p class="call" />
      )}
      <p class="call">
        {stakes && <span class="stakes">{stakes}</span>}
        <span class="prompt">
          {waitingFor(state) || clashName(turn) + (open ? ": they are choosing" : "")}
        </span>
      </p>
      <p class="unseen" role="status">
        {last &&
          `${story(last, 0, names)} Score ${scoreAfter(clashes, 0)} to ${scoreAfter(clashes, 1)}.`}
      </p>
    </>
  );
}
