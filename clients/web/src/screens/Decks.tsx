import type { CardDefinition } from "@v1/clash_cardz_pb";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { matchmaking } from "../api/clients";
import { listCards, listDecks } from "../cardz/decks";
import { allDrafts, type Copies, copiesIn, dropDraft } from "../cardz/drafts";
import { Gallery } from "../cardz/Gallery";
import { Mix } from "../cardz/Mix";
import { decksVersion } from "../state/player";
import { useAction, useLoad } from "../ui/hooks";
import { Button, Confirm, Link, Loaded, Problem, Title } from "../ui/parts";

export const cardsAndDecks = () => Promise.all([listCards(), listDecks()]);

interface Doomed {
  id: string;
  name: string;
  isSaved: boolean;
}

export function Decks() {
  const loading = useLoad(cardsAndDecks, decksVersion.value);
  const action = useAction();
  const [doomed, setDoomed] = useState<Doomed>();
  const drafts = allDrafts();

  function remove({ id, isSaved }: Doomed) {
    setDoomed(undefined);
    action.run(async () => {
      if (isSaved) await matchmaking.deleteDeck({ deckId: id });
      dropDraft(id);
      loading.reload();
    });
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
              {[...drafts]
                .filter(([id]) => !decks.some((deck) => deck.id === id))
                .map(([id, { name, copies }]) => (
                  <li key={id}>
                    <Summary
                      name={name || "New deck"}
                      tag="Not saved"
                      cards={cards}
                      copies={copies}
                    />
                    <Opener id={id} verb="Continue" name={name} />
                    <Button
                      kind="small quiet"
                      label={`Delete the unsaved ${name || "deck"}`}
                      onClick={() => setDoomed({ id, name: name || "This deck", isSaved: false })}
                    >
                      Delete
                    </Button>
                  </li>
                ))}
              {decks
                .toSorted((a, b) => Number(a.starter) - Number(b.starter))
                .map((deck) => (
                  <li key={deck.id}>
                    <Summary
                      name={deck.name}
                      tag={deck.starter ? "Starter" : ""}
                      cards={cards}
                      copies={copiesIn(deck)}
                    >
                      {deck.plan && <small>{deck.plan}</small>}
                      {drafts.has(deck.id) && <p class="warning">You have unsaved changes.</p>}
                      {!!deck.problems.length && <p class="loss">{deck.problems.join(" ")}</p>}
                    </Summary>
                    <Opener id={deck.id} verb={deck.starter ? "Open" : "Edit"} name={deck.name} />
                    {!deck.starter && (
                      <Button
                        kind="small quiet"
                        label={`Delete ${deck.name}`}
                        onClick={() => setDoomed({ id: deck.id, name: deck.name, isSaved: true })}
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
          onYes={() => remove(doomed)}
          onClose={() => setDoomed(undefined)}
        >
          <p>
            <bdi>{doomed.name}</bdi> will be gone for good.
            {doomed.isSaved && drafts.has(doomed.id) && " So will your unsaved changes to it."}
          </p>
        </Confirm>
      )}
    </div>
  );
}

function Summary(props: {
  name: string;
  tag: string;
  cards: CardDefinition[];
  copies: Copies;
  children?: ComponentChildren;
}) {
  return (
    <div class="grow">
      <strong>
        <bdi>{props.name}</bdi>
      </strong>
      {props.tag && <span class="tag">{props.tag}</span>}
      <Mix cards={props.cards} copies={props.copies} />
      {props.children}
    </div>
  );
}

function Opener({ id, verb, name }: { id: string; verb: string; name: string }) {
  return (
    <Link to={`/decks/${encodeURIComponent(id)}`} class="button small">
      {verb}
      <span class="unseen"> {name}</span>
    </Link>
  );
}
