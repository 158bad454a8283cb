// A match as a spectator sees it. Nothing here sends a move.

import { Game } from "@v1/common_pb";
import { type Ending, EndReason, type Match, type MatchState, Outcome } from "@v1/match_pb";
import { useRef } from "preact/hooks";
import type { Failure } from "../api/errors";
import { Board } from "../cardz/Board";
import { WatchedClash } from "../clash/WatchedClash";
import { isPlayedOut, LAST_REVEAL_MS, totalsOf } from "../table/ending";
import { Countdown, waitingFor } from "../table/Frame";
import { namesAt, sideName } from "../table/onlooker";
import { Side } from "../table/pieces";
import { cardsShown } from "../table/shown";
import { useDelayed } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Link, Problem, Title } from "../ui/parts";
import { formatName, number } from "../ui/words";
import { useSpectating } from "./useSpectating";

const REFUSALS: Partial<Record<Failure["reason"], string>> = {
  NO_SUCH_MATCH: "There is no such match to watch.",
  MATCH_OVER: "This match is over.",
  LIMIT_REACHED: "You are watching in too many places. Close one to watch here.",
};

function wayBack(match?: Match): [string, string] {
  if (!match) return ["/", "Go to the home screen"];
  return match.tournamentId
    ? [`/tournaments/${match.tournamentId}`, "Back to the bracket"]
    : ["/friends", "Back to your friends"];
}

export function Spectate({ matchId }: { matchId: string }) {
  const { match, isCut, refusal } = useSpectating(matchId);
  const ending = match?.state?.ending;
  const sawPlay = useRef(false);
  if (match && !ending) sawPlay.current = true;
  const lingered = useDelayed(!!ending, LAST_REVEAL_MS);
  if (refusal || !match?.state) {
    const [to, words] = wayBack(match);
    return (
      <main class="result stack">
        <Title unseen>Watch a match</Title>
        {refusal ? (
          <Problem failure={{ sentence: REFUSALS[refusal.reason] ?? refusal.sentence }} />
        ) : (
          <p class="loading">{isCut ? "We can’t reach the match. Trying again…" : "Loading…"}</p>
        )}
        <Link to={to} class="button">
          {words}
        </Link>
      </main>
    );
  }
  if (ending && (lingered || !sawPlay.current || !isPlayedOut(ending)))
    return <Ended match={match} ending={ending} />;
  return <Table match={match} state={match.state} isCut={!!isCut} />;
}

function Table({ match, state, isCut }: { match: Match; state: MatchState; isCut: boolean }) {
  const [to, words] = wayBack(match);
  const isClash = match.format?.game === Game.CARD_CLASH;
  return (
    <main class={`table watched ${isClash ? "clash" : "cardz"}`}>
      <Title unseen>{`Watching ${formatName(match.format)}`}</Title>
      <div class="table-bar">
        <div>
          <Link to={to} class="button small quiet square">
            <Icon name="back" />
            <span class="unseen">{words}</span>
          </Link>
        </div>
        <h2>Watching</h2>
        <p class="pot">{match.tournamentId ? "Tournament" : ""}</p>
        <aside class="table-notice" aria-live="polite">
          {isCut && <p class="notice outage">Connection lost. Reconnecting…</p>}
        </aside>
      </div>
      {isClash ? (
        <WatchedClash match={match} state={state} />
      ) : (
        <WatchedCardz match={match} state={state} />
      )}
    </main>
  );
}

function WatchedCardz({ match, state }: { match: Match; state: MatchState }) {
  const view = state.view.case === "clashCardz" ? state.view.value : undefined;
  const next = state.ending ? "" : `Turn ${state.turn} is next.`;
  const clock = (
    <div class="flip-row">
      <Countdown state={state} />
      <p>{waitingFor(state) || next}</p>
    </div>
  );
  if (!view) return clock;
  return (
    <Board match={match} view={view} turns={view.turns} live>
      {clock}
    </Board>
  );
}

function whyItEnded(match: Match, { reason, seats }: Ending): string {
  const who = namesAt(match)?.[seats.findIndex((seat) => seat.forfeited)] ?? "A player";
  const measure = match.format?.game === Game.CARD_CLASH ? "points" : "hp";
  switch (reason) {
    case EndReason.WON:
      return `It was played to the end, and won on ${measure}.`;
    case EndReason.DRAWN:
      return `The sides finished level on ${measure}.`;
    case EndReason.LEFT:
    case EndReason.LEFT_EARLY:
      return `${who} left the match.`;
    case EndReason.DISCONNECTED:
      return `${who} stayed disconnected for too long.`;
    default:
      return "The match was stopped, so it doesn’t count.";
  }
}

function Ended({ match, ending }: { match: Match; ending: Ending }) {
  const [to, words] = wayBack(match);
  const winner = ending.seats.findIndex(({ outcome }) => outcome === Outcome.WIN);
  const totals = cardsShown(match).length ? totalsOf(match) : undefined;
  const isDraw = ending.reason === EndReason.DRAWN;
  return (
    <main class="result watched stack">
      <p class="muted">{formatName(match.format)}</p>
      <Title>
        {winner >= 0 ? `${sideName(match, winner)} wins` : isDraw ? "Draw" : "Match over"}
      </Title>
      <p>{whyItEnded(match, ending)}</p>
      <div class="scoreboard">
        {[0, 1].map((side) => (
          <Side key={side} match={match} own={!side}>
            {totals && <p class="score">{number(totals[side] ?? 0)}</p>}
          </Side>
        ))}
      </div>
      <Link to={to} class="button primary big">
        {words}
      </Link>
    </main>
  );
}
