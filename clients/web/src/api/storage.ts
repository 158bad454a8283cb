// What the browser keeps. All of it belongs to the account that is logged in, except `device`.
//
// Where localStorage is forbidden or full, a value lasts until the page closes.

import { effect, type Signal, signal } from "@preact/signals";

const PREFIX = "cardclash.";
// Version 0.1.0 kept these for the whole browser. What it kept of a match names a seat, and so
// means nothing to another account.
const OLD_CHOICES = ["draft", "deck", "format", "sound"];
const OLD_MATCH_RECORDS = ["kept.", "entropy.", "match."];

const unsaved = new Map<string, string>();
const owner = signal<string | undefined>(undefined);

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** For who is logged in, and what is known of the server. It passes from one account to the next. */
export const device = {
  load<T>(key: string): T | undefined {
    return attempt(() => JSON.parse(unsaved.get(key) ?? localStorage.getItem(PREFIX + key) ?? ""));
  },
  save(key: string, value: unknown): void {
    unsaved.set(key, JSON.stringify(value));
    attempt(() => {
      localStorage.setItem(PREFIX + key, JSON.stringify(value));
      unsaved.delete(key);
    });
  },
  forget(key: string): void {
    unsaved.delete(key);
    attempt(() => localStorage.removeItem(PREFIX + key));
  },
  keysUnder(prefix: string): string[] {
    const stored = (attempt(() => Object.keys(localStorage)) ?? [])
      .filter((key) => key.startsWith(PREFIX))
      .map((key) => key.slice(PREFIX.length));
    return [...stored, ...unsaved.keys()].filter((key) => key.startsWith(prefix));
  },
  /** Listens until the function that it returns is called. */
  onChangeInOtherTab(key: string, listener: () => void): () => void {
    const hear = (event: StorageEvent) => {
      if (event.key === null || event.key === PREFIX + key) listener();
    };
    addEventListener("storage", hear);
    return () => removeEventListener("storage", hear);
  },
};

const owned = (key: string) => `of.${owner.peek()}.${key}`;

export const load = <T>(key: string) => device.load<T>(owned(key));
export const forget = (key: string) => device.forget(owned(key));
export const onChangeInOtherTab = (key: string, listener: () => void) =>
  device.onChangeInOtherTab(owned(key), listener);

/** With nobody logged in, nothing is kept. */
export function save(key: string, value: unknown): void {
  if (owner.peek()) device.save(owned(key), value);
}

export function keysUnder(prefix: string): string[] {
  return device.keysUnder(owned(prefix)).map((key) => key.slice(owned("").length));
}

/** A signal that is saved as it changes. Use it for a stored value that outlives a screen. */
export function storedSignal<T>(key: string, initial: T): Signal<T> {
  const value = signal(initial);
  let loadedFor: string | undefined;
  effect(() => {
    const current = value.value;
    if (owner.value === loadedFor) return save(key, current);
    loadedFor = owner.value;
    value.value = load<T>(key) ?? initial;
  });
  return value;
}

export function setOwner(playerId: string | undefined): void {
  const records = playerId ? OLD_MATCH_RECORDS.flatMap(device.keysUnder) : [];
  for (const key of [...OLD_CHOICES, ...records]) {
    const value = device.load(key);
    device.forget(key);
    if (playerId && value !== undefined) device.save(`of.${playerId}.${key}`, value);
  }
  owner.value = playerId;
}

export function forgetOwner(): void {
  for (const key of keysUnder("")) forget(key);
}
