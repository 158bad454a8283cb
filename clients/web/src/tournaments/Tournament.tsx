import { TournamentState } from "@v1/tournaments_pb";
import { useEffect } from "preact/hooks";
import { playerId } from "../api/session";
import { linkTo } from "../embed/offers";
import { rootUrl } from "../embed/site";
import { dismissTournament, hasEnded } from "../state/tournaments";
import { Icon } from "../ui/Icon";
import { Link, Loaded, Name, Person, Title } from "../ui/parts";
import { Share } from "../ui/Share";
import { feeName, formatName, isolated } from "../ui/words";
import { Rounds } from "./Bracket";
import { Enter, WaysOut } from "./Entry";
import { Prizes } from "./Prizes";
import { type Bracket, useBracket } from "./useBracket";
import { ownStanding, whereItStands, whyCalledOff } from "./words";

export function Tournament({ id }: { id: string }) {
  const loading = useBracket(id);
  const name = loading.value?.tournament.terms?.name;
  return (
    <div class="stack column tournament">
      <div class="inline">
        <Link to="/tournaments" class="button small quiet square">
          <Icon name="back" />
          <span class="unseen">All tournaments</span>
        </Link>
        <Title>{name ? isolated(name) : "Tournament"}</Title>
      </div>
      <Loaded from={loading}>
        {(bracket) => <Details bracket={bracket} reload={loading.reload} />}
      </Loaded>
    </div>
  );
}

function Details({ bracket, reload }: { bracket: Bracket; reload(): void }) {
  const { tournament, ties, entrants, playerOf } = bracket;
  const { id, terms, state, entry, host, winner, settled } = tournament;
  const isOpen = state === TournamentState.OPEN;
  const isOff = state === TournamentState.CALLED_OFF;
  const isOver = hasEnded(tournament) && settled;
  const link = linkTo({ link: `${rootUrl}/tournaments/${id}`, code: id });
  useEffect(() => {
    if (isOver) dismissTournament(id);
  }, [isOver]);
  const isHost = host?.id === playerId.value;
  const invite = isOpen && (
    <section class="panel stack" aria-labelledby="invite">
      <h2 id="invite">Invite friends</h2>
      <Share link={link} code={id} />
    </section>
  );
  return (
    <>
      {isHost && invite}
      <section class="panel stack" aria-label="Summary">
        <div>
          <p>
            <strong>
              {formatName(terms?.format)} · {feeName(terms?.format)}
            </strong>
          </p>
          <p class="muted">{whereItStands(tournament)}</p>
          {host && (
            <p class="muted">
              Hosted by <Name player={host} />
            </p>
          )}
        </div>
        {winner && (
          <p class="host champion">
            <Icon name="trophy" />
            <span class="unseen">Winner: </span>
            <Person player={playerOf(winner.id)} />
          </p>
        )}
        <p class="standing" role="status">
          {ownStanding(tournament) || (isOff ? whyCalledOff(tournament) : "")}
        </p>
        {(isOpen || state === TournamentState.FINISHED) && <Prizes bracket={bracket} />}
        {!entry && <Enter tournament={tournament} reload={reload} />}
        <WaysOut tournament={tournament} />
      </section>
      {!isHost && invite}
      {isOpen && (
        <section class="stack" aria-labelledby="entrants">
          <h2 id="entrants">Entrants</h2>
          {entrants.length ? (
            <ol class="entrants">
              {entrants.map(({ player }) => (
                <li key={player?.id}>
                  <Person player={player} />
                  {player?.id === playerId.value && <span class="tag">You</span>}
                </li>
              ))}
            </ol>
          ) : (
            <p class="empty">Nobody yet. It takes at least four.</p>
          )}
        </section>
      )}
      {!!ties.length && !isOff && <Rounds bracket={bracket} />}
      {state === TournamentState.RUNNING && !!tournament.pool && (
        <div class="panel">
          <Prizes bracket={bracket} />
        </div>
      )}
    </>
  );
}
