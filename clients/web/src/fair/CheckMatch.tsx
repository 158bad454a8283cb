import type { Match } from "@v1/match_pb";
import { useState } from "preact/hooks";
import { useLoad } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Button, Dialog, Loaded } from "../ui/parts";
import { checkMatch, type Finding } from "./check";
import { headAtEnd } from "./kept";
import { fetchLog } from "./log";
import { saveMatch } from "./save";
import { accept, checkSeal } from "./seal";
import { SEAL_WORDS } from "./sealWords";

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
  const checked = useLoad(async () => {
    const [log, seal] = await Promise.all([
      fetchLog(match.id),
      checkSeal(match.id, headAtEnd(match)),
    ]);
    return { log, seal, deal: checkMatch(match, log) };
  });
  return (
    <div class="stack" role="status">
      <Loaded from={checked}>
        {({ log, seal, deal }) => {
          const words = seal.states.map((state) => SEAL_WORDS[state]);
          const alarms = words.flatMap(({ headline }) => headline ?? []);
          const failed = deal.some(({ verdict }) => verdict === "failed");
          const headlines = new Set(failed || !alarms.length ? [summary(deal), ...alarms] : alarms);
          const carryOn = () => {
            accept(seal);
            checked.reload();
          };
          return (
            <>
              <p>
                <strong>{[...headlines].join(" ")}</strong>
              </p>
              <List name="seal" findings={words} />
              {seal.receipt !== undefined && (
                <Button kind="small" onClick={() => saveMatch(match.id, log, seal)}>
                  {seal.receipt ? "Save the receipt and log" : "Save the log"}
                </Button>
              )}
              {seal.states.includes("unchecked") && (
                <Button kind="small" onClick={checked.reload}>
                  Try again
                </Button>
              )}
              {seal.offer && (
                <Button kind="small" onClick={carryOn}>
                  Accept this change
                </Button>
              )}
              <List name="deal" findings={deal} />
              <p class="muted">
                Match <code>{match.id}</code>
              </p>
            </>
          );
        }}
      </Loaded>
    </div>
  );
}

function List({ name, findings }: { name: string; findings: Finding[] }) {
  return (
    <ul class={`findings ${name}`}>
      {findings.map(({ verdict, sentence, evidence }) => (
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
  );
}
