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
  const steps = turns.flatMap((turn) => turn.steps).filter((step) => step.seat === seat);
  const count = (kind: StepKind) => steps.filter((step) => step.kind === kind).length;
  const flipped = turns.filter((turn) => turn.flipped.length).length;
  return view.deck.length - flipped - count(StepKind.MILLED) + count(StepKind.REVIVED);
}
