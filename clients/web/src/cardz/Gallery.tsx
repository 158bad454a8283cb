import type { CardDefinition } from "@v1/clash_cardz_pb";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../ui/Icon";
import { Choice } from "../ui/parts";
import { Card, ELEMENTS } from "./Card";
import { search } from "./search";

export function Gallery(props: {
  cards: CardDefinition[];
  under?(card: CardDefinition): ComponentChildren;
}) {
  const [element, setElement] = useState(0);
  const [typed, setTyped] = useState("");
  const shown = search(props.cards, typed).filter((card) => !element || card.element === element);
  const elements = Object.entries(ELEMENTS).map(
    ([value, { name, icon }]): [number, ComponentChildren] => [
      Number(value),
      <>
        <Icon name={icon} />
        {name}
      </>,
    ],
  );
  return (
    <section class="stack card-pane" aria-label="Cards">
      <div class="filters">
        <label class="field">
          Search
          <input
            type="search"
            placeholder="Name, group, effect or element"
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </label>
        <Choice
          legend="Element"
          options={[[0, "All"], ...elements]}
          value={element}
          onChange={setElement}
        />
      </div>
      {!shown.length && <p class="empty">No card fits that search.</p>}
      <ul class="gallery">
        {shown.map((card) => (
          <li key={card.id}>
            <Card card={card} />
            {props.under?.(card)}
          </li>
        ))}
      </ul>
    </section>
  );
}
