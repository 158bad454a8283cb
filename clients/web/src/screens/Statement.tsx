import { GrantKind, type LossLimit, type StatementEntry, TransferKind } from "@v1/wallet_pb";
import { useEffect, useState } from "preact/hooks";
import { wallet } from "../api/clients";
import { purse, purseReadings, refreshPurse } from "../state/player";
import { useAction, usePaged } from "../ui/hooks";
import { Button, Coins, Form, Link, PagedList, Problem, Title } from "../ui/parts";
import { useKeptPlace } from "../ui/place";
import { dateTime, number } from "../ui/words";
import { Change } from "./History";
import { TopUp } from "./Refusal";

/** A title, and why the coins moved. */
function explained({ kind, grant, amount, reason }: StatementEntry): [string, string] {
  switch (kind) {
    case TransferKind.GRANT:
      if (grant === GrantKind.WELCOME) return ["Welcome coins", "Free, for a new account"];
      if (grant === GrantKind.TOP_UP) return ["Daily top-up", "Free, when you had run out"];
      return ["Free coins", ""];
    case TransferKind.ADJUSTMENT:
      return [amount > 0 ? "Added by staff" : "Taken by staff", reason];
    case TransferKind.FEE:
      return ["Match fee", "Paid into the pot as the match began"];
    case TransferKind.PAYOUT:
      return ["Pot won", "Your winnings, your own fee included"];
    case TransferKind.REFUND:
      return ["Fee returned", "The match was drawn, or ended without a payout"];
    default:
      return ["Coins moved", ""];
  }
}

export function Statement() {
  // What is held may be older than a gap in the stream, and does not follow the day's losses.
  const [readingsBefore] = useState(purseReadings.peek());
  useEffect(() => void refreshPurse(), []);
  const held = purseReadings.value > readingsBefore ? purse.value : undefined;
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
      {held ? (
        <>
          {!!held.inPots && (
            <p class="muted">Another {number(held.inPots)} are in a pot that isn’t settled yet.</p>
          )}
          <TopUp />
          <Limit limit={held.lossLimit} />
          <h2>Statement</h2>
          <Entries version={held} />
        </>
      ) : (
        <p class="loading">Loading…</p>
      )}
    </div>
  );
}

function Entries({ version }: { version: unknown }) {
  return (
    <PagedList
      from={useKeptPlace(usePaged(wallet.getStatement, version))}
      items={(page) => page.entries}
      empty="No coins have moved yet."
    >
      {(entry) => {
        const [title, why] = explained(entry);
        return (
          <li key={entry.transferId.toString()}>
            <span class="grow">
              <strong>
                {entry.matchId ? <Link to={`/matches/${entry.matchId}`}>{title}</Link> : title}
              </strong>
              <small class="explained">
                <bdi>{why}</bdi>
              </small>
              <small>{dateTime(entry.atMs)}</small>
            </span>
            <span class="amounts">
              <Change amount={entry.amount} />
              <small>Balance {number(entry.balance)}</small>
            </span>
          </li>
        );
      }}
    </PagedList>
  );
}

function Limit({ limit }: { limit?: LossLimit }) {
  const action = useAction();
  const { today, fromTomorrow, lostToday = 0n } = limit ?? {};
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
