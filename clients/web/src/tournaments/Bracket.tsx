// The bracket, a round at a time, and any one player's way through it.

import { type Tie, TieDecision } from "@v1/tournaments_pb";
import { useState } from "preact/hooks";
import { playerId } from "../api/session";
import { WatchLink } from "../spectating/parts";
import { Icon } from "../ui/Icon";
import { Button, Name } from "../ui/parts";
import { plural } from "../ui/words";
import type { Bracket } from "./useBracket";
import { DECISIONS, roundName, tieName } from "./words";

/** Up to here a round fits on a phone's screen or two. */
const SMALL_FIELD = 8;
const MOST_FOUND = 5;

const tiesOf = ({ ties }: Bracket, id?: string) =>
  ties.filter(({ playerIds }) => id && playerIds.includes(id));

export function Rounds({ bracket }: { bracket: Bracket }) {
  const { ties, tournament, entrants } = bracket;
  const { rounds } = tournament;
  const [chosen, setChosen] = useState<number>();
  const [sought, setSought] = useState("");
  const round = chosen ?? ties.find(({ winnerId }) => !winnerId)?.round ?? rounds;
  const own = tiesOf(bracket, playerId.value);
  const isBig = entrants.length > SMALL_FIELD;
  const inRound = ties.filter((tie) => tie.round === round);
  const shown = inRound.filter(({ decision }) => !isBig || decision !== TieDecision.BYE);
  const byes = inRound.length - shown.length;
  const step = (by: number, label: string, icon: "back" | "next") => (
    <Button
      kind="square"
      label={label}
      disabled={round + by < 1 || round + by > rounds}
      onClick={() => setChosen(round + by)}
    >
      <Icon name={icon} />
    </Button>
  );
  return (
    <>
      {isBig && !!own.length && (
        <section class="stack" aria-labelledby="own-path">
          <h2 id="own-path">Your path</h2>
          <Ties bracket={bracket} ties={own} label="Your matches" />
        </section>
      )}
      <section class="stack" aria-labelledby="bracket">
        <h2 id="bracket">Bracket</h2>
        {isBig && (
          <input
            type="search"
            aria-label="Find a player"
            placeholder="Find a player"
            maxLength={60}
            value={sought}
            onInput={(event) => setSought(event.currentTarget.value)}
          />
        )}
        {sought.trim() ? (
          <Found bracket={bracket} sought={sought.trim().toLowerCase()} />
        ) : (
          <>
            <div class="rounds">
              {step(-1, "Previous round", "back")}
              <select
                aria-label="Round"
                value={round}
                onChange={(event) => setChosen(Number(event.currentTarget.value))}
              >
                {Array.from({ length: rounds }, (_, i) => (
                  <option key={i} value={i + 1}>
                    {roundName(i + 1, rounds)}
                  </option>
                ))}
              </select>
              {step(1, "Next round", "next")}
            </div>
            <p class="muted" role="status">
              {roundName(round, rounds)}: {shown.filter(({ winnerId }) => winnerId).length} of{" "}
              {shown.length} decided.{!!byes && ` ${plural(byes, "player")} had a bye.`}
            </p>
            <Ties bracket={bracket} ties={shown} label={roundName(round, rounds)} />
          </>
        )}
      </section>
    </>
  );
}

function Found({ bracket, sought }: { bracket: Bracket; sought: string }) {
  const found = bracket.entrants.filter(({ player }) =>
    player?.name.toLowerCase().includes(sought),
  );
  return (
    <>
      <p class="muted" role="status">
        {plural(found.length, "player")} found.
        {found.length > MOST_FOUND && ` These are the first ${MOST_FOUND}.`}
      </p>
      {found.slice(0, MOST_FOUND).map(({ player }) => (
        <div key={player?.id} class="stack">
          <h3>
            <Name player={player} />
          </h3>
          <Ties
            bracket={bracket}
            ties={tiesOf(bracket, player?.id)}
            label={`Matches of ${player?.name}`}
          />
        </div>
      ))}
    </>
  );
}

function Ties({ bracket, ties, label }: { bracket: Bracket; ties: Tie[]; label: string }) {
  return (
    <ol class="ties" aria-label={label}>
      {ties.map((tie) => (
        <TieCard key={`${tie.round}.${tie.index}`} bracket={bracket} tie={tie} />
      ))}
    </ol>
  );
}

function progressOf({ winnerId, decision, liveMatchId, nextMatchAtMs, matchIds }: Tie): string {
  if (winnerId) return DECISIONS[decision] ?? "";
  const again = matchIds.length ? " again" : "";
  return liveMatchId ? `Playing${again}` : nextMatchAtMs ? `Starting${again}` : "";
}

function TieCard({ bracket, tie }: { bracket: Bracket; tie: Tie }) {
  const { tournament, playerOf } = bracket;
  const { round, index, playerIds, winnerId, liveMatchId } = tie;
  const isOwn = playerIds.includes(playerId.value ?? "-");
  const vacancy = (side: number) =>
    round > 1
      ? `Winner of ${tieName({ round: round - 1, index: 2 * index + side }, tournament.rounds).toLowerCase()}`
      : "No opponent";
  const names = playerIds.map((id) => playerOf(id)?.name || "A player");
  return (
    <li class="tie" aria-current={isOwn}>
      <small>
        {[tieName(tie, tournament.rounds), progressOf(tie)].filter(Boolean).join(" · ")}
      </small>
      {playerIds.map((id, side) => (
        <p key={side} class={!id || (winnerId && id !== winnerId) ? "beaten" : ""}>
          {id ? <Name player={playerOf(id)} /> : vacancy(side)}
          {id === playerId.value && <span class="tag">You</span>}
          {id && id === winnerId && (
            <>
              <Icon name="check" />
              <span class="unseen">, went through</span>
            </>
          )}
        </p>
      ))}
      {liveMatchId && !isOwn && <WatchLink matchId={liveMatchId} whom={names.join(" against ")} />}
    </li>
  );
}
