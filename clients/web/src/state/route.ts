import { signal } from "@preact/signals";
import { isFramed, prefix } from "../embed/site";

function here(): string {
  const { pathname } = location;
  return `${pathname}/`.startsWith(`${prefix}/`) ? pathname.slice(prefix.length) || "/" : pathname;
}

// Its address may be relative, and a browser reads it again when the screen's address changes.
const icon = document.querySelector<HTMLLinkElement>("link[rel=icon]");
icon?.setAttribute("href", icon.href);

/** The screen's address, without the prefix. */
export const path = signal(here());

addEventListener("popstate", () => {
  path.value = here();
});

export function go(to: string, { replace = false } = {}): void {
  // A frame shares its history with the portal, whose back button is for its own pages.
  const change = replace || isFramed ? "replaceState" : "pushState";
  if (to !== here()) history[change](null, "", prefix + to);
  path.value = to;
}
