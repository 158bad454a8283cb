// The parts of Card Clash's table that the replay shows too.

import type { Clash } from "@v1/card_clash_pb";
import { PlayingCard } from "../art/PlayingCard";
import { Flipping } from "../table/pieces";
import { Icon } from "../ui/Icon";
import { CLASHES, headline, ROUND, story, verdictOf } from "./story";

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
