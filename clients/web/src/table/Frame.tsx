// What both games' tables share: the top bar, leaving and the countdown.

import { Game, Mode } from "@v1/common_pb";
import { type Match, type MatchState, Phase } from "@v1/match_pb";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { play } from "../api/commands";
import { failureOf } from "../api/errors";
import { lastHeardAtMs } from "../state/connection";
import { notice, tell } from "../state/notices";
import { NextMatch } from "../tournaments/Notices";
import { useAction, useServerNow } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { useOutage } from "../ui/outage";
import { Button, Coins, Confirm, Title } from "../ui/parts";
import { sound, soundOn } from "../ui/sound";
import { feeName, formatName } from "../ui/words";
import { isOnlooker } from "./onlooker";
import { cardsShown } from "./shown";

const URGENT_MS = 2000;
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export function Frame(props: {
  match: Match;
  heading: ComponentChildren;
  children: ComponentChildren;
}) {
  const { match } = props;
  const [leaving, setLeaving] = useState(false);
  const departure = useAction();
  const fee = match.format?.fee ?? 0;
  useEffect(() => sound("start"), []);

  function leave() {
    setLeaving(false);
    departure.run(() => play.leave({ matchId: match.id }).catch(reportRefusal));
  }

  return (
    <main class={`table ${match.format?.game === Game.CARD_CLASH ? "clash" : "cardz"}`}>
      <Title unseen>{formatName(match.format)}</Title>
      <div class="table-bar">
        <div>
          <Button
            kind="small quiet"
            onClick={() => setLeaving(true)}
            disabled={departure.busy || !!match.state?.ending}
          >
            {departure.busy ? "Leaving…" : "Leave"}
          </Button>
          <Button
            kind="small quiet square"
            label={soundOn.value ? "Turn sound off" : "Turn sound on"}
            onClick={() => (soundOn.value = !soundOn.value)}
          >
            <Icon name={soundOn.value ? "sound" : "muted"} />
          </Button>
        </div>
        <h2>{props.heading}</h2>
        <p class="pot">
          {fee ? (
            <>
              Pot <Coins amount={fee * match.players.length} />
            </>
          ) : match.tournamentId ? (
            "Tournament"
          ) : (
            "No fee"
          )}
        </p>
        {!match.state?.ending && <TableNotice match={match} />}
      </div>
      {props.children}
      {leaving && !match.state?.ending && (
        <Confirm
          title="Leave the match?"
          yes="Leave"
          no="Keep playing"
          onYes={leave}
          onClose={() => setLeaving(false)}
        >
          <p>{costOfLeaving(match)}</p>
          <p class="muted">The clock keeps running while you decide.</p>
        </Confirm>
      )}
    </main>
  );
}

/** It takes room of its own, since everything at a table may be needed within seconds. */
function TableNotice({ match }: { match: Match }) {
  const outage = useOutage();
  return (
    <aside class="table-notice" aria-live="polite">
      {outage ? (
        <p class="notice outage">
          {outage} <CostOfAbsence match={match} />
        </p>
      ) : (
        notice.value && <p class="notice">{notice.value}</p>
      )}
      {!match.tournamentId && <NextMatch elsewhere />}
    </aside>
  );
}

function CostOfAbsence({ match }: { match: Match }) {
  const leftMs = lastHeardAtMs() + (match.clocks?.graceMs ?? 0) - useServerNow(500);
  if (match.format?.game !== Game.CARD_CLASH) return <>The clock flips for you meanwhile.</>;
  const besides = match.tournamentId
    ? "place in the tournament"
    : match.format.fee && feeName(match.format);
  const stake = besides ? `the match and your ${besides}` : "the match";
  if (leftMs <= 0) return <>You may have lost {stake}.</>;
  return (
    <>
      Be back within <span aria-live="off">{Math.ceil(leftMs / 1000)}</span> s, or you can lose{" "}
      {stake}.
    </>
  );
}

function costOfLeaving(match: Match): string {
  const fee = match.format?.fee ? feeName(match.format) : "";
  if (match.format?.mode === Mode.TWO_VS_TWO) {
    return "The match goes on for your teammate, and you can’t start another until it ends.";
  }
  if (match.tournamentId) return "You will be out of the tournament. Your entry is not returned.";
  if (!fee) return "You will lose this match. It costs no coins.";
  if (cardsShown(match).length) return `You will lose the match and your fee of ${fee}.`;
  return (
    `You get your ${fee} back if no card has turned over yet, and lose them if one has. ` +
    "It counts as a loss, and doing it twice in an hour delays your next quick match."
  );
}

/** The stream will show the end of the match, so that refusal needs no words. */
export function reportRefusal(error: unknown): void {
  const { reason, sentence } = failureOf(error);
  if (reason !== "MATCH_OVER") tell(sentence);
}

export function SeatStatus({ match, seat, acted }: { match: Match; seat: number; acted: string }) {
  const state = match.state?.seats[seat];
  const playing = match.state?.phase === Phase.PLAYING;
  const isOwn = seat === match.seat && !isOnlooker(match);
  const who = isOnlooker(match)
    ? "Player"
    : isOwn
      ? "You"
      : seat % 2 === match.seat % 2
        ? "Teammate"
        : "Opponent";
  const away = state?.disconnected && !isOwn && match.state?.phase !== Phase.ENDED;
  const text = state?.left
    ? `${who} left`
    : away
      ? `${who} reconnecting`
      : playing && state?.acted
        ? `${who} ${acted}`
        : "";
  return (
    <p class={`seat-status ${text ? (away || state?.left ? "away" : "acted") : ""}`}>
      <span role={isOwn ? undefined : "status"}>{text}</span>
      {away && !!state.forfeitsAtMs && <SecondsUntil atMs={Number(state.forfeitsAtMs)} />}
    </p>
  );
}

function SecondsUntil({ atMs }: { atMs: number }) {
  return <span> · {Math.max(0, Math.ceil((atMs - useServerNow(500)) / 1000))} s</span>;
}

export function Countdown({ state }: { state: MatchState }) {
  const now = useServerNow(100);
  const [opens, closes] = [Number(state.opensAtMs), Number(state.closesAtMs)];
  const running = state.phase === Phase.PLAYING && now >= opens;
  const leftMs = Math.max(0, closes - now);
  const seconds = Math.ceil(leftMs / 1000);
  const ringMs = reducedMotion.matches ? seconds * 1000 : leftMs;
  return (
    <div
      class={`countdown ${running ? (leftMs < URGENT_MS ? "urgent" : "running") : ""}`}
      role="timer"
      aria-label={running ? `${seconds} seconds left` : "The clock is not running"}
    >
      <svg viewBox="0 0 40 40" aria-hidden="true">
        <circle cx="20" cy="20" r="17" />
        {running && (
          <circle
            class="left"
            cx="20"
            cy="20"
            r="17"
            pathLength={1}
            stroke-dashoffset={Math.max(0, 1 - ringMs / (closes - opens))}
          />
        )}
      </svg>
      <span>{running ? seconds : "VS"}</span>
    </div>
  );
}

/** What the table is waiting for, when that is not a move. */
export function waitingFor(state: MatchState): string {
  if (state.phase === Phase.READYING) return "Shuffling…";
  return state.phase === Phase.PAUSED ? "The server is catching up. The clock has stopped." : "";
}
