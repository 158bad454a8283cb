import type { Match } from "@v1/match_pb";

export function cardsShown({ state }: Match): string[][] {
  if (state?.view.case === "cardClash") return state.view.value.clashes.map((c) => c.cards);
  return state?.view.value?.turns.map((turn) => turn.flipped) ?? [];
}
