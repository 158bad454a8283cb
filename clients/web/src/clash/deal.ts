// How Card Clash's deck becomes hands.

import type { Clash } from "@v1/card_clash_pb";

const RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"];
export const SLOTS = [0, 1, 2, 3];

export const UNSHUFFLED = [
  ...RANKS.flatMap((rank) => [..."CDHS"].map((suit) => rank + suit)),
  "Joker",
  "Joker",
];

/** Both hands before each clash, and after the last. An empty slot is "". */
export function handsThrough(deck: string[], clashes: Clash[]): string[][][] {
  let hands = [0, 1].map((seat) => SLOTS.map((slot) => deck[2 * slot + seat] ?? ""));
  let drawn = 2 * SLOTS.length;
  const all = [hands];
  for (const { slots } of clashes) {
    hands = hands.map((hand, seat) =>
      hand.map((card, slot) => (slot === slots[seat] ? (deck[drawn++] ?? "") : card)),
    );
    all.push(hands);
  }
  return all;
}
