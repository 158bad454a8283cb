import { TournamentState, type TournamentTerms } from "@v1/tournaments_pb";
import { Coins, Name } from "../ui/parts";
import { number } from "../ui/words";
import type { Bracket } from "./useBracket";
import { ordinal } from "./words";

const FEWEST = 4;

/** The first place, and the number of places, that each part of a split covers. */
const firstPlace = (part: number) => (part ? 2 ** (part - 1) + 1 : 1);
const places = (part: number) => 2 ** Math.max(part - 1, 0);

/** What one player gets, for each part of the split. It follows the engine's `prizes.py`. */
function forecast({ split, format, houseCoins }: TournamentTerms, players: number): bigint[] {
  const pool = BigInt(players * (format?.fee ?? 0) + houseCoins);
  const parts = split.map((percent, part) => ({
    worth: BigInt((percent * 128) / places(part)),
    holders: BigInt(Math.max(0, Math.min(places(part), players - firstPlace(part) + 1))),
  }));
  const whole = parts.reduce((sum, { worth, holders }) => sum + worth * holders, 0n);
  const rest = parts.slice(1).map(({ worth, holders }) => (holders ? (pool * worth) / whole : 0n));
  const shared = rest.reduce((sum, each, i) => sum + each * (parts[i + 1]?.holders ?? 0n), 0n);
  return [pool - shared, ...rest];
}

export function Prizes({ bracket }: { bracket: Bracket }) {
  const { terms, state, entrants } = bracket.tournament;
  if (!terms || !(terms.format?.fee || terms.houseCoins))
    return <p class="muted">There are no coins to win.</p>;
  if (state === TournamentState.FINISHED) return <Awarded bracket={bracket} />;
  const fields =
    state === TournamentState.OPEN
      ? [...new Set([Math.max(FEWEST, entrants), terms.size])]
      : [entrants];
  const columns = fields.map((players) => forecast(terms, players));
  return (
    <div>
      <table class="prizes">
        <caption>Prizes</caption>
        <thead>
          <tr>
            <th scope="col">Place</th>
            {fields.map((players) => (
              <th key={players} scope="col">
                With {players} players
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {terms.split.map((_, part) => (
            <tr key={part}>
              <th scope="row">
                {ordinal(firstPlace(part))}
                {part > 1 && (
                  <>
                    {` to ${ordinal(2 ** part)} `}
                    <small>each</small>
                  </>
                )}
              </th>
              {columns.map((prizes, i) => (
                <td key={i}>
                  <Coins amount={prizes[part] ?? 0} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {!!terms.houseCoins && (
        <p class="muted">That includes {number(terms.houseCoins)} from the house.</p>
      )}
    </div>
  );
}

function Awarded({ bracket: { tournament, entrants } }: { bracket: Bracket }) {
  const winners = entrants.filter(({ prize }) => prize).sort((a, b) => a.place - b.place);
  return (
    <table class="prizes awarded">
      <caption>
        Prizes, from a pool of <Coins amount={tournament.pool} />
      </caption>
      <tbody>
        {winners.map(({ player, place, prize }) => (
          <tr key={player?.id}>
            <th scope="row">{ordinal(place)}</th>
            <td>
              <Name player={player} />
            </td>
            <td>
              <Coins amount={prize} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
