import type { MatchSummary } from "@v1/history_pb";
import { Outcome } from "@v1/match_pb";
import { history } from "../api/clients";
import { usePaged } from "../ui/hooks";
import { Coin, Icon } from "../ui/Icon";
import { Link, Name, PagedList, Title } from "../ui/parts";
import { dateTime, formatName, number, OUTCOME_NAMES, signed } from "../ui/words";

export const outcomeClass = (outcome?: Outcome) => Outcome[outcome ?? 0]?.toLowerCase() ?? "";

export function History() {
  return (
    <div class="stack column">
      <div class="heading">
        <Title>History</Title>
        <Link to="/coins">Statement</Link>
      </div>
      <PagedList
        from={usePaged(history.listMatches)}
        items={(page) => page.matches}
        empty="Your finished matches will be here, each with a replay."
      >
        {(match) => <Row key={match.id} match={match} />}
      </PagedList>
    </div>
  );
}

function Row({ match }: { match: MatchSummary }) {
  const own = match.ending?.seats[match.seat];
  const side = match.seat % 2;
  const fee = match.format?.fee ?? 0;
  const net = Number(own?.coins ?? 0) - fee;
  return (
    <li class="linked">
      <Link to={`/matches/${match.id}`}>
        <span class={`outcome-mark ${outcomeClass(own?.outcome)}`}>
          {OUTCOME_NAMES[own?.outcome ?? 0]}
          {!!match.totals.length && (
            <small>
              {number(match.totals[side] ?? 0)} : {number(match.totals[1 - side] ?? 0)}
            </small>
          )}
        </span>
        <span class="grow">
          <strong>
            <Name player={match.players[match.seat ^ 1]} />
          </strong>
          <small>{formatName(match.format)}</small>
          <small>{dateTime(match.startedAtMs)}</small>
        </span>
        {!!fee && <Change amount={net} />}
        <Icon name="next" />
      </Link>
    </li>
  );
}

export function Change({ amount }: { amount: number | bigint }) {
  return (
    <span class={`coins ${amount > 0 ? "gain" : amount < 0 ? "loss" : ""}`}>
      <Coin />
      {signed(amount)}
      <span class="unseen"> coins</span>
    </span>
  );
}
