import type { CardDefinition } from "@v1/clash_cardz_pb";
import { ELEMENTS, ElementMark } from "./Card";
import type { Copies } from "./drafts";

/** How many cards of each element. */
export function Mix({ cards, copies }: { cards: CardDefinition[]; copies: Copies }) {
  return (
    <p class="mix">
      {Object.keys(ELEMENTS)
        .map(Number)
        .map((element) => (
          <span key={element}>
            <ElementMark element={element} />
            {cards.reduce(
              (sum, c) => sum + (c.element === element ? (copies.get(c.id) ?? 0) : 0),
              0,
            )}
          </span>
        ))}
    </p>
  );
}
