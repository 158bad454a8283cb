import type { CardDefinition } from "@v1/clash_cardz_pb";
import type { Deck } from "@v1/decks_pb";
import { useState } from "preact/hooks";
import { matchmaking } from "../api/clients";
import { ELEMENTS, ElementMark } from "../cardz/Card";
import { listCards, listDecks } from "../cardz/decks";
import { Gallery } from "../cardz/Gallery";
import { useAction, useLoad } from "../ui/hooks";
import { Button, Confirm, Link, Loaded, Problem, Title } from "../ui/parts";

export const cardsAndDecks = () => Promise.all([listCards(), listDecks()]);

export function Decks() {
  const loading = useLoad(cardsAndDecks);
  const action = useAction();
  const [doomed, setDoomed] = useState<Deck>();

  function remove(deckId: string) {
    setDoomed(undefined);
    action.run(() => matchmaking.deleteDeck({ deckId }).then(loading.reload));
  }

  return (
    <div class="stack">
      <div class="heading">
        <Title>Decks</Title>
        <Link to="/decks/new" class="button primary">
          New deck
        </Link>
      </div>
      <Problem failure={action.failure} />
      <Loaded from={loading}>
        {([cards, decks]) => (
          <>
            <ul class="rows decks">
              {decks
                .toSorted((a, b) => Number(a.starter) - Number(b.starter))
                .map((deck) => (
                  <li key={deck.id}>
                    <div class="grow">
                      <strong>
                        <bdi>{deck.name}</bdi>
                      </strong>
                      {deck.starter && <span class="tag">Starter</span>}
                      <Mix
                        cards={cards}
                        copies={new Map(deck.cards.map((e) => [e.cardId, e.copies]))}
                      />
                      {!!deck.problems.length && <p class="loss">{deck.problems.join(" ")}</p>}
                    </div>
                    <Link to={`/decks/${encodeURIComponent(deck.id)}`} class="button small">
                      {deck.starter ? "Open" : "Edit"}
                      <span class="unseen"> {deck.name}</span>
                    </Link>
                    {!deck.starter && (
                      <Button
                        kind="small quiet"
                        label={`Delete ${deck.name}`}
                        onClick={() => setDoomed(deck)}
                      >
                        Delete
                      </Button>
                    )}
                  </li>
                ))}
            </ul>
            <h2>All {cards.length} cards</h2>
            <Gallery cards={cards} />
          </>
        )}
      </Loaded>
      {doomed && (
        <Confirm
          title="Delete this deck?"
          yes="Delete"
          no="Keep it"
          onYes={() => remove(doomed.id)}
          onClose={() => setDoomed(undefined)}
        >
          <p>
            <bdi>{doomed.name}</bdi> will be gone for good.
          </p>
        </Confirm>
      )}
    </div>
  );
}

/** How many cards of each element. */
export function Mix({ cards, copies }: { cards: CardDefinition[]; copies: Map<string, number> }) {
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
