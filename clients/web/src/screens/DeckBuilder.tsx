import type { CardDefinition } from "@v1/clash_cardz_pb";
import type { Deck } from "@v1/decks_pb";
import { useEffect, useState } from "preact/hooks";
import { matchmaking } from "../api/clients";
import { failureOf } from "../api/errors";
import { DeckList, Stepper } from "../cardz/DeckList";
import { DECK_SIZE, listDecks, preferDeck } from "../cardz/decks";
import {
  type Copies,
  type Draft,
  dropDraft,
  fingerprint,
  isSame,
  keepDraft,
  loadDraft,
  NEW,
  onDraftInOtherTab,
  sizeOf,
  unedited,
} from "../cardz/drafts";
import { Gallery } from "../cardz/Gallery";
import { Mix } from "../cardz/Mix";
import { tell } from "../state/notices";
import { go } from "../state/route";
import { useAction, useLoad } from "../ui/hooks";
import { Button, Choice, Confirm, Dialog, Form, Link, Loaded, Problem, Title } from "../ui/parts";
import { plural } from "../ui/words";
import { cardsAndDecks } from "./Decks";

const NAME_LENGTH = 32;

export function DeckBuilder({ id }: { id: string }) {
  // A draft that has gone was saved or undone in the other tab, so the deck is read again.
  const [openings, setOpenings] = useState(0);
  useEffect(() => onDraftInOtherTab(id, () => loadDraft(id) || setOpenings((n) => n + 1)), []);
  return <Opened key={openings} id={id} />;
}

function Opened({ id }: { id: string }) {
  return (
    <div class="stack">
      <Title unseen>Deck builder</Title>
      <Loaded from={useLoad(cardsAndDecks)}>
        {([cards, decks]) => {
          const from = decks.find((deck) => encodeURIComponent(deck.id) === id);
          // A draft outlives a deck that was deleted elsewhere, and is saved as a new one.
          if (from || id === NEW || loadDraft(id))
            return <Builder id={from?.id ?? id} cards={cards} decks={decks} from={from} />;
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

/** As the server will store it. */
const tidy = (name: string) => name.normalize("NFC").trim().replace(/\s+/g, " ");

function Builder(props: { id: string; cards: CardDefinition[]; decks: Deck[]; from?: Deck }) {
  const { id, cards, from } = props;
  const original = unedited(from);
  const playable = ({ copies, ...rest }: Draft): Draft => ({
    ...rest,
    copies: new Map([...copies].filter(([held]) => cards.some((card) => card.id === held))),
  });
  const [draft, setDraft] = useState(() => playable(loadDraft(id) ?? original));
  const [decks, setDecks] = useState(props.decks);
  const [pane, setPane] = useState(draft.copies.size ? "deck" : "cards");
  const [asking, setAsking] = useState<"clear" | "undo">();
  const [isOvertaken, setOvertaken] = useState(false);
  const action = useAction();
  useEffect(() => onDraftInOtherTab(id, () => setDraft((own) => loadDraft(id) ?? own)), []);
  const { name, copies } = draft;
  const total = sizeOf(copies);
  const saved = decks.filter((deck) => !deck.starter);
  const namesakeIn = (all: Deck[]) =>
    all.find((deck) => !deck.starter && deck.id !== id && deck.name === tidy(name));
  const replaced = namesakeIn(saved);
  const isEdited = !isSame(draft, playable(original));

  function edit(next: Draft) {
    if (isSame(next, playable(original))) dropDraft(id);
    else keepDraft(id, next);
    setDraft(next);
    setAsking(undefined);
  }
  const editing = { copies, onChange: (next: Copies) => edit({ ...draft, copies: next }) };

  async function save() {
    if (!from || from.starter) return saveDeck("");
    const fresh = await listDecks();
    const held = fresh.find((deck) => deck.id === id);
    if (!held || fingerprint(held) === draft.base || isSame(unedited(held), draft))
      return saveDeck(id);
    setDecks(fresh);
    setOvertaken(true);
  }

  function freeName(): string {
    let free = tidy(name);
    for (let n = 2; saved.some((deck) => deck.name === free); n++)
      free = tidy(`${[...name].slice(0, NAME_LENGTH - 4).join("")} ${n}`);
    return free;
  }

  function settle(deckId: string, as: string) {
    setOvertaken(false);
    action.run(() => saveDeck(deckId, as));
  }

  async function saveDeck(deckId: string, as = name) {
    const replacedId = as === name ? replaced?.id : undefined;
    const entries = [...copies].map(([cardId, count]) => ({ cardId, copies: count }));
    try {
      const request = { name: as, cards: entries, deckId, keepOthers: !replacedId };
      const { deck } = await matchmaking.saveDeck(request);
      for (const done of [id, replacedId]) if (done) dropDraft(done);
      await preferDeck(deck?.id ?? "").then(
        () => tell("Saved. It’s now your deck for Clash Cardz."),
        () => tell("Saved, but it couldn’t be made your deck. Choose it under Play."),
      );
      go("/decks");
    } catch (error) {
      // Another tab may have deleted this deck, or taken its name.
      const { reason } = failureOf(error);
      if (reason === "NO_SUCH_DECK" && deckId) return saveDeck("", as);
      if (reason !== "INVALID_NAME" || replaced) throw error;
      const fresh = await listDecks();
      setDecks(fresh);
      if (!namesakeIn(fresh)) throw error;
    }
  }

  return (
    <div class={`builder showing-${pane}`}>
      <div class="panel builder-bar">
        <Form class="inline" onSubmit={() => action.run(save)}>
          <input
            aria-label="Deck name"
            placeholder="Deck name"
            required
            maxLength={NAME_LENGTH}
            value={name}
            onInput={(event) => edit({ ...draft, name: event.currentTarget.value })}
          />
          <Button kind="primary" disabled={total !== DECK_SIZE || action.busy}>
            {replaced ? "Replace" : "Save"}
          </Button>
        </Form>
        <div class="heading">
          <p class="count" role="status">
            {total} of {DECK_SIZE} cards
          </p>
          <Mix cards={cards} copies={copies} />
        </div>
        <Choice
          class="unlabelled panes"
          legend="Show"
          options={[
            ["deck", "In the deck"],
            ["cards", "All cards"],
          ]}
          value={pane}
          onChange={(next) => {
            setPane(next);
            scrollTo(0, 0);
          }}
        />
        {replaced && (
          <p class="warning" role="alert">
            You already have a deck with this name. Saving replaces it.
          </p>
        )}
        <Problem failure={action.failure} />
      </div>
      <section class="stack deck-pane" aria-label="This deck">
        {from?.plan && (
          <p class="muted">
            <strong>{from.name}’s plan:</strong> {from.plan} Saving makes a copy of your own.
          </p>
        )}
        <div class="inline">
          <p class="muted">
            {total < DECK_SIZE
              ? `Add ${plural(DECK_SIZE - total, "card")} to save it.`
              : isEdited
                ? "Not saved yet."
                : "Tap a card to read it."}
          </p>
          {from && (
            <Button kind="small quiet" disabled={!isEdited} onClick={() => setAsking("undo")}>
              Undo changes
            </Button>
          )}
          <Button kind="small quiet" disabled={!total} onClick={() => setAsking("clear")}>
            Clear
          </Button>
        </div>
        <DeckList cards={cards} {...editing} />
      </section>
      <Gallery cards={cards} under={(card) => <Stepper card={card} {...editing} />} />
      {isOvertaken && (
        <Dialog title="This deck was changed elsewhere" onClose={() => setOvertaken(false)}>
          <p>Another tab or device has saved it since you began.</p>
          <div class="buttons">
            <Button onClick={() => settle("", freeName())}>Keep both</Button>
            <Button kind="danger" onClick={() => settle(id, name)}>
              Save over it
            </Button>
          </div>
          <Button kind="quiet" onClick={() => setOvertaken(false)}>
            Not now
          </Button>
        </Dialog>
      )}
      {asking && (
        <Confirm
          title={asking === "clear" ? "Take every card out?" : "Undo all your changes?"}
          yes={asking === "clear" ? "Clear" : "Undo"}
          no="Keep them"
          onYes={() =>
            edit(asking === "clear" ? { ...draft, copies: new Map() } : playable(original))
          }
          onClose={() => setAsking(undefined)}
        />
      )}
    </div>
  );
}
