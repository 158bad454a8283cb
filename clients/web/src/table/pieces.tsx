// What a live table and a replay both show. None of it knows who is logged in.

import type { Match } from "@v1/match_pb";
import type { ComponentChildren } from "preact";
import { Person } from "../ui/parts";
import { sideName } from "./onlooker";

/** How long a card takes to turn over. Whatever would give it away waits for this. */
export const FLIP_MS = 500;

export function Side(props: { match: Match; own: boolean; children: ComponentChildren }) {
  const { players, seat } = props.match;
  const side = players
    .map((player, other) => ({ player, other }))
    .filter(({ other }) => (other % 2 === seat % 2) === props.own);
  // The player's own lane comes first, whichever seat it drew.
  if (seat >= 2) side.reverse();
  return (
    <section
      class={`side ${props.own ? "own" : "foe"}`}
      aria-label={
        sideName(props.match, props.own ? seat : seat ^ 1) ??
        (props.own ? "Your side" : "The other side")
      }
    >
      {side.map(({ player, other }) => (
        <Person key={`${player.id}${other}`} player={player} />
      ))}
      {props.children}
    </section>
  );
}

/** Turns its card face up when it appears. */
export function Flipping(props: { back: ComponentChildren; children: ComponentChildren }) {
  return (
    <div class="flipping">
      <div class="back">{props.back}</div>
      <div class="front">{props.children}</div>
    </div>
  );
}

export function flipsAreOver(): Promise<unknown> {
  const flips = [...document.querySelectorAll(".flipping")].flatMap((card) => card.getAnimations());
  return Promise.allSettled(flips.map((flip) => flip.finished));
}
