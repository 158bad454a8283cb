import { MatchKind } from "@v1/common_pb";
import type { MatchSummary } from "@v1/history_pb";
import { Outcome } from "@v1/match_pb";
import { history } from "../api/clients";
import { Moved } from "../ratings/pieces";
import { usePaged } from "../ui/hooks";
import { Coin, Icon } from "../ui/Icon";
import { Link, Name, PagedList, Title } from "../ui/parts";
import { useKeptPlace } from "../ui/place";
import { dateTime, formatName, number, OUTCOME_NAMES, signed, whyItEnded } from "../ui/words";

const KINDS: Record<number, string> = {
  [MatchKind.QUICK]: "Quick match",
  [MatchKind.FRIENDS]: "With friends",
  [MatchKind.PRACTICE]: "Practice",
  [MatchKind.TOURNAMENT]: "Tournament",
};

export const outcomeClass = (outcome?: Outcome) => Outcome[outcome ?? 0]?.toLowerCase() ?? "";

export function History() {
  return (
    <div class="stack column">
      <div class="heading">
        <Title>History</Title>
        <Link to="/coins">Statement</Link>
      </div>
      <PagedList
        from={useKeptPlace(usePaged(history.listMatches))}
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
  const [opponent, second] = match.players.filter((_, seat) => seat % 2 !== side);
  const teammate = match.players[match.seat ^ 2];
  return (
    <li class="linked">
      <Link to={`/matches/${match.id}`} class="summary">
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
            <Name player={opponent} />
            {second && (
              <>
                {" and "}
                <Name player={second} />
              </>
            )}
          </strong>
          {teammate && (
            <small>
              Your teammate: <Name player={teammate} />
            </small>
          )}
          <small>{formatName(match.format)}</small>
          {match.ratingChange && (
            <small>
              <Moved change={match.ratingChange} />
            </small>
          )}
        </span>
        {!!fee && <Change amount={net} />}
        <Icon name="next" />
        <small>
          {KINDS[match.kind]}, {dateTime(match.startedAtMs)}.{" "}
          {match.ending && whyItEnded(match.ending, match.seat, match.format?.game)}
        </small>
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
