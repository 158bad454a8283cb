// localStorage, for browsers that forbid it or have filled it: then it lasts until the page closes.

const PREFIX = "cardclash.";
const unsaved = new Map<string, string>();

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export function load<T>(key: string): T | undefined {
  return attempt(() => JSON.parse(unsaved.get(key) ?? localStorage.getItem(PREFIX + key) ?? ""));
}

export function save(key: string, value: unknown): void {
  unsaved.set(key, JSON.stringify(value));
  attempt(() => {
    localStorage.setItem(PREFIX + key, JSON.stringify(value));
    unsaved.delete(key);
  });
}

export function forget(key: string): void {
  unsaved.delete(key);
  attempt(() => localStorage.removeItem(PREFIX + key));
}

export function keysUnder(prefix: string): string[] {
  const stored = (attempt(() => Object.keys(localStorage)) ?? [])
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => key.slice(PREFIX.length));
  return [...stored, ...unsaved.keys()].filter((key) => key.startsWith(prefix));
}

export function onChangeInOtherTab(key: string, listener: () => void): void {
  addEventListener("storage", (event) => {
    if (event.key === null || event.key === PREFIX + key) listener();
  });
}
