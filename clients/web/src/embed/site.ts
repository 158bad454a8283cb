// Where the page runs, and what the gateway's settings say of it.

interface Site {
  name?: string | null;
  hasLogo?: boolean;
  /** The origins that may frame the page. */
  portals?: string[];
}

const written = document.querySelector<HTMLMetaElement>("meta[name=cardclash]");
export const site: Site = JSON.parse(written?.content ?? "{}");
export const siteName = site.name ?? "Card Clash";

export const isFramed = window.parent !== window;

/** Empty, or the path that a proxy serves the game under, such as `/games/cards`. */
export const prefix = new URL(".", import.meta.url).pathname.slice(0, -1);
export const rootUrl = location.origin + prefix;
