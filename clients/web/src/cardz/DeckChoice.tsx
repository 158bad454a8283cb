import { useLoad } from "../ui/hooks";
import { Link, Loaded } from "../ui/parts";
import { playableDecks, preferDeck } from "./decks";

export function DeckChoice() {
  return (
    <Loaded from={useLoad(playableDecks)}>
      {({ decks, preferred }) => (
        <div class="inline">
          <label class="field">
            Deck
            <select onChange={(event) => preferDeck(event.currentTarget.value)}>
              {decks.map((deck) => (
                <option key={deck.id} value={deck.id} selected={deck === preferred}>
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
      )}
    </Loaded>
  );
}
