// The screen behind a shared link. It needs no log-in, and makes none.

import { type Match, Outcome } from "@v1/match_pb";
import { useState } from "preact/hooks";
import { anonymousHistory } from "../api/clients";
import { asOnlooker, sideName } from "../table/onlooker";
import { Stepper } from "../table/Stepper";
import { cardsShown } from "../table/shown";
import { useLoad } from "../ui/hooks";
import { Link, Loaded, Title } from "../ui/parts";
import { dateTime, formatName } from "../ui/words";

const GONE = "This replay isn’t shared any more, or the link isn’t whole.";

export function SharedReplay({ code }: { code: string }) {
  const loading = useLoad(() => anonymousHistory.getSharedReplay({ code }));
  const [step, setStep] = useState(1);
  const match = loading.value?.match && asOnlooker(loading.value.match);
  const isCardz = match?.state?.view.case === "clashCardz" && !!cardsShown(match).length;
  const { failure } = loading;
  const isGone = failure && ["NO_SUCH_MATCH", "INVALID_REQUEST"].includes(failure.reason);
  return (
    <main class={isCardz ? "cardz-replay" : "stack column shared-replay"}>
      <div class="heading">
        <Title>Replay</Title>
        <Link to="/" class="button primary">
          Play yourself
        </Link>
      </div>
      <Loaded from={isGone ? { ...loading, failure: { ...failure, sentence: GONE } } : loading}>
        {() =>
          match && (
            <>
              <div class="summary">
                <p>
                  <strong>{howItEnded(match)}</strong>
                </p>
                <p class="muted">
                  {formatName(match.format)} · {dateTime(match.startedAtMs)}
                </p>
              </div>
              <Stepper match={match} events={[]} step={step} onStep={setStep} />
            </>
          )
        }
      </Loaded>
    </main>
  );
}

function howItEnded(match: Match): string {
  const seats = match.state?.ending?.seats ?? [];
  const winner = seats.findIndex(({ outcome }) => outcome === Outcome.WIN);
  if (winner < 0) return seats[0]?.outcome === Outcome.DRAW ? "A draw." : "No result.";
  const others = seats.filter((_, seat) => seat % 2 !== winner % 2);
  const how = others.every(({ forfeited }) => forfeited) ? " by forfeit" : "";
  return `${sideName(match, winner)} won${how}.`;
}
