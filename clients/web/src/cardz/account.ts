// A turn of Clash Cardz in words. Each line says whose card did what, and to which side.

import {
  Blocks,
  type CardCopy,
  type CardDefinition,
  EffectKind,
  StepKind,
  type Turn,
  type TurnStep,
} from "@v1/clash_cardz_pb";
import type { Match } from "@v1/match_pb";
import { number, plural } from "../ui/words";
import { ELEMENTS, effectTitle } from "./Card";
import { cardOf, cardsToDraw, type Moment } from "./moment";
import { laneOf, opposite, sideOf, whom, whose } from "./seats";

/** A card, with the seat that owns it. */
export interface Owned {
  card: CardDefinition;
  seat: number;
}

/** A number is an amount of hp. */
export type Line = (string | number | Owned)[];

const HAUNT_DIVISOR = 4;
const BEFORE_THE_FLIP = [StepKind.HEADS, StepKind.TAILS, StepKind.PRIORITY_LOST];
// These have their say in another step's line.
const TOLD_ELSEWHERE = [StepKind.MILLED, StepKind.PRIORITY_WON];

function line(words: TemplateStringsArray, ...values: (Line[number] | Line)[]): Line {
  return words.flatMap((word, i) => [word, values[i] ?? []].flat()).filter((part) => part !== "");
}

const elementName = (element?: number) => ELEMENTS[element ?? 0]?.name ?? "";

function owned({ view }: Moment, copy?: Pick<CardCopy, "cardId" | "seat">): Owned | string {
  const card = cardOf(view, copy?.cardId);
  return card && copy ? { card, seat: copy.seat } : "a card";
}

/** What happened in one lane. */
export function accountOf(moment: Moment, turn: Turn, lane: number): Line[] {
  const steps = turn.steps.filter((step) => laneOf(step.seat) === lane);
  const runs = runsOf(steps.filter(({ kind }) => !TOLD_ELSEWHERE.includes(kind)));
  const tell = (before: boolean) =>
    runs
      .filter(([first]) => BEFORE_THE_FLIP.includes(first.kind) === before)
      .map((run) => sentence(moment, run, steps));
  return [...tell(true), flip(moment, turn, lane, steps), ...tell(false)].filter((l) => l.length);
}

/** Why no turn follows the last of these, if none does. */
export function endOf(moment: Moment): string {
  const { match, turns } = moment;
  const hp = turns.at(-1)?.hp ?? [];
  const sides = [0, 1].filter((side) => (hp[side] ?? 1) <= 0).map((side) => sideOf(match, side));
  if (sides.length) return `The match is over: ${sides.join(" and ")} ran out of hp.`;
  const empty = match.players.map((_, seat) => seat).filter((seat) => !cardsToDraw(moment, seat));
  if (!empty.length || !turns.length) return "";
  const who =
    empty.length === match.players.length
      ? "everyone"
      : empty.map((seat) => whom(match, seat)).join(" and ");
  return `The match is over: ${who} ran out of cards, so the hp decides.`;
}

type Run = [TurnStep, ...TurnStep[]];

/** One card doing one thing several times makes one line. */
function runsOf(steps: TurnStep[]): Run[] {
  const runs = new Map<string, Run>();
  for (const step of steps) {
    const key = [step.kind, step.effect, step.cause?.seat, step.cause?.turn].join();
    runs.set(key, [...(runs.get(key) ?? []), step] as Run);
  }
  return [...runs.values()];
}

function flip(moment: Moment, turn: Turn, lane: number, steps: TurnStep[]): Line {
  if (!turn.lanes[lane]) return [];
  const { winner } = turn.lanes[lane];
  const first = winner ?? 2 * lane + (moment.match.seat % 2);
  const card = (seat: number) => owned(moment, { cardId: turn.flipped[seat] ?? "", seat });
  const element = (seat: number) => elementName(cardOf(moment.view, turn.flipped[seat])?.element);
  const [one, other] = [card(first), card(opposite(first))];
  if (winner === undefined)
    return line`${one} ties with ${other}: both are ${element(first)}. Neither hits, and both stay active.`;
  const priority = steps.find(({ kind }) => kind === StepKind.PRIORITY_WON);
  return priority
    ? line`${one} beats ${other}, whatever the elements: ${owned(moment, priority.cause)} gave it Priority.`
    : line`${one} wins: ${element(first)} beats ${element(opposite(first))}.`;
}

function sentence(moment: Moment, run: Run, steps: TurnStep[]): Line {
  const [step] = run;
  const { match } = moment;
  const cause = owned(moment, step.cause);
  if (typeof cause === "string") return [];
  const { card } = cause;
  const title = effectTitle(card);
  const by = step.effect ? ` (${title})` : "";
  const [who, side] = [whom(match, step.seat), sideOf(match, step.seat)];
  const amount = run.reduce((sum, each) => sum + each.amount, 0);
  const others = run.flatMap((each, i) => [i ? " and " : "", owned(moment, each.other)]);
  const allies = (kind = "") => `${run.length} ${kind}${run.length > 1 ? "allies" : "ally"}`;
  switch (step.kind) {
    case StepKind.HEADS:
    case StepKind.TAILS:
      return line`${cause} tosses a coin${by}: ${toss(moment, step, steps)}.`;
    case StepKind.REVIVED:
      return line`${cause} puts ${others} back in the deck${by}.`;
    case StepKind.PRIORITY_LOST:
      return line`${cause} loses its Priority, because of the tails.`;
    case StepKind.ACTIVATED: {
      const hasActed = steps.some(
        (other) =>
          other !== step && other.effect === step.effect && isSame(other.cause, step.cause),
      );
      const does = hasActed && step.effect !== EffectKind.DISABLE ? "" : promise(match, cause);
      return does ? line`${cause} uses ${title}: ${does}.` : [];
    }
    case StepKind.CONDITION_UNMET: {
      const needed = card.effect?.condition ?? "";
      const article = [card.name, ...card.groups].includes(needed) ? "another" : "an";
      return line`${cause} can’t use ${title}: it needs ${article} active ${needed} card.`;
    }
    case StepKind.EFFECT_STOPPED: {
      const stopped = cardOf(moment.view, step.other?.cardId);
      return line`${cause} keeps ${others} from using ${stopped ? effectTitle(stopped) : "its effect"}${by}.`;
    }
    case StepKind.ATTACK_BLOCKED:
      return line`${cause} keeps ${others} from hitting${by}.`;
    case StepKind.HEAL_BLOCKED:
      return line`${cause} keeps ${others} from healing${by}.`;
    case StepKind.HIT:
      return step.other
        ? line`${cause} makes ${allies()} hit ${side} for ${amount}${by}.`
        : line`${cause} hits ${side} for ${amount}${by}.`;
    case StepKind.BOOSTED: {
      const why = step.other ? `, for ${allies(`${elementName(card.effect?.element)} `)}` : "";
      return line`${cause} adds ${amount} to the hit on ${side}${why}${by}.`;
    }
    case StepKind.REDUCED:
      return line`${cause} spares ${side} ${amount} of that damage${by}.`;
    case StepKind.HEALED:
      return line`${cause} heals ${side} for ${amount}${by}.`;
    default:
      return line`${cause} acts on ${who}${by}.`;
  }
}

const isSame = (a?: CardCopy, b?: CardCopy) => a?.seat === b?.seat && a?.turn === b?.turn;

function toss(moment: Moment, step: TurnStep, steps: TurnStep[]): Line {
  const who = whom(moment.match, step.seat);
  const isHeads = step.kind === StepKind.HEADS;
  const face = isHeads ? "heads" : "tails";
  if (step.effect === EffectKind.INFATUATION)
    return line`${face}, so ${who} ${isHeads ? "can" : "can’t"} attack this turn`;
  const milled = steps.find(({ kind, seat }) => kind === StepKind.MILLED && seat === step.seat);
  return milled
    ? line`${face}, so ${owned(moment, milled.other)} is discarded unplayed`
    : line`${face}, so ${whose(moment.match, step.seat)} deck loses no card`;
}

/** What an effect that has just activated will do, or why it has done nothing. */
function promise(match: Match, { card, seat }: Owned): string {
  const { effect } = card;
  if (!effect) return "";
  const foe = opposite(seat);
  const percent = `${effect.percent}%`;
  const element = elementName(effect.element);
  const turns = `for ${plural(effect.turns || 1, "attacking turn")}`;
  const hits = (amount: number) =>
    `${turns}, it will hit ${sideOf(match, foe)} for ${number(amount)}`;
  const damage = `the damage dealt by ${whom(match, foe)}`;
  switch (effect.kind) {
    case EffectKind.DAMAGE_BOOSTING_1:
      return `${whose(match, seat)} next ${elementName(card.element)} hit will gain ${percent}`;
    case EffectKind.DAMAGE_BOOSTING_2:
      return `it adds nothing, with no ${element} ally`;
    case EffectKind.MULTI_ATTACK_1:
      return `${turns}, it will hit ${sideOf(match, foe)} again`;
    case EffectKind.MULTI_ATTACK_2:
      return `${turns}, each of its allies will hit ${sideOf(match, foe)}`;
    case EffectKind.HAUNT:
      return hits(Math.floor(card.damage / HAUNT_DIVISOR));
    case EffectKind.CONVERSION_HEAL:
      return `${turns}, ${percent} of ${damage} will heal ${sideOf(match, seat)} instead`;
    case EffectKind.DAMAGE_REDUCTION:
      return `${turns}, ${damage} will be ${percent} less`;
    case EffectKind.DAMAGE_REFLECTING:
      return `${turns}, ${percent} of ${damage} will also hit ${sideOf(match, foe)}`;
    case EffectKind.DAMAGE_NERFING:
      return `${whose(match, foe)} next ${element} hit will lose ${percent}`;
    case EffectKind.PRIORITY:
      return `${whom(match, seat)} will win the next flip`;
    case EffectKind.STUN: {
      const blocked = effect.blocks === Blocks.BOTH ? "attack or heal" : Blocks[effect.blocks];
      return `${turns}, ${whom(match, foe)} can’t ${blocked?.toLowerCase()}`;
    }
    case EffectKind.INFATUATION:
      return `${turns}, ${whom(match, foe)} can attack only on a coin’s heads`;
    case EffectKind.ROULETTE:
      return `next turn, a coin may discard ${whose(match, foe)} top card`;
    case EffectKind.DISABLE:
      return `${whose(match, foe)} effects do nothing this turn`;
    case EffectKind.REVIVE:
      return "there is no discarded card to bring back";
    default:
      return "it changes nothing this turn";
  }
}
