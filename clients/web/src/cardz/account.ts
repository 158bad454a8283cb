// A turn of Clash Cardz in words.

import {
  type CardCopy,
  type ClashCardzView,
  EffectKind,
  StepKind,
  type Turn,
  type TurnStep,
} from "@v1/clash_cardz_pb";
import type { Match } from "@v1/match_pb";

export const cardOf = (view: ClashCardzView, id?: string) => view.cards.find((c) => c.id === id);

/** DAMAGE_BOOSTING_2 is "Damage Boosting II". */
export function effectName(kind: EffectKind | undefined): string {
  if (!kind) return "";
  const word = (w: string) => (Number(w) ? "I".repeat(Number(w)) : w[0] + w.slice(1).toLowerCase());
  return (EffectKind[kind] ?? "EFFECT").split("_").map(word).join(" ");
}

// The marks keep a right-to-left name from reordering the sentence around it.
export const whoIs = (match: Match, seat: number) =>
  seat === match.seat ? "You" : `\u2068${match.players[seat]?.name || "A player"}\u2069`;

export const isCoin = ({ kind }: TurnStep) => kind === StepKind.HEADS || kind === StepKind.TAILS;

export function accountOf(match: Match, view: ClashCardzView, turn: Turn): string[] {
  const name = (id?: string) => cardOf(view, id)?.name ?? id ?? "a card";
  const flips = turn.lanes.map(({ winner }, lane) => {
    const [first, second] = [2 * lane, 2 * lane + 1];
    if (winner === undefined)
      return `${name(turn.flipped[first])} ties with ${name(turn.flipped[second])}.`;
    const loser = winner === first ? second : first;
    return `${whoIs(match, winner)} won the flip: ${name(turn.flipped[winner])} beats ${name(turn.flipped[loser])}.`;
  });
  const isBefore = (step: TurnStep) => isCoin(step) || step.kind === StepKind.MILLED;
  const tell = (step: TurnStep) =>
    sentence(step, whoIs(match, step.seat), (copy) => name(copy?.cardId));
  return [
    ...turn.steps.filter(isBefore).map(tell),
    ...flips,
    ...turn.steps.filter((step) => !isBefore(step)).map(tell),
  ].filter(Boolean);
}

function sentence(step: TurnStep, who: string, name: (copy?: CardCopy) => string): string {
  const whom = who === "You" ? "you" : who;
  const cause = name(step.cause) + (step.effect ? `’s ${effectName(step.effect)}` : "");
  const other = name(step.other);
  switch (step.kind) {
    case StepKind.HEADS:
      return `${who} flipped heads for ${cause}.`;
    case StepKind.TAILS:
      return `${who} flipped tails for ${cause}.`;
    case StepKind.MILLED:
      return `${who} lost ${other} from the draw pile.`;
    case StepKind.REVIVED:
      return `${cause} put ${other} back under the draw pile.`;
    case StepKind.PRIORITY_WON:
      return `${cause} decided the flip.`;
    case StepKind.PRIORITY_LOST:
      return `${cause} was wasted, because of the tails.`;
    case StepKind.ACTIVATED:
      return `${cause} activated.`;
    case StepKind.CONDITION_UNMET:
      return `${cause} did not activate: its condition was not met.`;
    case StepKind.EFFECT_STOPPED:
      return `${cause} stopped ${other}’s effect.`;
    case StepKind.ATTACK_BLOCKED:
      return `${cause} kept ${other} from hitting.`;
    case StepKind.HEAL_BLOCKED:
      return `${cause} kept ${other} from healing.`;
    case StepKind.HIT:
      return `${step.other ? `${other}, through ${cause},` : cause} hit ${whom} for ${step.amount}.`;
    case StepKind.BOOSTED:
      return `${cause} added ${step.amount} damage${step.other ? `, for ${other}` : ""}.`;
    case StepKind.REDUCED:
      return `${cause} saved ${whom} ${step.amount} damage.`;
    case StepKind.HEALED:
      return `${cause} healed ${whom} for ${step.amount}.`;
    default:
      return "";
  }
}
