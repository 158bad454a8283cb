import { type CardDefinition, Element } from "@v1/clash_cardz_pb";
import { Creature, FAMILIES, type Family, hash } from "../art/Creature";
import { Icon, type IconName } from "../ui/Icon";

export const ELEMENTS: Record<number, { name: string; icon: IconName; hue: number }> = {
  [Element.GREEN]: { name: "Green", icon: "leaf", hue: 130 },
  [Element.BLUE]: { name: "Blue", icon: "drop", hue: 208 },
  [Element.RED]: { name: "Red", icon: "flame", hue: 5 },
};

const FAMILY_OF_GROUP = new Map<string | undefined, Family>([
  ["C.N.S", "bandit"],
  ["Emberworks", "robot"],
  ["Hollow Choir", "ghost"],
  ["Tide Wardens", "fish"],
  [undefined, "beast"],
]);

export function ElementMark({ element }: { element?: Element }) {
  const known = ELEMENTS[element ?? 0];
  return known ? (
    <span class={`element ${known.name.toLowerCase()}`} role="img" aria-label={known.name}>
      <Icon name={known.icon} />
    </span>
  ) : null;
}

/** Which element beats which. */
export function ElementCycle() {
  const order = [Element.GREEN, Element.BLUE, Element.RED];
  return (
    <ul class="cycle">
      {order.map((element, i) => (
        <li key={element}>
          <span aria-hidden="true">
            <ElementMark element={element} />
          </span>
          {ELEMENTS[element]?.name} beats {ELEMENTS[order[(i + 1) % order.length] ?? 0]?.name}
        </li>
      ))}
    </ul>
  );
}

/** "Damage Boosting II", as the rules text begins. */
export const effectTitle = (card: CardDefinition) =>
  card.rulesText.split(/ \(with |: /)[0] || "No effect";

export function Card({ card }: { card: CardDefinition }) {
  const element = ELEMENTS[card.element];
  const [group] = card.groups;
  const family = FAMILY_OF_GROUP.get(group) ?? FAMILIES[hash(group ?? "") % FAMILIES.length];
  const title = effectTitle(card);
  return (
    <div class={`card ${element?.name.toLowerCase()}`}>
      <p class="card-name">
        <ElementMark element={card.element} />
        <span>{card.name}</span>
      </p>
      <div class="card-art">
        <Creature seed={card.id} family={family ?? "beast"} hue={element?.hue ?? 270} />
      </div>
      <div class="stats">
        <p class="stat damage">
          <Icon name="sword" />
          {card.damage}
          <span class="unit"> damage</span>
        </p>
        {!!card.heal && (
          <p class="stat heal">
            <Icon name="heart" />
            {card.heal}
            <span class="unit"> heal</span>
          </p>
        )}
      </div>
      <p class="card-text">
        <strong>{title}</strong>
        <span>{card.rulesText.slice(title.length)}</span>
      </p>
      <p class="card-groups">{card.groups.join(" · ") || "No group"}</p>
    </div>
  );
}
