// What a tap on a card shows: the whole card, and what its words mean.

import type { CardDefinition } from "@v1/clash_cardz_pb";
import { Button, Dialog } from "../ui/parts";
import { Card } from "./Card";
import { type TERMS, termsOn } from "./terms";

export interface Sheet {
  title: string;
  cards: { card: CardDefinition; note?: string }[];
}

export function CardSheet({ title, cards, onClose }: Sheet & { onClose(): void }) {
  return (
    <Dialog title={title} onClose={onClose}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so a keyboard must reach it */}
      <section class="sheet" aria-label="Cards" tabIndex={0}>
        <ul>
          {cards.map(({ card, note }, i) => (
            <li key={`${card.id}${i}`}>
              {note && <p>{note}</p>}
              <Card card={card} />
            </li>
          ))}
        </ul>
        <div>
          <p>A card that wins its flip hits for its damage, heals, and uses its effect.</p>
          <Glossary terms={termsOn(cards.map(({ card }) => card))} />
        </div>
      </section>
      <Button onClick={onClose}>Close</Button>
    </Dialog>
  );
}

export function Glossary({ terms }: { terms: typeof TERMS }) {
  return (
    <dl class="glossary">
      {terms.map(({ term, meaning }) => (
        <div key={term}>
          <dt>{term}</dt> <dd>{meaning}</dd>
        </div>
      ))}
    </dl>
  );
}
