// The parts of Card Clash's table that the replay or a spectator's table shows too.

import type { CardClashView, Clash } from "@v1/card_clash_pb";
import type { Match } from "@v1/match_pb";
import { PlayingCard } from "../art/PlayingCard";
import { Flipping, Side } from "../table/pieces";
import { Icon } from "../ui/Icon";
import { plural } from "../ui/words";
import { CLASHES, headline, ROUND, scoreAfter, story, verdictOf } from "./story";

const MARKS = { won: "check", lost: "cross", tied: "equal" } as const;

export function PlayedCard({ clash, seat, own }: { clash: Clash; seat: number; own: boolean }) {
  const points = clash.points[seat];
  return (
    <div class={`spot ${own ? "own" : "foe"} ${verdictOf(clash, seat)}`}>
      <div class="fighter">
        <Flipping back={<PlayingCard code="?" />}>
          <PlayingCard code={clash.cards[seat] ?? "?"} />
        </Flipping>
      </div>
      {!!points && <span class="points">+{points}</span>}
      {clash.boosted[seat] && (
        <span class="badge boost">
          <Icon name="bolt" />
          Boost +3
        </span>
      )}
      {clash.timedOut[seat] && (
        <span class="badge late">
          <Icon name="history" />
          Timed out
        </span>
      )}
    </div>
  );
}

export function Verdict({ clash, seat, names }: { clash: Clash; seat: number; names?: string[] }) {
  return (
    <p class={`call verdict ${verdictOf(clash, seat)} ${clash.upset ? "upset" : ""}`}>
      {headline(clash, seat, names)}
      {clash.doubled && <span class="stakes">FINAL ×2</span>}
    </p>
  );
}

export function Track(props: { clashes: Clash[]; seat: number; turn: number; names?: string[] }) {
  const { clashes, seat, turn, names } = props;
  const numbers = Array.from({ length: Math.max(CLASHES, turn, clashes.length) }, (_, i) => i + 1);
  return (
    <ol class="track" aria-label="Clashes so far">
      {numbers.map((number) => {
        const clash = clashes[number - 1];
        const verdict = clash && verdictOf(clash, seat);
        const doubled = number % ROUND === 0 && number <= CLASHES;
        return (
          <li
            key={number}
            class={`${verdict ?? (number === turn ? "open" : "")} ${doubled ? "doubled" : ""}`}
            aria-hidden={!clash}
          >
            {verdict ? <Icon name={MARKS[verdict]} /> : doubled && "×2"}
            {clash && <span class="unseen">{story(clash, seat, names)}</span>}
          </li>
        );
      })}
    </ol>
  );
}

export const stakesOf = (view?: CardClashView) =>
  view?.suddenDeath ? "SUDDEN DEATH" : view?.doubled ? "FINAL ×2" : "";

export function Scores({
  match,
  view,
  counted,
}: {
  match: Match;
  view?: CardClashView;
  counted: Clash[];
}) {
  const { seat } = match;
  return (
    <div class="scoreboard">
      {[seat, 1 - seat].map((of) => (
        <Side key={of} match={match} own={of === seat}>
          <div class="tally">
            <p class="score" key={scoreAfter(counted, of)}>
              {scoreAfter(counted, of)}
              <span class="unseen"> points</span>
            </p>
            <Boosts left={view?.boosts[of] ?? 0} />
          </div>
        </Side>
      ))}
    </div>
  );
}

function Boosts({ left }: { left: number }) {
  return (
    <p class="boosts" role="img" aria-label={`${plural(left, "Boost")} left`}>
      {[1, 2].map((n) => (
        <span key={n} class={n <= left ? "held" : ""}>
          <Icon name="bolt" />
        </span>
      ))}
    </p>
  );
}

export function Waiting(props: {
  own?: boolean;
  label?: string;
  locked: boolean;
  boost?: boolean;
}) {
  const { own, label, locked, boost } = props;
  return (
    <div class={`spot ${own ? "own" : "foe"} ${locked ? "locked" : "vacant"}`}>
      {locked ? <PlayingCard code="?" /> : label}
      {boost && (
        <span class="badge boost">
          <Icon name="bolt" />
          Boost
        </span>
      )}
    </div>
  );
}
