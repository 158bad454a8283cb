import type { CardClashView } from "@v1/card_clash_pb";
import { Mode } from "@v1/common_pb";
import { type Match, type MatchState, Phase } from "@v1/match_pb";
import { useEffect, useRef } from "preact/hooks";
import { cardName, PlayingCard } from "../art/PlayingCard";
import { Countdown, Frame, SeatStatus, waitingFor } from "../table/Frame";
import { FLIP_MS } from "../table/pieces";
import { useDelayed, useKeys, useReached } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { sound } from "../ui/sound";
import { PlayedCard, Scores, stakesOf, Track, Verdict, Waiting } from "./Board";
import { SLOTS } from "./deal";
import { clashName, scoreAfter, story, verdictOf } from "./story";
import { usePick } from "./usePick";

type Pick = ReturnType<typeof usePick>;

// Most answers come sooner than anyone could read that one is awaited.
const SLOW_ANSWER_MS = 400;
const LOCK_LABELS = { held: "LOCKS IN NEXT", sending: "SENDING…", confirmed: "LOCKED IN" };

export function ClashTable({ match, state }: { match: Match; state: MatchState }) {
  const view = state.view.case === "cardClash" ? state.view.value : undefined;
  const clashes = view?.clashes ?? [];
  const last = clashes.at(-1);
  const { seat } = match;
  const open = useReached(Number(state.opensAtMs)) && state.phase === Phase.PLAYING;
  const pick = usePick(match, view, open);
  const { slot, serversSlot, stage, boost } = pick.current();
  const locked = stage === "confirmed";
  const isUnanswered = stage === "sending" || slot !== serversSlot;
  const isSlow = useDelayed(isUnanswered, SLOW_ANSWER_MS) && isUnanswered;
  const revealed = !open && state.phase !== Phase.PAUSED ? last : undefined;
  const counted = clashes.slice(0, useDelayed(clashes.length, FLIP_MS));
  const stakes = stakesOf(view);
  const turn = revealed?.number ?? Math.max(1, state.turn);

  useEffect(() => {
    if (revealed) sound(verdictOf(revealed, seat), FLIP_MS / 1000);
  }, [revealed?.number]);

  function prompt(): string {
    if (locked) return "Waiting for your opponent";
    if (isSlow)
      return `Sending… Until it arrives, the clock plays ${clocksCard(view, serversSlot)}.`;
    if (slot === undefined) return "Pick a card";
    return boost ? "Lock in to Boost. The clock never boosts." : "Lock it in";
  }

  const score = `Score ${scoreAfter(clashes, seat)} to ${scoreAfter(clashes, 1 - seat)}.`;
  const hand = match.format?.mode === Mode.BLIND ? [] : (view?.hand ?? []);
  const handText = hand.map((code, slot) => (code ? `${slot + 1}: ${cardName(code)}.` : ""));

  return (
    <Frame match={match} heading={clashName(turn)}>
      <Scores match={match} view={view} counted={counted} />
      <Track clashes={counted} seat={seat} turn={turn} />
      <div class={`arena ${revealed?.upset ? "upset" : ""}`}>
        {revealed ? (
          <PlayedCard key={`own${revealed.number}`} clash={revealed} seat={seat} own />
        ) : (
          <Waiting own label="Your card" locked={locked} boost={locked && boost} />
        )}
        <Countdown state={state} />
        {revealed ? (
          <PlayedCard key={`foe${revealed.number}`} clash={revealed} seat={1 - seat} own={false} />
        ) : (
          <Waiting label="Their card" locked={open && !!state.seats[1 - seat]?.acted} />
        )}
        <SeatStatus match={match} seat={seat} acted="locked in" />
        <span />
        <SeatStatus match={match} seat={1 - seat} acted="locked in" />
      </div>
      {revealed ? (
        <Verdict key={revealed.number} clash={revealed} seat={seat} />
      ) : (
        <p class="call">
          {stakes && <span class="stakes">{stakes}</span>}
          <span class={`prompt ${!locked && (isSlow || boost) ? "long" : ""}`}>
            {waitingFor(state) || prompt()}
          </span>
        </p>
      )}
      <Controls
        view={view}
        pick={pick}
        playing={state.phase === Phase.PLAYING}
        ended={!!state.ending}
        drawnAt={clashes.length}
        played={last?.slots[seat]}
      />
      <p class="unseen" role="status">
        {waitingFor(state) ||
          [
            last && `${story(last, seat)} ${score}`,
            !state.ending && `${clashName(state.turn)}.`,
            stakes,
            ...handText,
          ]
            .filter(Boolean)
            .join(" ")}
      </p>
    </Frame>
  );
}

function clocksCard(view: CardClashView | undefined, slot: number | undefined): string {
  const isBlind = view?.hand.includes("?");
  if (slot === undefined) return isBlind ? "any card" : "your weakest card";
  return isBlind ? `card ${slot + 1}` : `your ${cardName(view?.hand[slot] ?? "?")}`;
}

function Controls(props: {
  view?: CardClashView;
  pick: Pick;
  playing: boolean;
  ended: boolean;
  drawnAt: number;
  played?: number;
}) {
  const { view, pick } = props;
  const { slot: chosen, serversSlot, stage, isFinal, boost, canBoost } = pick.current();
  const hand = useRef<HTMLFieldSetElement>(null);
  const buttons = () => [...(hand.current?.querySelectorAll("button") ?? [])];

  useKeys((event) => {
    const from = pick.current().slot;
    const slot = slotFor(
      event,
      from,
      SLOTS.filter((s) => view?.hand[s]),
    );
    if (slot !== undefined) {
      pick.highlight(slot);
      buttons()[slot]?.focus();
    } else if (event.key.toLowerCase() === "b") {
      if (!event.repeat) pick.toggleBoost();
    } else if (event.key === "Enter") pick.lockIn();
    else return false;
    return true;
  });

  return (
    <div class={`controls ${props.ended ? "over" : ""}`}>
      <fieldset
        class={`hand ${stage === "confirmed" ? "locked" : ""}`}
        ref={hand}
        aria-label="Your hand"
      >
        {SLOTS.map((slot) => {
          const code = view ? (view.hand[slot] ?? "") : "?";
          const name = `${slot + 1}: ${code ? cardName(code) : "Empty"}`;
          return (
            <button
              key={slot}
              type="button"
              class={slot === chosen ? "chosen" : code ? "" : "vacant"}
              aria-pressed={slot === serversSlot}
              aria-busy={slot === chosen && slot !== serversSlot}
              aria-disabled={!view || !code || isFinal}
              onClick={() => (slot === pick.current().slot ? pick.lockIn() : pick.highlight(slot))}
            >
              {code && (
                <span
                  class={slot === props.played ? "drawn" : ""}
                  key={slot === props.played ? props.drawnAt : 0}
                >
                  <PlayingCard code={code} />
                </span>
              )}
              {slot === chosen && boost && (
                <span class="badge boost" aria-hidden="true">
                  <Icon name="bolt" />
                  {stage === "confirmed" ? "+3" : "+3 if locked"}
                </span>
              )}
              <span aria-hidden="true">
                <kbd>{slot + 1}</kbd>
              </span>
              <span class="unseen">{name}</span>
            </button>
          );
        })}
      </fieldset>
      <div class="moves">
        <button
          type="button"
          class="button boost"
          aria-pressed={boost}
          aria-disabled={!canBoost}
          aria-keyshortcuts="B"
          onClick={pick.toggleBoost}
        >
          <Icon name="bolt" />
          BOOST
          <span aria-hidden="true" class="key">
            <kbd>B</kbd>
          </span>
        </button>
        <button
          type="button"
          class="button primary"
          aria-disabled={!props.playing || !!stage || chosen === undefined}
          aria-keyshortcuts="Enter"
          onClick={pick.lockIn}
        >
          {stage === "confirmed" && <Icon name="lock" />}
          {stage ? LOCK_LABELS[stage] : "LOCK IN CARD"}
          <span aria-hidden="true" class="key">
            <kbd>Enter</kbd>
          </span>
        </button>
      </div>
    </div>
  );
}

function slotFor(event: KeyboardEvent, from: number | undefined, filled: number[]) {
  // The key's place counts too, since some layouts need Shift for digits.
  const digit = /^[1-4]$/.exec(event.key)?.[0] ?? /^Digit([1-4])$/.exec(event.code)?.[1];
  if (digit) return Number(digit) - 1;
  if (event.key === "ArrowRight") return filled.find((slot) => slot > (from ?? -1)) ?? filled[0];
  if (event.key !== "ArrowLeft") return undefined;
  return filled.findLast((slot) => slot < (from ?? SLOTS.length)) ?? filled.at(-1);
}
