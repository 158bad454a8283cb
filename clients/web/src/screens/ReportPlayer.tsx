import type { Player } from "@v1/common_pb";
import type { Match } from "@v1/match_pb";
import { ReportCause } from "@v1/reports_pb";
import { useLayoutEffect, useState } from "preact/hooks";
import { history } from "../api/clients";
import { CAUSES } from "../ui/causes";
import { useAction } from "../ui/hooks";
import { Button, Choice, Dialog, Form, Name, Problem } from "../ui/parts";

const MAX_NOTE = 300;

export function ReportPlayer({ match }: { match: Match }) {
  const [isOpen, setOpen] = useState(false);
  const others = match.players.filter((player, seat) => player.id && seat !== match.seat);
  if (!others.length) return null;
  return (
    <>
      <Button kind="quiet" onClick={() => setOpen(true)}>
        Report a player
      </Button>
      {isOpen && <Reporting matchId={match.id} others={others} close={() => setOpen(false)} />}
    </>
  );
}

function Reporting(props: { matchId: string; others: Player[]; close(): void }) {
  const { matchId, others, close } = props;
  const action = useAction();
  const [playerId, setPlayerId] = useState(others.length > 1 ? "" : (others[0]?.id ?? ""));
  const [cause, setCause] = useState(ReportCause.UNSPECIFIED);
  const [mistake, setMistake] = useState<string>();
  const [done, setDone] = useState<string>();
  useLayoutEffect(() => setMistake(undefined), [playerId, cause]);

  function whatIsMissing(note: string) {
    if (!playerId) return "Choose a player.";
    if (!cause) return "Choose what went wrong.";
    return cause === ReportCause.OTHER && !note ? "Say what happened in the note." : undefined;
  }

  function send(field: (name: string) => string) {
    const note = field("note").trim();
    const missing = whatIsMissing(note);
    setMistake(missing);
    if (missing) return;
    action.run(async () => {
      const { isRepeat } = await history.reportPlayer({ matchId, playerId, cause, note });
      setDone(
        isRepeat
          ? "Staff already have your report of this player for this match."
          : "Thank you. Staff have your report.",
      );
    });
  }

  const isGone = action.failure?.reason === "NO_SUCH_PLAYER";
  const sentence = mistake ?? (isGone && "That account has been deleted.");
  return (
    <Dialog title="Report a player" onClose={close}>
      {done ? (
        <>
          <p role="status">{done}</p>
          <Button onClick={close}>Close</Button>
        </>
      ) : (
        <Form onSubmit={send}>
          <Choice
            legend="Who?"
            class="described"
            options={others.map((player) => [player.id, <Name key={player.id} player={player} />])}
            value={playerId}
            onChange={setPlayerId}
          />
          <Choice
            legend="What went wrong?"
            class="described"
            options={CAUSES}
            value={cause}
            onChange={setCause}
          />
          <label>
            Note
            <input name="note" maxLength={MAX_NOTE} autocomplete="off" dir="auto" />
          </label>
          <small>Only staff see this. The other player isn’t told.</small>
          <Problem failure={sentence ? { sentence } : action.failure} />
          <div class="buttons">
            <Button onClick={close}>Cancel</Button>
            <Button kind="primary" disabled={action.busy}>
              Send report
            </Button>
          </div>
        </Form>
      )}
    </Dialog>
  );
}
