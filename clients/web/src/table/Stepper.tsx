// A finished match of either game on its table, one clash or turn at a time.

import type { Match } from "@v1/match_pb";
import { Board } from "../cardz/Board";
import { ClashReplay } from "../clash/ClashReplay";
import type { Log } from "../fair/log";
import { useKeys } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Button } from "../ui/parts";
import { cardsShown } from "./shown";

export function Stepper(props: {
  match: Match;
  events: Log["events"];
  step: number;
  onStep(step: number): void;
}) {
  const { match, events, step, onStep } = props;
  const view = match.state?.view;
  const steps = cardsShown(match).length;
  const move = (by: number) => onStep(Math.min(steps, Math.max(1, step + by)));
  const noun = view?.case === "cardClash" ? "Clash" : "Turn";

  useKeys(({ key, target }) => {
    if (target instanceof HTMLInputElement || !["ArrowLeft", "ArrowRight"].includes(key))
      return false;
    move(key === "ArrowLeft" ? -1 : 1);
    return true;
  });

  const scrubber = (
    <div class="panel scrubber">
      <Button
        kind="square"
        label={`Previous ${noun.toLowerCase()}`}
        disabled={step === 1}
        onClick={() => move(-1)}
      >
        <Icon name="back" />
      </Button>
      <label>
        {noun} {step} of {steps}
        <input
          type="range"
          min={1}
          max={steps}
          value={step}
          onInput={(event) => onStep(event.currentTarget.valueAsNumber)}
        />
      </label>
      <Button
        kind="square"
        label={`Next ${noun.toLowerCase()}`}
        disabled={step === steps}
        onClick={() => move(1)}
      >
        <Icon name="next" />
      </Button>
    </div>
  );

  return (
    <>
      {!steps && <p class="empty">This match ended before any card was turned over.</p>}
      {!!steps && view?.case === "cardClash" && (
        <div class="replay stack clash">
          {scrubber}
          <ClashReplay match={match} view={view.value} events={events} step={step} />
        </div>
      )}
      {!!steps && view?.case === "clashCardz" && (
        <Board match={match} view={view.value} turns={view.value.turns.slice(0, step)}>
          {scrubber}
        </Board>
      )}
    </>
  );
}
