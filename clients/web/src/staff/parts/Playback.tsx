// A finished match on the players' own table, a turn at a time, beside its events.

import { fromBinary } from "@bufbuild/protobuf";
import { EventSchema } from "@log/log_pb";
import type { MatchMoment, MatchReview } from "@v1/console_pb";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Stepper } from "../../table/Stepper";
import { cardsShown } from "../../table/shown";
import { Choice, Name } from "../../ui/parts";
import { number } from "../../ui/words";
import { seconds } from "../words";
import { Section } from "./facts";

export function Playback({ review }: { review: MatchReview }) {
  const [seat, setSeat] = useState(0);
  const [step, setStep] = useState(1);
  const events = useMemo(
    () => review.moments.map(({ event }) => fromBinary(EventSchema, event).kind),
    [review],
  );
  const match = review.seats[seat];
  const steps = match ? cardsShown(match).length : 0;
  return (
    <div class="playback">
      <Section title="Table">
        {match && !!steps && (
          <Choice
            legend="Seen from"
            class="unlabelled"
            value={seat}
            onChange={setSeat}
            options={match.players.map((player, at) => [
              at,
              <>
                {at}: <Name player={player} />
              </>,
            ])}
          />
        )}
        {match ? (
          <Stepper match={match} events={events} step={step} onStep={setStep} />
        ) : (
          <p class="empty">The log is damaged, so the play can’t be shown.</p>
        )}
      </Section>
      <Section title="Events">
        <Events moments={review.moments} steps={steps} step={step} onStep={setStep} />
        {!!review.momentsLeftOut && (
          <p class="muted">
            {number(review.momentsLeftOut)} more events about connections are left out.
          </p>
        )}
      </Section>
    </div>
  );
}

function Events(props: {
  moments: MatchMoment[];
  steps: number;
  step: number;
  onStep(step: number): void;
}) {
  const list = useRef<HTMLOListElement>(null);
  const isClicked = useRef(false);
  useLayoutEffect(() => {
    const first = list.current?.querySelector<HTMLElement>("[aria-current=true]");
    // Only the list moves, and never from under the pointer.
    if (first && !isClicked.current) list.current?.scrollTo(0, first.offsetTop);
    isClicked.current = false;
  }, [props.step]);
  return (
    <ol class="events" ref={list}>
      {props.moments.map(({ seq, atMs, turn, text, details }) => {
        const step = Math.max(1, Math.min(turn, props.steps));
        function show() {
          isClicked.current = step !== props.step;
          props.onStep(step);
        }
        return (
          <li key={seq} aria-current={step === props.step}>
            <button type="button" onClick={show}>
              {seconds(atMs)}
              <small>#{seq}</small>
            </button>
            <p>
              {text}
              {!!details.length && <small class="lines">{details.join("\n")}</small>}
            </p>
          </li>
        );
      })}
    </ol>
  );
}
