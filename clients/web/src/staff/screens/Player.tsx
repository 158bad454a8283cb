import type { GetPlayerResponse, PlayerAccount } from "@v1/admin_pb";
import { GrantKind, OrderKind, type StatementEntry, TransferKind } from "@v1/wallet_pb";
import { useLoad, usePaged } from "../../ui/hooks";
import { Coins, Loaded, PagedList, Title } from "../../ui/parts";
import { number } from "../../ui/words";
import { AccountActions } from "../actions/account";
import { admin, changes } from "../api";
import { Amount, Facts, MatchLink, Section } from "../parts/facts";
import { MatchList } from "../parts/MatchList";
import { useStaffNames } from "../parts/staff";
import { accountKind, inWords, utc } from "../words";

export function Player({ id }: { id: string }) {
  const loading = useLoad(() => admin.getPlayer({ playerId: id }), changes.value);
  return (
    <div class="stack">
      <Title unseen={!!loading.value}>Player</Title>
      <Loaded from={loading}>
        {(player) => player.account && <Shown player={player} account={player.account} />}
      </Loaded>
    </div>
  );
}

function Shown({ player, account }: { player: GetPlayerResponse; account: PlayerAccount }) {
  const { coins, progress } = player;
  const limit = coins?.lossLimit;
  return (
    <>
      <div class="heading wrapped">
        <h2 class="headline">
          <bdi>{account.name}</bdi>
          <span class="tag">{accountKind(account)}</span>
        </h2>
        <AccountActions player={player} account={account} />
      </div>
      <Restrictions player={player} account={account} />
      <div class="halves">
        <Section title="Account">
          <Facts
            of={{
              Id: <code>{account.id}</code>,
              Username: account.username && <bdi>{account.username}</bdi>,
              "Signs in at": account.issuer && <bdi>{account.issuer}</bdi>,
              "Known there as": account.subject && <bdi>{account.subject}</bdi>,
              Joined: utc(account.createdAtMs),
              Now: activity(player),
              "Cooldown until": player.cooldownEndsAtMs && utc(player.cooldownEndsAtMs),
              Record:
                progress &&
                `${progress.wins} won, ${progress.losses} lost, ${progress.draws} drawn, ${number(progress.xp)} XP`,
            }}
          />
        </Section>
        <Section title="Coins">
          <Facts
            of={{
              Balance: <Coins amount={coins?.balance ?? 0} />,
              "In open pots": number(coins?.inPots ?? 0),
              "In tournaments": number(coins?.inPools ?? 0),
              "Lost today": number(limit?.lostToday ?? 0),
              "Loss limit": limit?.today === undefined ? "None" : number(limit.today),
            }}
          />
        </Section>
        <Section title="Matches">
          <MatchList filter={{ playerId: account.id }} version={changes.value} />
        </Section>
        <Section title="Statement">
          <Statement playerId={account.id} />
        </Section>
      </div>
    </>
  );
}

function activity({ matchId, lobbyId, ticketId }: GetPlayerResponse) {
  if (matchId) return <MatchLink id={matchId} />;
  return lobbyId ? "In a lobby" : ticketId ? "In a queue" : "Not playing";
}

function Restrictions({ player, account }: { player: GetPlayerResponse; account: PlayerAccount }) {
  const { suspension, hold, coins } = player;
  const nameOf = useStaffNames(!!suspension);
  const exclusion = coins?.selfExclusion;
  const until = (ms?: bigint) => (ms ? `until ${utc(ms)}` : "with no end");
  if (account.erasedAtMs) return <p class="problem">Erased on {utc(account.erasedAtMs)}.</p>;
  return (
    <>
      {(suspension || !!account.suspendedAtMs) && (
        <div class="problem">
          <p>
            {account.suspendedAtMs
              ? `Suspended since ${utc(account.suspendedAtMs)}`
              : "Suspended once its live match ends"}
            , {until(suspension?.untilMs)}.
          </p>
          {suspension && (
            <p>
              <bdi>{nameOf(suspension.by)}</bdi>: <bdi>{suspension.reason}</bdi>
            </p>
          )}
        </div>
      )}
      {hold && (
        <div class="problem">
          <p>
            On hold since {utc(hold.atMs)}: <bdi>{hold.reason}</bdi>
          </p>
        </div>
      )}
      {exclusion && (
        <p class="problem">
          The player has shut off paid play, {until(exclusion.untilMs)}. Nobody can shorten that.
        </p>
      )}
    </>
  );
}

function kindOf({ kind, grant, orderKind, matchId, amount }: StatementEntry): string {
  if (orderKind) return inWords(OrderKind, orderKind);
  if (grant) return `${inWords(GrantKind, grant)} grant`;
  if (kind === TransferKind.ADJUSTMENT && matchId) return "refund by staff";
  if (kind === TransferKind.ENTRY) return amount > 0 ? "entry returned" : "tournament entry";
  if (kind === TransferKind.PRIZE) return "tournament prize";
  return inWords(TransferKind, kind);
}

function Statement({ playerId }: { playerId: string }) {
  const pages = usePaged((page) => admin.getPlayerStatement({ playerId, ...page }), changes.value);
  return (
    <PagedList from={pages} items={(page) => page.entries} empty="No coins have moved.">
      {(entry) => (
        <li key={entry.transferId.toString()}>
          <span class="grow">
            <strong class="sentence">{kindOf(entry)}</strong>{" "}
            {entry.matchId && <MatchLink id={entry.matchId} />}
            <small>
              <bdi>
                {[entry.tournamentId, entry.orderId, entry.reason].filter(Boolean).join(": ")}
              </bdi>
            </small>
            <small>
              {utc(entry.atMs)} · transfer {entry.transferId.toString()}
            </small>
          </span>
          <span class="amounts">
            <Amount of={entry.amount} />
            <small>{number(entry.balance)}</small>
          </span>
        </li>
      )}
    </PagedList>
  );
}
