import type { Match } from "@v1/match_pb";
import { useState } from "preact/hooks";
import { history } from "../api/clients";
import { Account, Board } from "../cardz/Board";
import { ClashReplay } from "../clash/ClashReplay";
import { CheckMatch } from "../fair/CheckMatch";
import { cardsShown } from "../fair/kept";
import { fetchLog, type Log } from "../fair/log";
import { useKeys, useLoad } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Button, Loaded, Title } from "../ui/parts";
import { dateTime, feeName, formatName, OUTCOME_NAMES, whyItEnded } from "../ui/words";

export function Replay({ matchId }: { matchId: string }) {
  const loading = useLoad(() => Promise.all([history.getMatch({ matchId }), fetchLog(matchId)]));
  const loaded = loading.value?.[0].match;
  return (
    <div class="stack column">
      <div class="heading">
        <Title>Replay</Title>
        {loaded && <CheckMatch match={loaded} />}
      </div>
      <Loaded from={loading}>
        {([{ match }, log]) => match && <Viewer match={match} log={log} />}
      </Loaded>
    </div>
  );
}

function Viewer({ match, log }: { match: Match; log: Log }) {
  const { view, ending } = match.state ?? {};
  const steps = cardsShown(match).length;
  const [step, setStep] = useState(1);
  const move = (by: number) => setStep((from) => Math.min(steps, Math.max(1, from + by)));
  const noun = view?.case === "cardClash" ? "Clash" : "Turn";
  const turns = view?.case === "clashCardz" ? view.value.turns.slice(0, step) : [];

  useKeys(({ key, target }) => {
    if (target instanceof HTMLInputElement || !["ArrowLeft", "ArrowRight"].includes(key))
      return false;
    move(key === "ArrowLeft" ? -1 : 1);
    return true;
  });

  return (
    <>
      <div>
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
      {steps ? (
        <div class={`replay stack ${view?.case === "cardClash" ? "clash" : "cardz"}`}>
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
          {view?.case === "cardClash" && (
            <ClashReplay match={match} view={view.value} log={log} step={step} />
          )}
          {view?.case === "clashCardz" && (
            <>
              <Board
                match={match}
                view={view.value}
                turns={turns}
                middle={
                  <div class="countdown">
                    <span>VS</span>
                  </div>
                }
              />
              <Account match={match} view={view.value} turns={turns} />
            </>
          )}
        </div>
      ) : (
        <p class="empty">This match ended before any card was turned over.</p>
      )}
    </>
  );
}
