import { useLoad } from "../../ui/hooks";
import { Button, Loaded, Title } from "../../ui/parts";
import { plural } from "../../ui/words";
import { Act } from "../actions/Act";
import { Void } from "../actions/match";
import { admin, changes } from "../api";
import { MatchLink } from "../parts/facts";
import { utc } from "../words";

const OLDER_THAN_S = 60;

const KINDS: Record<string, [string, string]> = {
  set_aside: ["Event set aside", "Nothing was moved. Mend the cause, then try the events again."],
  not_started: ["Not started", "Check that the match workers and the wallet are ready."],
  not_closed: ["Not closed", "Look for the same match among the events set aside."],
  unreadable: ["Unreadable log", "Its players can start nothing else until it is voided."],
};

export function Stuck() {
  const loading = useLoad(() => admin.listStuck({ olderThanS: OLDER_THAN_S }), changes.value);
  return (
    <div class="stack column">
      <div class="heading wrapped">
        <Title>Stuck work</Title>
        <div class="actions">
          <Button kind="small quiet" onClick={loading.reload}>
            Refresh
          </Button>
          {loading.value?.stuck.some(({ kind }) => kind === "set_aside") && <Redrive />}
        </div>
      </div>
      <Loaded from={loading}>
        {({ stuck }) =>
          stuck.length ? (
            <ol class="rows">
              {stuck.map(({ service, kind, matchId, detail, sinceMs }, index) => {
                const [title, advice] = KINDS[kind] ?? [kind, ""];
                return (
                  <li key={index}>
                    <span class="grow">
                      <strong>{title}</strong>
                      <span class="tag">{service}</span> {matchId && <MatchLink id={matchId} />}
                      <small>{detail}</small>
                      <small>
                        Since {utc(sinceMs)}. {advice}
                      </small>
                    </span>
                    {kind === "unreadable" && <Void matchId={matchId} />}
                  </li>
                );
              })}
            </ol>
          ) : (
            <p class="empty">Nothing is stuck.</p>
          )
        }
      </Loaded>
    </div>
  );
}

function Redrive() {
  return (
    <Act
      needs="redrive"
      label="Try the events again"
      run={async ({ reason }) =>
        `Handled ${plural((await admin.redrive({ reason })).redriven, "event")}.`
      }
    >
      <p>Each service tries every event that it has set aside. Nothing can be paid twice.</p>
    </Act>
  );
}
