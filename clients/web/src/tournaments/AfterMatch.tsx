import type { Match } from "@v1/match_pb";
import { TieDecision, TournamentState } from "@v1/tournaments_pb";
import { playerId } from "../api/session";
import { isolated, signed } from "../ui/words";
import { type Bracket, useBracket } from "./useBracket";
import { ownStanding } from "./words";

/** What follows a tournament match, on its result. */
export function AfterMatch({ match }: { match: Match }) {
  const { value: bracket, failure } = useBracket(match.tournamentId);
  const xp = match.state?.ending?.seats[match.seat]?.xp;
  return (
    <section class="panel after-match" aria-label="The tournament">
      <h2>
        <bdi>{bracket?.tournament.terms?.name ?? "Tournament"}</bdi>
      </h2>
      <p role="status">
        {(bracket && whatFollows(bracket, match.id)) ||
          (failure?.sentence ?? "Updating the bracket…")}
      </p>
      {!!xp && <p class="muted">{signed(xp)} XP</p>}
    </section>
  );
}

/** Empty until the bracket has taken the match in. */
function whatFollows({ tournament, ties, playerOf }: Bracket, matchId: string): string {
  const { state, entry } = tournament;
  if (state === TournamentState.CALLED_OFF) return ownStanding(tournament);
  const tie = ties.find(({ matchIds }) => matchIds.includes(matchId));
  if (!tie) return "";
  if (!tie.winnerId)
    return "That settled nothing, so you two play again. The match starts by itself.";
  const hasWon = tie.winnerId === playerId.value;
  const how = {
    [TieDecision.LOT]: `Your matches settled nothing, so lots were drawn, and you ${hasWon ? "won" : "lost"}.`,
    [TieDecision.FORFEIT]: hasWon ? "Your opponent forfeited." : "You forfeited.",
  }[tie.decision as number];
  const rival = hasWon && entry && !entry.place && playerOf(entry.opponent?.id)?.name;
  const isWatchable = !hasWon && state === TournamentState.RUNNING;
  return [
    how,
    ownStanding(tournament),
    rival && `You play ${isolated(rival)}.`,
    isWatchable && "You can watch the rest from the bracket. Prizes are paid after the final.",
  ]
    .filter(Boolean)
    .join(" ");
}
