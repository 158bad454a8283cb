import { history } from "../api/clients";
import { playerId } from "../api/session";
import { usePaged } from "../ui/hooks";
import { PagedList, Person, Title } from "../ui/parts";
import { number } from "../ui/words";

export function Leaderboard() {
  return (
    <div class="stack column leaders">
      <div>
        <Title>Leaderboard</Title>
        <p class="muted">
          Matches with a fee earn XP: 30 for a win, 15 for a draw, 10 for a loss. Leaving earns
          none, and matches with one friend earn only so much a day.
        </p>
      </div>
      <PagedList
        from={usePaged(history.getLeaderboard)}
        items={(page) => page.leaders}
        empty="Nobody has any XP yet. Play a quick match and the top spot is yours."
      >
        {({ player, xp, wins, losses }, index) => (
          <li key={player?.id} aria-current={player?.id === playerId.value}>
            <span class="place">{index + 1}</span>
            <span class="grow">
              <Person player={player} />
            </span>
            <span class="amounts">
              <strong>{number(xp)} XP</strong>
              <small>
                {wins} won · {losses} lost
              </small>
            </span>
          </li>
        )}
      </PagedList>
    </div>
  );
}
