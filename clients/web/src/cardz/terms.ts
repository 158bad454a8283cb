// The words on the cards that a newcomer cannot guess.

import type { CardDefinition } from "@v1/clash_cardz_pb";

export const TERMS = [
  {
    term: "Active",
    meaning:
      "A card is active from its flip until it is discarded. A lasting effect keeps it active.",
    pattern: /\(with |\bally\b/,
  },
  {
    term: "With",
    meaning:
      "The effect works only if another active card, on either side, has that name or is in that group.",
    pattern: /\(with /,
  },
  {
    term: "Ally",
    meaning: "Another active card of yours, or of your teammate’s.",
    pattern: /\bally\b/,
  },
  {
    term: "Attacking turn",
    meaning: "A turn whose flip has a winner, whoever that is. Only these run an effect down.",
    pattern: /attacking turn/,
  },
  {
    term: "Tie",
    meaning:
      "Two cards of one element. Neither hits, heals or uses its effect. Both stay active until the next attacking turn is over.",
  },
  {
    term: "Foe",
    meaning: "The player opposite the card’s owner.",
    pattern: /\bfoe\b/,
  },
];

export const termsOn = (cards: CardDefinition[]) =>
  TERMS.filter(({ pattern }) => cards.some((card) => pattern?.test(card.rulesText)));
