import type { GetBalanceResponse } from "@v1/wallet_pb";
import { useState } from "preact/hooks";
import { wallet } from "../api/clients";
import { refreshPurse } from "../state/player";
import { howLong } from "../state/stops";
import { useAction } from "../ui/hooks";
import { Button, Dialog, Form, Problem } from "../ui/parts";

const FOR_GOOD = 0;
const LENGTHS = new Map([
  [1, "for a day"],
  [7, "for a week"],
  [30, "for 30 days"],
  [182, "for six months"],
  [365, "for a year"],
  [FOR_GOOD, "for good"],
]);
const WORD = "stop";

export function Break({ held }: { held: GetBalanceResponse }) {
  const [days, setDays] = useState<number>();
  const { selfExclusion, onHold } = held;
  return (
    <section class="panel stack" aria-labelledby="break">
      <div>
        <h2 id="break">Take a break</h2>
        <p role="status">
          {selfExclusion && `You have shut off paid play ${howLong(selfExclusion)}. `}
          {onHold && "Staff have put your paid play and withdrawals on hold."}
        </p>
        <p class="muted">
          {selfExclusion
            ? "Nobody can shorten your break."
            : "Shut off every match that has a fee. Nobody can shorten a break."}{" "}
          Practice and free friendlies stay open.
        </p>
      </div>
      {!selfExclusion?.forGood && (
        <Form class="inline" onSubmit={(field) => setDays(Number(field("days")))}>
          <select name="days" aria-label="How long to shut off paid play">
            {[...LENGTHS].map(([value, name]) => (
              <option key={value} value={value}>
                {name.replace("for", "For")}
              </option>
            ))}
          </select>
          <Button>{selfExclusion ? "Lengthen it…" : "Take a break…"}</Button>
        </Form>
      )}
      {days !== undefined && <Confirmation days={days} onClose={() => setDays(undefined)} />}
    </section>
  );
}

/** It takes a typed word, so that no run of stray taps can do what cannot be undone. */
function Confirmation({ days, onClose }: { days: number; onClose(): void }) {
  const action = useAction();
  const [isSure, setIsSure] = useState(false);

  async function exclude() {
    await wallet.excludeSelf({
      length: days === FOR_GOOD ? { case: "forGood", value: true } : { case: "days", value: days },
    });
    refreshPurse();
    onClose();
  }

  return (
    <Dialog title={`Shut off paid play ${LENGTHS.get(days)}?`} onClose={onClose}>
      <p>It holds at once, and nobody can undo or shorten it: not you, and not our staff.</p>
      <Form onSubmit={() => isSure && action.run(exclude)}>
        <label class="field">
          Type “{WORD}” to confirm
          <input
            autocomplete="off"
            autocapitalize="none"
            onInput={(event) => setIsSure(event.currentTarget.value.trim().toLowerCase() === WORD)}
          />
        </label>
        <Problem failure={action.failure} />
        <div class="buttons">
          <Button onClick={onClose}>Cancel</Button>
          <Button kind="danger" disabled={!isSure || action.busy}>
            Shut it off
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}
