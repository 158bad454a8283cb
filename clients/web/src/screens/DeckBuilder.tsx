import type { CardDefinition } from "@v1/clash_cardz_pb";
import type { Deck } from "@v1/decks_pb";
import { useState } from "preact/hooks";
import { matchmaking } from "../api/clients";
import { forget, load, save } from "../api/storage";
import { ElementMark } from "../cardz/Card";
import { DECK_SIZE, MOST_COPIES, preferDeck } from "../cardz/decks";
import { Gallery } from "../cardz/Gallery";
import { tell } from "../state/notices";
import { go } from "../state/route";
import { useAction, useLoad } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Button, Form, Link, Loaded, Problem, Title } from "../ui/parts";
import { plural } from "../ui/words";
import { cardsAndDecks, Mix } from "./Decks";

export function DeckBuilder({ id }: { id: string }) {
  return (
    <div class="stack">
      <Title>Deck builder</Title>
      <Loaded from={useLoad(cardsAndDecks)}>
        {([cards, decks]) => {
          const from = decks.find((deck) => encodeURIComponent(deck.id) === id);
          if (from || id === "new") return <Builder cards={cards} decks={decks} from={from} />;
          return (
            <Problem failure={{ sentence: "You have no such deck." }}>
              <Link to="/decks" class="button small">
                See your decks
              </Link>
            </Problem>
          );
        }}
      </Loaded>
    </div>
  );
}

function Builder({ cards, decks, from }: { cards: CardDefinition[]; decks: Deck[]; from?: Deck }) {
  // A new deck is kept as it grows, so that a reload or a match does not lose it.
  const [copies, setCopies] = useState(() => {
    const entries =
      from?.cards.map((e): [string, number] => [e.cardId, e.copies]) ??
      load<[string, number][]>("draft") ??
      [];
    return new Map(entries.filter(([id]) => cards.some((card) => card.id === id)));
  });
  const [name, setName] = useState(from ? (from.starter ? `My ${from.name}` : from.name) : "");
  const action = useAction();
  const total = [...copies.values()].reduce((sum, count) => sum + count, 0);
  const replaced = decks.find((d) => !d.starter && d !== from && d.name === name.trim());

  function add(id: string, change: number) {
    const next = new Map(copies).set(id, (copies.get(id) ?? 0) + change);
    if (!next.get(id)) next.delete(id);
    if (!from) save("draft", [...next]);
    setCopies(next);
  }

  async function saveDeck() {
    const entries = [...copies].map(([cardId, count]) => ({ cardId, copies: count }));
    const { deck } = await matchmaking.saveDeck({ name, cards: entries });
    if (!from) forget("draft");
    preferDeck(deck?.id ?? "");
    tell("Saved. It’s now your deck for Clash Cardz.");
    go("/decks");
  }

  function stepper(card: CardDefinition) {
    const count = copies.get(card.id) ?? 0;
    return (
      <div class={`stepper ${count ? "held" : ""}`}>
        <Button
          kind="small square"
          label={`Remove ${card.name}`}
          disabled={!count}
          onClick={() => add(card.id, -1)}
        >
          <Icon name="minus" />
        </Button>
        <span>
          {count} of {MOST_COPIES}
        </span>
        <Button
          kind="small square"
          label={`Add ${card.name}`}
          disabled={count >= MOST_COPIES || total >= DECK_SIZE}
          onClick={() => add(card.id, 1)}
        >
          <Icon name="plus" />
        </Button>
      </div>
    );
  }

  return (
    <div class="builder">
      <Form class="panel stack" onSubmit={() => action.run(saveDeck)}>
        <div class="heading">
          <p class="count" role="status">
            {total} of {DECK_SIZE} cards
          </p>
          <Mix cards={cards} copies={copies} />
        </div>
        <div class="inline">
          <input
            aria-label="Deck name"
            placeholder="Deck name"
            required
            maxLength={32}
            value={name}
            onInput={(event) => setName(event.currentTarget.value)}
          />
          <Button kind="primary" disabled={total !== DECK_SIZE || action.busy}>
            {replaced ? "Replace" : "Save"}
          </Button>
        </div>
        {replaced && <p class="muted">You already have a deck with this name.</p>}
        <Problem failure={action.failure} />
        <ul class="deck-list" aria-label="In this deck">
          {cards
            .filter((card) => copies.has(card.id))
            .map((card) => (
              <li key={card.id}>
                <ElementMark element={card.element} />
                <span class="grow">{card.name}</span>×{copies.get(card.id)}
              </li>
            ))}
          {total < DECK_SIZE && (
            <li class="muted">Add {plural(DECK_SIZE - total, "card")} to save it.</li>
          )}
        </ul>
      </Form>
      <Gallery cards={cards} under={stepper} />
    </div>
  );
}
