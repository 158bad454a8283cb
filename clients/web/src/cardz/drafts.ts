// Decks that are being edited, kept so that a reload or a match loses nothing.

import type { Deck } from "@v1/decks_pb";
import { forget, keysUnder, load, onChangeInOtherTab, save } from "../api/storage";

/** How many of each card, by its id. */
export type Copies = Map<string, number>;

export interface Draft {
  name: string;
  copies: Copies;
  /** The fingerprint of the saved deck, as it was when the edits began. */
  base?: string;
}

type Entries = [string, number][];
type Kept = Omit<Draft, "copies"> & { cards: Entries };

/** In place of a deck's id, for one that starts empty. */
export const NEW = "new";
const PREFIX = "draft.";
// Version 0.1.0 kept only the cards of a new deck.
const OLD_KEY = "draft";

export const copiesIn = (deck?: Deck): Copies =>
  new Map(deck?.cards.map((entry) => [entry.cardId, entry.copies]));

export const sizeOf = (copies: Copies) => [...copies.values()].reduce((sum, n) => sum + n, 0);

/** The deck as the builder first shows it. A starter is saved as a copy. */
export function unedited(deck?: Deck): Draft {
  const name = deck?.starter ? `My ${deck.name}` : (deck?.name ?? "");
  return { name, copies: copiesIn(deck), base: deck && fingerprint(deck) };
}

export const fingerprint = (deck: Deck) => JSON.stringify([deck.name, [...copiesIn(deck)].sort()]);

export const isSame = (a: Draft, b: Draft) =>
  a.name === b.name &&
  a.copies.size === b.copies.size &&
  [...a.copies].every(([id, count]) => b.copies.get(id) === count);

export function loadDraft(id: string): Draft | undefined {
  const old = id === NEW ? load<Entries>(OLD_KEY) : undefined;
  const kept = load<Kept>(PREFIX + id) ?? (old && { name: "", cards: old });
  return kept && { name: kept.name, copies: new Map(kept.cards), base: kept.base };
}

export function keepDraft(id: string, { name, copies, base }: Draft): void {
  save(PREFIX + id, { name, cards: [...copies], base });
}

export const onDraftInOtherTab = (id: string, listener: () => void) =>
  onChangeInOtherTab(PREFIX + id, listener);

export function dropDraft(id: string): void {
  forget(PREFIX + id);
  if (id === NEW) forget(OLD_KEY);
}

export function allDrafts(): Map<string, Draft> {
  const ids = [NEW, ...keysUnder(PREFIX).map((key) => key.slice(PREFIX.length))];
  return new Map(
    ids.flatMap((id) => {
      const draft = loadDraft(id);
      return draft ? [[id, draft] as const] : [];
    }),
  );
}
