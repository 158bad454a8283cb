import type { Match } from "@v1/match_pb";
import { useState } from "preact/hooks";
import { history } from "../api/clients";
import { Board } from "../cardz/Board";
import { ClashReplay } from "../clash/ClashReplay";
import { CheckMatch } from "../fair/CheckMatch";
import { cardsShown } from "../fair/kept";
import { fetchLog, type Log } from "../fair/log";
import { useKeys, useLoad } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Button, Link, Loaded, Title } from "../ui/parts";
import { dateTime, feeName, formatName, OUTCOME_NAMES, whyItEnded } from "../ui/words";

export function Replay({ matchId }: { matchId: string }) {
  const loading = useLoad(() => Promise.all([history.getMatch({ matchId }), fetchLog(matchId)]));
  const [{ match } = { match: undefined }, log] = loading.value ?? [];
  const isCardz = match?.state?.view.case === "clashCardz" && !!cardsShown(match).length;
  return (
    <div class={isCardz ? "cardz-replay" : "stack column"}>
      <div class="heading">
        {isCardz && (
          <Link to="/history" class="button small quiet square">
            <Icon name="back" />
            <span class="unseen">History</span>
          </Link>
        )}
        <Title>Replay</Title>
        {match && <CheckMatch match={match} />}
      </div>
      <Loaded from={loading}>{() => match && log && <Viewer match={match} log={log} />}</Loaded>
    </div>
  );
}

function Viewer({ match, log }: { match: Match; log: Log }) {
  const { view, ending } = match.state ?? {};
  const steps = cardsShown(match).length;
  const [step, setStep] = useState(1);
  const move = (by: number) => setStep((from) => Math.min(steps, Math.max(1, from + by)));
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
          onInput={(event) => setStep(event.currentTarget.valueAsNumber)}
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
      <div class="summary">
        {ending && (
          <p>
            <strong>{OUTCOME_NAMES[ending.seats[match.seat]?.outcome ?? 0]}.</strong>{" "}
            {whyItEnded(ending, match.seat, match.format?.game)}
          </p>
        )}
        <p class="muted">
          {formatName(match.format)} · {feeName(match.format)} · {dateTime(match.startedAtMs)}
        </p>
      </div>
      {!steps && <p class="empty">This match ended before any card was turned over.</p>}
      {!!steps && view?.case === "cardClash" && (
        <div class="replay stack clash">
          {scrubber}
          <ClashReplay match={match} view={view.value} log={log} step={step} />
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
