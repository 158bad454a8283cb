// The account of the last turn, and under it the earlier ones.

import type { Turn } from "@v1/clash_cardz_pb";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { number } from "../ui/words";
import { accountOf, endOf, type Line, type Owned } from "./account";
import { ElementCycle } from "./Card";
import type { Moment } from "./moment";
import { isTeams, laneOf, lanesOf, roleOf, teamOf, whose } from "./seats";

type OnShow = (owned: Owned) => void;

/** While the cards are `turning`, the moment is the one before. */
export function Log(props: { moment: Moment; turning: boolean; onShow: OnShow }) {
  const { moment, turning } = props;
  const last = turning ? undefined : moment.turns.at(-1);
  const earlier = last ? moment.turns.slice(0, -1) : moment.turns;
  const box = useRef<HTMLElement>(null);
  useLayoutEffect(() => box.current?.scrollTo(0, 0), [last?.number]);
  const past = useMemo(
    () =>
      earlier.toReversed().map((turn) => (
        <div key={turn.number} class="earlier">
          <h3>Earlier: turn {turn.number}</h3>
          <Lanes moment={moment} turn={turn} />
        </div>
      )),
    [earlier.length],
  );
  const end = last && endOf(moment);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so a keyboard must reach it
    <section ref={box} class="account" aria-label="Account of each turn" tabIndex={0}>
      <div role="status">
        {last && (
          <>
            <h3>What happened in turn {last.number}</h3>
            <Lanes moment={moment} turn={last} onShow={props.onShow} />
            {end && <p class="end">{end}</p>}
          </>
        )}
        {turning && <p aria-hidden="true">The cards are turning…</p>}
        {!last && !turning && <Primer teams={isTeams(moment.match)} />}
      </div>
      {past}
    </section>
  );
}

function Primer({ teams }: { teams: boolean }) {
  return (
    <div class="primer">
      <p>
        Each turn, everyone flips their top card. The element decides which{" "}
        {teams ? "card of each row" : "card"} wins.
      </p>
      <ElementCycle />
      <p>The winner hits, heals and uses its effect. Tap any card to read it.</p>
      <p>When hp or cards run out, the {teams ? "team" : "player"} with more hp wins.</p>
    </div>
  );
}

function Lanes({ moment, turn, onShow }: { moment: Moment; turn: Turn; onShow?: OnShow }) {
  const { match } = moment;
  return (
    <>
      {lanesOf(match).map(([own, foe]) => (
        <ol key={own} aria-label={`${roleOf(match, own)} against ${roleOf(match, foe)}`}>
          {accountOf(moment, turn, laneOf(own)).map((line, i) => (
            <li key={`${turn.number}.${i}`}>
              <Words moment={moment} line={line} onShow={onShow} />
            </li>
          ))}
        </ol>
      ))}
    </>
  );
}

/** What must stay on the line of the card's name before it. A line may break after a button. */
const punctuation = (part?: Line[number]) =>
  typeof part === "string" ? (/^[:,.]/.exec(part)?.[0] ?? "") : "";

function Words({
  moment: { match },
  line,
  onShow,
}: {
  moment: Moment;
  line: Line;
  onShow?: OnShow;
}) {
  const parts = line.map((part, i) => {
    if (typeof part === "string")
      return typeof line[i - 1] === "object" ? part.slice(punctuation(part).length) : part;
    if (typeof part === "number") return <b key={`${i}`}>{number(part)}</b>;
    const owner = whose(match, part.seat);
    return (
      <span key={`${i}`} class={`owned ${teamOf(match, part.seat)}`}>
        {i ? owner : owner.charAt(0).toUpperCase() + owner.slice(1)}{" "}
        <span class="unbroken">
          {onShow ? (
            <button type="button" class="bare" onClick={() => onShow(part)}>
              {part.card.name}
            </button>
          ) : (
            part.card.name
          )}
          {punctuation(line[i + 1])}
        </span>
      </span>
    );
  });
  return <>{parts}</>;
}
