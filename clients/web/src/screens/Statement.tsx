import { GrantKind, OrderKind, type StatementEntry, TransferKind } from "@v1/wallet_pb";
import { useEffect, useState } from "preact/hooks";
import { wallet } from "../api/clients";
import { GetCoins } from "../embed/Shop";
import { purse, purseReadings, refreshPurse } from "../state/player";
import { usePaged } from "../ui/hooks";
import { Coins, Link, PagedList, Title } from "../ui/parts";
import { useKeptPlace } from "../ui/place";
import { dateTime, number } from "../ui/words";
import { Break } from "./Break";
import { Change } from "./History";
import { Limit } from "./Limit";
import { TopUp } from "./Refusal";
import { Results } from "./Results";

/** A title, and why the coins moved. */
function explained(entry: StatementEntry): [string, string] {
  const { kind, grant, amount, reason, matchId, orderKind, orderId } = entry;
  if (orderKind === OrderKind.PURCHASE) return ["Purchase", `Order ${orderId}`];
  if (orderKind === OrderKind.WITHDRAWAL) return ["Coins taken out", `Order ${orderId}`];
  switch (kind) {
    case TransferKind.GRANT:
      if (grant === GrantKind.WELCOME) return ["Welcome coins", "Free, for a new account"];
      if (grant === GrantKind.TOP_UP) return ["Daily top-up", "Free, when you had run out"];
      return ["Free coins", ""];
    case TransferKind.ADJUSTMENT:
      if (matchId) return ["Match refunded", "Staff gave your fee back"];
      return [amount > 0 ? "Added by staff" : "Taken by staff", reason];
    case TransferKind.FEE:
      return ["Match fee", "Paid into the pot as the match began"];
    case TransferKind.PAYOUT:
      return ["Pot won", "Your winnings, your own fee included"];
    case TransferKind.REFUND:
      return ["Fee returned", "The match was drawn, or ended without a payout"];
    case TransferKind.ENTRY:
      if (amount > 0) return ["Entry returned", "You withdrew, or the tournament was called off"];
      return ["Tournament entry", "Paid into the prize pool"];
    case TransferKind.PRIZE:
      return ["Tournament prize", "Your share of the prize pool"];
    default:
      return ["Coins moved", ""];
  }
}

function pageOf({ matchId, tournamentId }: StatementEntry): string {
  if (tournamentId) return `/tournaments/${tournamentId}`;
  return matchId && `/matches/${matchId}`;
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
          {!!held.inPools && (
            <p class="muted">
              You have paid {number(held.inPools)} into tournaments that aren’t over.
            </p>
          )}
          <GetCoins kind="primary" />
          <TopUp />
          <Results version={held} />
          <Limit limit={held.lossLimit} />
          <Break held={held} />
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
        const page = pageOf(entry);
        return (
          <li key={entry.transferId.toString()}>
            <span class="grow">
              <strong>{page ? <Link to={page}>{title}</Link> : title}</strong>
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
