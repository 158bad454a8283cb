import { everyPage, matchmaking } from "../api/clients";
import { load } from "../api/storage";
import { decksVersion } from "../state/player";

export const DECK_SIZE = 30;
export const MOST_COPIES = 3;

export async function listDecks() {
  return (await everyPage(matchmaking.listDecks)).flatMap((page) => page.decks);
}

export async function listCards() {
  return (await everyPage(matchmaking.listCards)).flatMap((page) => page.cards);
}

/** For the account, on every device, and for the ticket or seat that it holds. */
export async function preferDeck(deckId: string): Promise<void> {
  try {
    await matchmaking.chooseDeck({ deckId });
  } finally {
    decksVersion.value++;
  }
}

/** `preferred` is the account's choice, if that can still be played, or else the first. */
export async function playableDecks() {
  const pages = await everyPage(matchmaking.listDecks);
  const decks = pages.flatMap((page) => page.decks).filter((deck) => !deck.problems.length);
  // Version 0.1.0 kept the choice in the browser.
  const chosenId = pages[0]?.chosenDeckId || load("deck");
  const preferred = decks.find(({ id }) => id === chosenId) ?? decks[0];
  return { decks, preferred, brought: pages[0]?.brought };
}

let shownId: string | undefined;

/** Says which deck is on the screen, until the function that it returns is called. */
export function showDeck(id: string | undefined): () => void {
  shownId = id;
  return () => {
    if (shownId === id) shownId = undefined;
  };
}

export async function preferredDeckId(): Promise<string> {
  return shownId || ((await playableDecks()).preferred?.id ?? "");
}
