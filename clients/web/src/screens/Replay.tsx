import type { Match } from "@v1/match_pb";
import { useState } from "preact/hooks";
import { history } from "../api/clients";
import { CheckMatch } from "../fair/CheckMatch";
import { fetchLog, type Log } from "../fair/log";
import { ShareReplay } from "../sharing/ShareReplay";
import { Stepper } from "../table/Stepper";
import { cardsShown } from "../table/shown";
import { useLoad } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Link, Loaded, Title } from "../ui/parts";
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
        {match && (
          <div class="replay-actions">
            <CheckMatch match={match} />
            <ShareReplay matchId={matchId} />
          </div>
        )}
      </div>
      <Loaded from={loading}>{() => match && log && <Viewer match={match} log={log} />}</Loaded>
    </div>
  );
}

function Viewer({ match, log }: { match: Match; log: Log }) {
  const ending = match.state?.ending;
  const [step, setStep] = useState(1);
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
      <Stepper match={match} events={log.events} step={step} onStep={setStep} />
    </>
  );
}
