import { everyPage, matchmaking } from "../api/clients";
import { load, save } from "../api/storage";

export const DECK_SIZE = 30;
export const MOST_COPIES = 3;

export async function listDecks() {
  return (await everyPage(matchmaking.listDecks)).flatMap((page) => page.decks);
}

export async function listCards() {
  return (await everyPage(matchmaking.listCards)).flatMap((page) => page.cards);
}

export const preferDeck = (id: string) => save("deck", id);

/** The deck that the player last chose or saved, if it can still be played, or else the first. */
export async function playableDecks() {
  const decks = (await listDecks()).filter((deck) => !deck.problems.length);
  return { decks, preferred: decks.find((deck) => deck.id === load("deck")) ?? decks[0] };
}

export async function preferredDeckId(): Promise<string> {
  return (await playableDecks()).preferred?.id ?? "";
}
