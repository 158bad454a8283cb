// Finds the cards that a player means by a few typed words.

import { type CardDefinition, EffectKind } from "@v1/clash_cardz_pb";
import { ELEMENTS, effectTitle } from "./Card";

type Test = (card: CardDefinition) => boolean;

/** "C.N.S" is "cns", and "Boosting 2" is "boosting ii". */
function wordsOf(text: string): string[] {
  const plain = text.normalize("NFKD").toLowerCase();
  const words = plain.replace(/[\p{M}.'’]/gu, "").match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.map((word) => (/^[123]$/.test(word) ? "i".repeat(Number(word)) : word));
}

const labels = (card: CardDefinition) =>
  wordsOf([card.name, ...card.groups, effectTitle(card)].join(" "));

const everything = (card: CardDefinition) => [
  ...labels(card),
  ...wordsOf(`${card.rulesText} ${ELEMENTS[card.element]?.name} ${card.damage} ${card.heal || ""}`),
];

const starts = (words: string[], typed: string) => words.some((word) => word.startsWith(typed));

/** What a word may mean, likeliest first. "Red" is an element before it is the start of "Reduction". */
function readingsOf(word: string): Test[] {
  return [
    (card) => ELEMENTS[card.element]?.name.toLowerCase() === word,
    (card) =>
      /^heal(s|ing|ers?)?$/.test(word) &&
      (card.heal > 0 || card.effect?.kind === EffectKind.CONVERSION_HEAL),
    (card) => labels(card).includes(word),
    (card) => starts(labels(card), word),
    (card) => starts(everything(card), word),
    (card) => labels(card).join("").includes(word),
  ];
}

/** Every word must fit. Those after "with" name the effect's condition. */
export function search(cards: CardDefinition[], typed: string): CardDefinition[] {
  const words = wordsOf(typed);
  const split = words.includes("with") ? words.indexOf("with") : words.length;
  const tests = words
    .slice(0, split)
    .map((word) => readingsOf(word).find((reading) => cards.some(reading)) ?? (() => false));
  if (split < words.length) {
    const wanted = words.slice(split + 1);
    tests.push(({ effect }) => {
      const condition = wordsOf(effect?.condition ?? "");
      return !!condition.length && wanted.every((word) => starts(condition, word));
    });
  }
  const meant = cards.filter((card) => tests.every((test) => test(card)));
  if (meant.length) return meant;
  return cards.filter((card) => words.every((word) => starts(everything(card), word)));
}
