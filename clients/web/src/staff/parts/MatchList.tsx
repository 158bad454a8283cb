import type { MessageInitShape } from "@bufbuild/protobuf";
import type { FindMatchesRequestSchema } from "@v1/admin_pb";
import type { MatchSummary } from "@v1/history_pb";
import { EndReason } from "@v1/match_pb";
import { usePaged } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Link, Name, PagedList } from "../../ui/parts";
import { OUTCOME_NAMES } from "../../ui/words";
import { admin } from "../api";
import { inWords, matchFormat, utc } from "../words";

export type MatchFilter = Omit<MessageInitShape<typeof FindMatchesRequestSchema>, "$typeName">;

export function MatchList({ filter, version }: { filter: MatchFilter; version: unknown }) {
  const found = usePaged((page) => admin.findMatches({ ...filter, ...page }), version);
  return (
    <PagedList from={found} items={(page) => page.matches} empty="No finished matches.">
      {(match) => <Row key={match.id} match={match} playerId={filter.playerId} />}
    </PagedList>
  );
}

function Row({ match, playerId }: { match: MatchSummary; playerId?: string }) {
  const { players, ending } = match;
  const own = ending?.seats[players.findIndex(({ id }) => id === playerId)];
  return (
    <li class="linked">
      <Link to={`/matches/${match.id}`}>
        <span class="grow">
          <strong>
            {[0, 2, 1, 3].map(
              (seat) =>
                players[seat] && (
                  <>
                    {["", " v ", " and ", " and "][seat]}
                    <Name player={players[seat]} />
                  </>
                ),
            )}
          </strong>
          <small>{matchFormat(match)}</small>
          <small>{utc(ending?.endedAtMs ?? match.startedAtMs)}</small>
        </span>
        <span class="amounts">
          {own && OUTCOME_NAMES[own.outcome]}
          <small>{inWords(EndReason, ending?.reason)}</small>
        </span>
        <Icon name="next" />
      </Link>
    </li>
  );
}
