import { TransferKind } from "@v1/wallet_pb";
import { useEffect } from "preact/hooks";
import { wallet } from "../api/clients";
import { purse, refreshPurse } from "../state/player";
import { useAction, usePaged } from "../ui/hooks";
import { Button, Coins, Form, Link, PagedList, Problem, Title } from "../ui/parts";
import { dateTime, number } from "../ui/words";
import { Change } from "./History";
import { TopUp } from "./Refusal";

const KINDS: Record<number, string> = {
  [TransferKind.GRANT]: "Free coins",
  [TransferKind.ADJUSTMENT]: "Adjustment",
  [TransferKind.FEE]: "Match fee",
  [TransferKind.PAYOUT]: "Pot won",
  [TransferKind.REFUND]: "Fee returned",
};

export function Statement() {
  // The stream says nothing of the loss limit, or of a credit by staff.
  useEffect(() => void refreshPurse(), []);
  const held = purse.value;
  return (
    <div class="stack column">
      <div class="heading">
        <Title>Your coins</Title>
        {held && (
          <p class="count">
            <Coins amount={held.balance} />
          </p>
        )}
      </div>
      {!!held?.inPots && (
        <p class="muted">Another {number(held.inPots)} are in a pot that isn’t settled yet.</p>
      )}
      <TopUp />
      <LossLimit />
      <h2>Statement</h2>
      <PagedList
        from={usePaged(wallet.getStatement, held?.balance)}
        items={(page) => page.entries}
        empty="No coins have moved yet."
      >
        {(entry) => (
          <li key={entry.transferId.toString()}>
            <span class="grow">
              <strong>
                {entry.matchId ? (
                  <Link to={`/matches/${entry.matchId}`}>{KINDS[entry.kind]}</Link>
                ) : (
                  KINDS[entry.kind]
                )}
              </strong>
              <small>{dateTime(entry.atMs)}</small>
            </span>
            <span class="amounts">
              <Change amount={entry.amount} />
              <small>Balance {number(entry.balance)}</small>
            </span>
          </li>
        )}
      </PagedList>
    </div>
  );
}

function LossLimit() {
  const action = useAction();
  const { today, fromTomorrow, lostToday = 0n } = purse.value?.lossLimit ?? {};
  const named = (limit?: bigint) => (limit === undefined ? "none" : `${number(limit)} coins`);
  const set = (limit: Parameters<typeof wallet.setLossLimit>[0]["limit"]) =>
    action.run(() => wallet.setLossLimit({ limit }).then(refreshPurse));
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
      <Form
        class="inline"
        onSubmit={(field) => set({ case: "coins", value: BigInt(Number(field("coins"))) })}
      >
        <input
          name="coins"
          type="number"
          aria-label="Most coins to lose in a day"
          placeholder="Coins a day"
          required
          min={0}
          max={1e12}
        />
        <Button>Set limit</Button>
        {fromTomorrow !== undefined && (
          <Button kind="quiet" onClick={() => set({ case: "unlimited", value: true })}>
            Remove
          </Button>
        )}
      </Form>
      <Problem failure={action.failure} />
    </section>
  );
}
