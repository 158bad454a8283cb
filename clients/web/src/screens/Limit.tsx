import type { LossLimit } from "@v1/wallet_pb";
import { useState } from "preact/hooks";
import { wallet } from "../api/clients";
import { refreshPurse } from "../state/player";
import { readCoins } from "../ui/amounts";
import { useAction } from "../ui/hooks";
import { Button, Confirm, Form, Problem } from "../ui/parts";
import { number } from "../ui/words";

const named = (limit?: bigint) => (limit === undefined ? "none" : `${number(limit)} coins`);

export function Limit({ limit }: { limit?: LossLimit }) {
  const action = useAction();
  const [unread, setUnread] = useState("");
  const [lower, setLower] = useState<bigint>();
  const { today, fromTomorrow, lostToday = 0n } = limit ?? {};

  function set(limit: Parameters<typeof wallet.setLossLimit>[0]["limit"]) {
    setUnread("");
    setLower(undefined);
    action.run(() => wallet.setLossLimit({ limit }).then(refreshPurse));
  }

  function take(typed: string) {
    const coins = readCoins(typed);
    if (typeof coins === "string") setUnread(coins);
    else if (today === undefined || coins < today) setLower(coins);
    else set({ case: "coins", value: coins });
  }

  return (
    <section class="panel stack" aria-labelledby="limit">
      <div>
        <h2 id="limit">Daily loss limit</h2>
        <p role="status">
          Today’s limit: {named(today)}.
          {fromTomorrow !== today && ` From tomorrow: ${named(fromTomorrow)}.`}
          {lostToday > 0 && ` Lost today: ${number(lostToday)}.`}
        </p>
        <p class="muted">A lower limit holds at once, and a higher one from midnight UTC.</p>
      </div>
      <Form class="inline" onSubmit={(field) => take(field("coins"))}>
        {/* Not type="number", which drops the characters that it does not know. */}
        <input
          name="coins"
          inputMode="numeric"
          autocomplete="off"
          aria-label="Most coins to lose in a day"
          placeholder="Coins a day"
          required
        />
        <Button>Set limit</Button>
        {fromTomorrow !== undefined && (
          <Button kind="quiet" onClick={() => set({ case: "unlimited", value: true })}>
            Remove
          </Button>
        )}
      </Form>
      <Problem failure={unread ? { sentence: unread } : action.failure} />
      {lower !== undefined && (
        <Confirm
          title={`Lose at most ${named(lower)} a day?`}
          yes="Set it"
          no="Cancel"
          onYes={() => set({ case: "coins", value: lower })}
          onClose={() => setLower(undefined)}
        >
          <p>It holds at once, and you can’t raise it before midnight UTC.</p>
        </Confirm>
      )}
    </section>
  );
}
