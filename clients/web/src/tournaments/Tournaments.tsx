// The lists of tournaments, and the way to them from the home screen.

import { type Tournament, TournamentState } from "@v1/tournaments_pb";
import { everyPage, tournaments } from "../api/clients";
import { playerId } from "../api/session";
import { entered, hasEnded } from "../state/tournaments";
import { useLoad, usePaged, usePulse } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Coins, Link, Loaded, PagedList, Title } from "../ui/parts";
import { feeName, formatName } from "../ui/words";
import { ordinal, whereItStands } from "./words";

const LOOK_AGAIN_MS = 10_000;

const isOwn = ({ entry, host }: Tournament) => !!entry || host?.id === playerId.value;

const SECTIONS: [string, (tournament: Tournament) => boolean][] = [
  ["Yours", isOwn],
  ["Upcoming", (each) => !isOwn(each) && each.state === TournamentState.OPEN],
  ["Under way", (each) => !isOwn(each) && each.state === TournamentState.RUNNING],
];

const listLive = async () =>
  (await everyPage(tournaments.listTournaments)).flatMap((page) => page.tournaments);

export function Tournaments() {
  const live = useLoad(listLive, usePulse(LOOK_AGAIN_MS));
  // One that leaves the first list has joined the second.
  const ended = usePaged(
    (page) => tournaments.listTournaments({ ...page, ended: true }),
    live.value?.map(({ id }) => id).join() ?? "",
  );
  return (
    <div class="stack column">
      <div class="heading">
        <Title>Tournaments</Title>
        <Link to="/tournaments/new" class="button primary">
          Host one
        </Link>
      </div>
      <Loaded from={live}>
        {(all) =>
          all.length ? (
            SECTIONS.filter(([, belongs]) => all.some(belongs)).map(([title, belongs]) => (
              <section key={title} class="stack" aria-label={title}>
                <h2>{title}</h2>
                <Rows of={all.filter(belongs)} />
              </section>
            ))
          ) : (
            <p class="empty">None is planned. You can host one for your friends.</p>
          )
        }
      </Loaded>
      <section class="stack" aria-label="Recent">
        <h2>Recent</h2>
        <PagedList from={ended} items={(page) => page.tournaments} empty="None has ended yet.">
          {(each) => <Row key={each.id} tournament={each} />}
        </PagedList>
      </section>
    </div>
  );
}

/** It makes no call: most visits to the home screen are for something else. */
export function TournamentsPanel() {
  const own = entered.value.filter((each) => !hasEnded(each));
  return (
    <section class="panel stack" aria-labelledby="knockouts">
      <div>
        <h2 id="knockouts">Tournaments</h2>
        <p class="muted">Knockouts of 4 to 256 players, for a pool of prizes.</p>
      </div>
      {!!own.length && <Rows of={own} />}
      <Link to="/tournaments" class="button">
        <Icon name="trophy" />
        Find or host a tournament
      </Link>
    </section>
  );
}

function Rows({ of }: { of: Tournament[] }) {
  return (
    <ul class="rows">
      {of.map((each) => (
        <Row key={each.id} tournament={each} />
      ))}
    </ul>
  );
}

function Row({ tournament }: { tournament: Tournament }) {
  const { id, terms, pool, entry, state } = tournament;
  const isOff = state === TournamentState.CALLED_OFF;
  return (
    <li class="linked">
      <Link to={`/tournaments/${id}`} class="summary">
        <span class="grow">
          <strong>
            <bdi>{terms?.name}</bdi>
          </strong>
          <small>
            {formatName(terms?.format)} · {feeName(terms?.format)}
          </small>
        </span>
        {!!pool && !isOff && (
          <span class="amounts">
            <Coins amount={pool} />
            <small>Pool</small>
          </span>
        )}
        <Icon name="next" />
        <small>
          {whereItStands(tournament)}{" "}
          {entry && !isOff && (entry.place ? `You came ${ordinal(entry.place)}.` : "You are in.")}
        </small>
      </Link>
    </li>
  );
}
