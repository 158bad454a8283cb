// Clash Cardz's table after some of its turns: the live table and the replay both show this.

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { sideName } from "../table/onlooker";
import { FLIP_MS, flipsAreOver } from "../table/pieces";
import { number, signed } from "../ui/words";
import { CardSheet, type Sheet } from "./CardSheet";
import { Log } from "./Log";
import type { Moment } from "./moment";
import { Seat } from "./Seat";
import { isOwn, isTeams, lanesOf, opposite, roleOf, teamOf } from "./seats";

const HP_PER_SEAT = 2000;

/** Its children are the controls. */
export function Board(props: Moment & { live?: boolean; children: ComponentChildren }) {
  const { match, view, turns } = props;
  const [sheet, setSheet] = useState<Sheet>();
  const turning = useTurning(turns.length);
  const moment = { match, view, turns: turning ? turns.slice(0, -1) : turns };
  return (
    <div class={`duel ${isTeams(match) ? "teams" : ""}`}>
      <div class="healths">
        {[match.seat, opposite(match.seat)].map((seat) => (
          <Health key={seat} moment={moment} seat={seat} />
        ))}
      </div>
      <div class="lanes">
        {lanesOf(match)
          .flat()
          .map((seat) => (
            <Seat
              key={seat}
              moment={moment}
              seat={seat}
              flip={turns.at(-1)}
              live={!!props.live}
              onShow={setSheet}
            />
          ))}
      </div>
      <Log
        moment={moment}
        turning={turning}
        onShow={({ card }) => setSheet({ title: card.name, cards: [{ card }] })}
      />
      {props.children}
      {sheet && <CardSheet {...sheet} onClose={() => setSheet(undefined)} />}
    </div>
  );
}

/** Whether this turn's cards are still turning over. Until they have, nothing tells its outcome. */
function useTurning(turn: number): boolean {
  const [turned, setTurned] = useState(0);
  useEffect(() => {
    setTurned(0);
    let isCurrent = true;
    // A slow device starts the animation late.
    const tell = () => flipsAreOver().then(() => isCurrent && setTurned(turn));
    const timer = setTimeout(tell, FLIP_MS);
    return () => {
      clearTimeout(timer);
      isCurrent = false;
    };
  }, [turn]);
  return turned !== turn && turn > 0;
}

function Health({ moment: { match, turns }, seat }: { moment: Moment; seat: number }) {
  const full = (HP_PER_SEAT * match.players.length) / 2;
  const hp = turns.at(-1)?.hp[seat % 2] ?? full;
  const change = hp - (turns.at(-2)?.hp[seat % 2] ?? full);
  const own = isOwn(match, seat);
  const named = sideName(match, seat);
  return (
    <section
      class={`health ${teamOf(match, seat)}`}
      aria-label={named ? `The hp of ${named}` : own ? "Your side" : "The other side"}
    >
      <p class="owner">
        {named ?? (isTeams(match) ? (own ? "Your team" : "Their team") : roleOf(match, seat))}
      </p>
      <p class="score">
        {number(hp)}
        <small> hp</small>
      </p>
      {!!change && (
        <p key={turns.length} class={`change ${change > 0 ? "gain" : "loss"}`}>
          {signed(change)}
        </p>
      )}
      <div class="bar">
        <div style={{ width: `${Math.min(100, Math.max(0, (100 * hp) / full))}%` }} />
      </div>
    </section>
  );
}
