import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { PageRequest } from "../api/clients";
import { serverNow } from "../api/clock";
import { type Failure, failureOf } from "../api/errors";
import { CONTROLS } from "./taps";

export interface Action {
  busy: boolean;
  failure?: Failure;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** Something that the player asks for: one at a time, with its failure kept for showing. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false });
  const running = useRef(false);
  async function run(work: () => Promise<unknown>) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, failure: failureOf(error) });
    } finally {
      running.current = false;
    }
  }
  return { ...state, run };
}

export interface Loading<T> {
  value?: T;
  failure?: Failure;
  reload(): void;
}

/** Reads something now and whenever `version` changes. The old value stays until the new is in. */
export function useLoad<T>(read: () => Promise<T>, version?: unknown): Loading<T> {
  const [state, setState] = useState<Omit<Loading<T>, "reload">>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    let current = true;
    read().then(
      (value) => current && setState({ value }),
      (error) => current && setState({ failure: failureOf(error) }),
    );
    return () => {
      current = false;
    };
  }, [version, reloads]);
  return { ...state, reload: () => setReloads((count) => count + 1) };
}

export interface Paged<R> extends Loading<R[]> {
  more?: () => void;
  fetching: Action;
}

export function usePaged<R extends { nextPageToken: string }>(
  list: (request: PageRequest) => Promise<R>,
  version?: unknown,
): Paged<R> {
  const first = useLoad(() => list({ pageSize: 20, pageToken: "" }), version);
  const [later, setLater] = useState<{ after?: R; pages: R[] }>({ pages: [] });
  const fetching = useAction();
  const rest = later.after === first.value ? later.pages : [];
  const value = first.value && [first.value, ...rest];
  const pageToken = value?.at(-1)?.nextPageToken;
  const more = () =>
    fetching.run(async () => {
      const page = await list({ pageSize: 20, pageToken: pageToken ?? "" });
      setLater({ after: first.value, pages: [...rest, page] });
    });
  return { ...first, value, fetching, more: pageToken ? more : undefined };
}

/** The server's time, with a new render every `everyMs`. */
export function useServerNow(everyMs: number): number {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return serverNow();
}

/** A count that grows about every `everyMs` while the page is in view, for reading something again. */
export function usePulse(everyMs: number): number {
  const [count, setCount] = useState(0);
  useEffect(() => {
    const beat = () => document.hidden || setCount((before) => before + 1);
    const timer = setInterval(beat, everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return count;
}

/** Whether the server's clock has reached `atMs`, with a new render when it does. */
export function useReached(atMs: number): boolean {
  const [, setTicks] = useState(0);
  const reached = serverNow() >= atMs;
  useEffect(() => {
    if (reached) return;
    const timer = setTimeout(() => setTicks((ticks) => ticks + 1), atMs - serverNow() + 1);
    return () => clearTimeout(timer);
  });
  return reached;
}

/** `value` as it was `ms` ago, so that a score does not give a reveal away. */
export function useDelayed<T>(value: T, ms: number): T {
  const [shown, setShown] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setShown(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return shown;
}

/**
 * Plain key presses anywhere on the page, outside dialogs. Return true for one that was used.
 * Enter belongs to the control that has the focus, if one has.
 */
export function useKeys(handle: (event: KeyboardEvent) => boolean): void {
  const latest = useRef(handle);
  latest.current = handle;
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === "Enter" && (event.repeat || (event.target as Element).closest(CONTROLS)))
        return;
      if (!document.querySelector("dialog[open]") && latest.current(event)) event.preventDefault();
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
