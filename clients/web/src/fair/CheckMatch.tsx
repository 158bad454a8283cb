import type { Match } from "@v1/match_pb";
import { useState } from "preact/hooks";
import { useLoad } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Button, Dialog, Loaded } from "../ui/parts";
import { checkMatch, type Finding } from "./check";
import { fetchLog } from "./log";

const MARKS = { passed: "check", failed: "cross", unknown: "question" } as const;

function summary(findings: Finding[]): string {
  const any = (verdict: string) => findings.some((finding) => finding.verdict === verdict);
  if (any("failed")) return "This match fails the check. Report it, with its id.";
  return any("unknown")
    ? "Nothing is wrong, but not all of it could be checked."
    : "The deal was fair.";
}

export function CheckMatch({ match }: { match: Match }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button onClick={() => setOpen(true)}>
        <Icon name="shield" />
        Check this match
      </Button>
      {open && (
        <Dialog title="Check this match" onClose={() => setOpen(false)}>
          <Findings match={match} />
          <Button onClick={() => setOpen(false)}>Close</Button>
        </Dialog>
      )}
    </>
  );
}

function Findings({ match }: { match: Match }) {
  const findings = useLoad(async () => checkMatch(match, await fetchLog(match.id)));
  return (
    <div class="stack" role="status">
      <Loaded from={findings}>
        {(all) => (
          <>
            <p>
              <strong>{summary(all)}</strong>
            </p>
            <ul class="findings">
              {all.map(({ verdict, sentence, evidence }) => (
                <li key={sentence} class={verdict}>
                  <span role="img" aria-label={verdict}>
                    <Icon name={MARKS[verdict]} />
                  </span>
                  <p>
                    {sentence}
                    {evidence && <code aria-hidden="true">{evidence}</code>}
                  </p>
                </li>
              ))}
            </ul>
            <p class="muted">
              Match <code>{match.id}</code>
            </p>
          </>
        )}
      </Loaded>
    </div>
  );
}
