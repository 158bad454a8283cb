import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Failure, failureOf } from "../api/errors";
import { decksVersion } from "../state/player";
import { useLoad } from "../ui/hooks";
import { Link, Loaded, Problem } from "../ui/parts";
import { playableDecks, preferDeck, showDeck } from "./decks";

/** Always shows the deck that will be played. If `seated`, that is the one the lobby holds. */
export function DeckChoice({ seated }: { seated?: boolean }) {
  const loading = useLoad(playableDecks, decksVersion.value);
  const [unconfirmed, setUnconfirmed] = useState<string>();
  const [failure, setFailure] = useState<Failure>();
  const sending = useRef({ last: Promise.resolve(), count: 0 }).current;
  const held = (seated && loading.value?.brought) || loading.value?.preferred;
  const shownId = unconfirmed ?? held?.id;

  useLayoutEffect(() => showDeck(shownId), [shownId]);
  useEffect(() => {
    if (!sending.count) setUnconfirmed(undefined);
  }, [loading.value, loading.failure]);

  // One after another, since the arrow keys choose each deck that they pass.
  function choose(deckId: string) {
    setUnconfirmed(deckId);
    setFailure(undefined);
    sending.count++;
    sending.last = sending.last
      .then(() => preferDeck(deckId))
      .catch((error) => setFailure(failureOf(error)))
      .finally(() => sending.count--);
  }

  return (
    <Loaded from={loading}>
      {({ decks }) => (
        <>
          <div class="inline">
            <label class="field">
              {unconfirmed ? "Deck (saving…)" : "Deck"}
              <select value={shownId} onChange={(event) => choose(event.currentTarget.value)}>
                {held && !decks.some(({ id }) => id === held.id) && (
                  <option value={held.id} disabled>
                    The cards you sat down with
                  </option>
                )}
                {decks.map((deck) => (
                  <option key={deck.id} value={deck.id}>
                    {deck.name}
                    {deck.starter ? " (starter)" : ""}
                  </option>
                ))}
              </select>
            </label>
            <Link to="/decks/new" class="button">
              Build one
            </Link>
          </div>
          <Problem failure={failure} />
        </>
      )}
    </Loaded>
  );
}
