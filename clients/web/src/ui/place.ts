// A list that leads to replays is found again as it was left.

import { effect } from "@preact/signals";
import { useLayoutEffect, useState } from "preact/hooks";
import { path } from "../state/route";
import type { Paged } from "./hooks";

let left: { path: string; pages: number; scrollY: number } | undefined;

effect(() => {
  if (path.value !== left?.path && !path.value.startsWith("/matches/")) left = undefined;
});

/** Reads as many pages as were open, afresh, and then scrolls to where the player was. */
export function useKeptPlace<R>(list: Paged<R>): Paged<R> {
  const here = useState(path.peek())[0];
  const [wanted, setWanted] = useState(left?.path === here ? left : undefined);
  const pages = list.value?.length ?? 0;

  useLayoutEffect(() => {
    if (!wanted || !pages || list.fetching.busy) return;
    if (pages < wanted.pages && list.more && !list.fetching.failure) return void list.more();
    scrollTo(0, wanted.scrollY);
    left = undefined;
    setWanted(undefined);
  });

  // As the address changes, which is before the list has left the screen.
  useLayoutEffect(
    () =>
      path.subscribe((to) => {
        if (to.startsWith("/matches/")) left = { path: here, pages, scrollY };
      }),
    [pages],
  );
  return list;
}
