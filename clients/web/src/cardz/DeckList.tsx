// The cards in a deck that is being built, and the buttons that change their number.

import type { CardDefinition } from "@v1/clash_cardz_pb";
import { useState } from "preact/hooks";
import { Icon } from "../ui/Icon";
import { Button } from "../ui/parts";
import { ElementMark, effectTitle } from "./Card";
import { CardSheet } from "./CardSheet";
import { DECK_SIZE, MOST_COPIES } from "./decks";
import { type Copies, sizeOf } from "./drafts";

interface Editing {
  copies: Copies;
  onChange(copies: Copies): void;
}

export function DeckList({ cards, ...editing }: Editing & { cards: CardDefinition[] }) {
  const [shown, setShown] = useState<CardDefinition>();
  const held = cards
    .filter((card) => editing.copies.has(card.id))
    .sort((a, b) => a.element - b.element);
  if (!held.length) return <p class="empty">No cards yet.</p>;
  return (
    <>
      <ul class="deck-list" aria-label="In this deck">
        {held.map((card) => (
          <li key={card.id}>
            <button type="button" class="bare grow" onClick={() => setShown(card)}>
              <ElementMark element={card.element} />
              <span>
                <strong>{card.name}</strong>
                <small>
                  {card.damage} damage{!!card.heal && ` · ${card.heal} heal`}
                  {card.effect && ` · ${effectTitle(card)}`}
                </small>
              </span>
            </button>
            <Stepper card={card} {...editing} inList />
          </li>
        ))}
      </ul>
      {shown && (
        <CardSheet
          title={shown.name}
          cards={[{ card: shown }]}
          onClose={() => setShown(undefined)}
        />
      )}
    </>
  );
}

export function Stepper(props: Editing & { card: CardDefinition; inList?: boolean }) {
  const { card, copies, inList } = props;
  const count = copies.get(card.id) ?? 0;

  function add(change: number) {
    const next = new Map(copies).set(card.id, count + change);
    if (!next.get(card.id)) next.delete(card.id);
    props.onChange(next);
  }

  return (
    <div class={`stepper ${count ? "held" : ""}`}>
      <Button
        kind="small square"
        label={`${inList ? "One fewer" : "Remove"} ${card.name}`}
        disabled={!count}
        onClick={() => add(-1)}
      >
        <Icon name="minus" />
      </Button>
      <span>{inList ? count : `${count} of ${MOST_COPIES}`}</span>
      <Button
        kind="small square"
        label={`${inList ? "One more" : "Add"} ${card.name}`}
        disabled={count >= MOST_COPIES || sizeOf(copies) >= DECK_SIZE}
        onClick={() => add(1)}
      >
        <Icon name="plus" />
      </Button>
    </div>
  );
}
