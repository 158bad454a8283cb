// A match of Clash Cardz after some of its turns.

import { type ClashCardzView, StepKind, type Turn } from "@v1/clash_cardz_pb";
import type { Match } from "@v1/match_pb";

export interface Moment {
  match: Match;
  view: ClashCardzView;
  /** The turns played so far. */
  turns: Turn[];
}

export const cardOf = (view: ClashCardzView, id?: string) => view.cards.find((c) => c.id === id);

export function cardsToDraw({ view, turns }: Moment, seat: number): number {
  // An onlooker is shown no deck.
  const dealt = view.deck.length || (view.piles[seat]?.cardsToDraw ?? 0) + drawn(view.turns, seat);
  return dealt - drawn(turns, seat);
}

function drawn(turns: Turn[], seat: number): number {
  const steps = turns.flatMap((turn) => turn.steps).filter((step) => step.seat === seat);
  const count = (kind: StepKind) => steps.filter((step) => step.kind === kind).length;
  const flipped = turns.filter((turn) => turn.flipped.length).length;
  return flipped + count(StepKind.MILLED) - count(StepKind.REVIVED);
}
