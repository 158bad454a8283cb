import { type BoardEntry, BoardSpan, type GetBoardResponse } from "@v1/boards_pb";
import { Mode } from "@v1/common_pb";
import { history } from "../api/clients";
import { playerId } from "../api/session";
import { storedSignal } from "../api/storage";
import { usePaged } from "../ui/hooks";
import { Button, Choice, Loaded, Person, Problem, Title } from "../ui/parts";
import { dateTime, MODE_NAMES, number, plural } from "../ui/words";

const NEIGHBOURS = 2;
const PAGE_SIZE = 10;
const RATED_MODES = [Mode.REVEALED, Mode.ONE_VS_ONE, Mode.TWO_VS_TWO];
const WHEN: Record<number, string> = {
  [BoardSpan.WEEK]: " this week",
  [BoardSpan.MONTH]: " this month",
};

const chosen = storedSignal("board", {
  ratingMode: Mode.UNSPECIFIED,
  span: BoardSpan.UNSPECIFIED,
  friends: false,
});
type Board = typeof chosen.value;

export function Leaderboard() {
  const board = chosen.value;
  const choose = (change: Partial<Board>) => {
    chosen.value = { ...board, ...change };
  };
  return (
    <div class="stack column leaders">
      <Title>Leaderboard</Title>
      <div class="board-choices">
        <Choice
          legend="Ranked by"
          class="unlabelled measures"
          options={[
            [Mode.UNSPECIFIED, "XP"],
            ...RATED_MODES.map((mode): [Mode, string] => [mode, MODE_NAMES[mode] ?? ""]),
          ]}
          value={board.ratingMode}
          onChange={(ratingMode) => choose({ ratingMode })}
        />
        <Choice
          legend="When"
          class="unlabelled"
          options={[
            [BoardSpan.WEEK, "Week"],
            [BoardSpan.MONTH, "Month"],
            [BoardSpan.UNSPECIFIED, "All time"],
          ]}
          value={board.span}
          onChange={(span) => choose({ span })}
        />
        <Choice
          legend="Among"
          class="unlabelled"
          options={[
            ["everyone", "Everyone"],
            ["friends", "Friends"],
          ]}
          value={board.friends ? "friends" : "everyone"}
          onChange={(among) => choose({ friends: among === "friends" })}
        />
      </div>
      <Standings key={JSON.stringify(board)} board={board} />
    </div>
  );
}

function Standings({ board }: { board: Board }) {
  const paged = usePaged(({ pageToken }) =>
    history.getBoard({
      board,
      pageToken,
      pageSize: pageToken ? 2 * PAGE_SIZE : PAGE_SIZE,
      neighbours: pageToken ? 0 : NEIGHBOURS,
    }),
  );
  return (
    <Loaded from={paged}>
      {(pages) => {
        const first = pages[0] as GetBoardResponse;
        // A player whose score has changed between two pages can be on both.
        const top = new Map(pages.flatMap((page) => page.entries).map((e) => [e.player?.id, e]));
        const around = first.own ? [...first.above, first.own, ...first.below] : [];
        return (
          <>
            <OwnPlace board={board} answer={first} />
            {first.catchingUp && <p class="muted">Still counting, so ranks may change.</p>}
            {!!top.size && <Rows label="Leaders" board={board} entries={[...top.values()]} />}
            <Problem failure={paged.fetching.failure} />
            {paged.more && <Button onClick={paged.more}>Show more</Button>}
            {first.own && !top.has(playerId.value) && (
              <>
                <h2>Around you</h2>
                <Rows label="Around you" board={board} entries={around} />
              </>
            )}
            <p class="muted">
              {howItCounts(board)}
              {!!first.endsAtMs && ` It starts afresh on ${dateTime(first.endsAtMs)}.`}
            </p>
          </>
        );
      }}
    </Loaded>
  );
}

const scoreText = ({ ratingMode }: Board, score: bigint) =>
  ratingMode ? String(score) : `${number(score)} XP`;

function OwnPlace({ board, answer: { own, players } }: { board: Board; answer: GetBoardResponse }) {
  if (!own) {
    const how = board.ratingMode
      ? `It takes a settled rating, and a rated match${WHEN[board.span] ?? ""}.`
      : `Earn some XP in a quick match${WHEN[board.span] ?? ""}.`;
    return (
      <p class="panel own-place" role="status">
        {players ? "You aren’t on this board yet." : "Nobody is on this board yet."} {how}
      </p>
    );
  }
  return (
    <p class="panel own-place" role="status">
      <span>
        You are <strong>#{number(own.rank)}</strong> of {plural(players, "player")}
      </span>{" "}
      <span>
        {!!board.ratingMode && "Rating "}
        <strong>{scoreText(board, own.score)}</strong>
      </span>
    </p>
  );
}

function Rows({ label, board, entries }: { label: string; board: Board; entries: BoardEntry[] }) {
  return (
    <ol class="rows" aria-label={label}>
      {entries.map(({ player, rank, score }) => (
        <li key={player?.id} aria-current={player?.id === playerId.value}>
          <span class={`place rank-${rank}`}>{number(rank)}</span>
          <span class="grow">
            <Person player={player} />
          </span>
          <strong class="board-score">{scoreText(board, score)}</strong>
        </li>
      ))}
    </ol>
  );
}

function howItCounts({ ratingMode, span }: Board): string {
  if (!ratingMode) {
    return (
      "Matches with a fee earn XP, and so do a tournament’s: 30 for a win, 15 for a draw, 10 for " +
      "a loss. Leaving earns none, and matches with one friend earn only so much a day."
    );
  }
  const whose = WHEN[span] ? ` of those who have played a rated match${WHEN[span]}` : "";
  return `Today’s ${MODE_NAMES[ratingMode]} ratings${whose}. Provisional ones are left out.`;
}
