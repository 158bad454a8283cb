// Clash Cardz's table after some of its turns: the live table and the replay both show this.

import { type ActiveCard, type ClashCardzView, StepKind, type Turn } from "@v1/clash_cardz_pb";
import type { Match } from "@v1/match_pb";
import type { ComponentChildren } from "preact";
import { PlayingCard } from "../art/PlayingCard";
import { FLIP_MS, Flipping, Side } from "../table/Frame";
import { useDelayed } from "../ui/hooks";
import { number, plural, signed } from "../ui/words";
import { accountOf, cardOf, effectName, isCoin, whoIs } from "./account";
import { Card, ElementMark } from "./Card";

const HP_PER_SEAT = 2000;

interface Moment {
  match: Match;
  view: ClashCardzView;
  /** The turns played so far. */
  turns: Turn[];
}

export function Board(
  props: Moment & { middle: ComponentChildren; status?(seat: number): ComponentChildren },
) {
  const { match, turns } = props;
  const side = match.seat % 2;
  const ownLane = Math.floor(match.seat / 2);
  const lanes = match.players.length > 2 ? [ownLane, 1 - ownLane] : [0];
  const counted = turns.slice(0, useDelayed(turns.length, FLIP_MS));
  return (
    <>
      <div class="scoreboard">
        {[side, 1 - side].map((of) => (
          <Side key={of} match={match} own={of === side}>
            <Health turns={counted} side={of} full={(HP_PER_SEAT * match.players.length) / 2} />
          </Side>
        ))}
      </div>
      <div class={`lanes ${lanes.length > 1 ? "two" : ""}`}>
        {lanes.map((lane) => (
          <div class="lane" key={lane}>
            <Seat {...props} seat={2 * lane + side} />
            <div class="middle">{lane === ownLane && props.middle}</div>
            <Seat {...props} seat={2 * lane + 1 - side} />
          </div>
        ))}
      </div>
    </>
  );
}

function Health({ turns, side, full }: { turns: Turn[]; side: number; full: number }) {
  const hp = turns.at(-1)?.hp[side] ?? full;
  const change = hp - (turns.at(-2)?.hp[side] ?? full);
  return (
    <div class="health">
      <p class="tally">
        <span class="score">
          {number(hp)}
          <small> hp</small>
        </span>
        {!!change && (
          <span key={turns.length} class={`change ${change > 0 ? "gain" : "loss"}`}>
            {signed(change)}
          </span>
        )}
      </p>
      <div class="bar">
        <div style={{ width: `${Math.min(100, Math.max(0, (100 * hp) / full))}%` }} />
      </div>
    </div>
  );
}

function Seat({
  match,
  view,
  turns,
  seat,
  status,
}: Moment & { seat: number; status?(seat: number): ComponentChildren }) {
  const turn = turns.at(-1);
  const card = cardOf(view, turn?.flipped[seat]);
  const winner = turn?.lanes[Math.floor(seat / 2)]?.winner;
  const verdict = winner === undefined ? "tied" : winner === seat ? "won" : "lost";
  const active = turn?.table.filter(({ copy }) => copy?.seat === seat) ?? [];
  const coins = turn?.steps.filter((step) => isCoin(step) && step.seat === seat) ?? [];
  const toDraw = cardsToDraw(view, turns, seat);
  const team = seat % 2 === match.seat % 2 ? "own" : "foe";
  return (
    <section class="seat" aria-label={`${whoIs(match, seat)}: cards`}>
      {match.players.length > 2 && <p class="seat-name">{whoIs(match, seat)}</p>}
      <div class={`spot ${team} ${card ? verdict : ""}`} key={turn?.number}>
        {card ? (
          <div class="fighter" title={card.rulesText}>
            <Flipping back={<PlayingCard code="?" />}>
              <Card card={card} brief />
            </Flipping>
          </div>
        ) : (
          <PlayingCard code="?" />
        )}
        {card && verdict !== "lost" && (
          <span class="badge outcome">{verdict === "won" ? "Wins" : "Tie"}</span>
        )}
        <div class="tosses">
          {coins.map(({ kind, effect }, i) => (
            <span key={`${effect}${i}`} class="toss">
              {kind === StepKind.HEADS ? "Heads" : "Tails"}
            </span>
          ))}
        </div>
      </div>
      <p class="piles">
        {toDraw} to draw · {view.deck.length - toDraw - active.length} discarded
      </p>
      {status?.(seat)}
      <ul class="actives" aria-label="Active cards">
        {active.map((one) => (
          <Active key={one.copy?.turn} view={view} active={one} />
        ))}
      </ul>
    </section>
  );
}

function cardsToDraw(view: ClashCardzView, turns: Turn[], seat: number): number {
  const steps = turns.flatMap((turn) => turn.steps).filter((step) => step.seat === seat);
  const count = (kind: StepKind) => steps.filter((step) => step.kind === kind).length;
  const flipped = turns.filter((turn) => turn.flipped.length).length;
  return view.deck.length - flipped - count(StepKind.MILLED) + count(StepKind.REVIVED);
}

function Active({ view, active }: { view: ClashCardzView; active: ActiveCard }) {
  const card = cardOf(view, active.copy?.cardId);
  const lasts = active.turnsLeft ? `${plural(active.turnsLeft, "turn")} left` : "until used";
  return (
    <li title={card?.rulesText}>
      <ElementMark element={card?.element} />
      <span>
        <strong>{card?.name}</strong>
        {active.running
          ? `${effectName(card?.effect?.kind)} · ${lasts}`
          : "Stays until a flip is won"}
        {!!active.carriedPercent && ` · +${active.carriedPercent}%`}
      </span>
    </li>
  );
}

/** The last turn, and under it the earlier ones. */
export function Account({ match, view, turns }: Moment) {
  const lines = (turn: Turn) => (
    <>
      <h3>Turn {turn.number}</h3>
      <ol>
        {accountOf(match, view, turn).map((line, i) => (
          <li key={`${i}${line}`}>{line}</li>
        ))}
      </ol>
    </>
  );
  const last = turns.at(-1);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so a keyboard must reach it
    <section class="account" aria-label="Account of each turn" tabIndex={0}>
      <div role="status">
        {last ? lines(last) : <p>Green beats Blue, Blue beats Red, and Red beats Green.</p>}
      </div>
      {turns
        .slice(0, -1)
        .reverse()
        .map((turn) => (
          <div key={turn.number}>{lines(turn)}</div>
        ))}
    </section>
  );
}
