// The messages between the page and the portal that frames it: docs/portals/embedding.md.

import { site } from "./site";

const PREFIX = "cardclash:";

export type Fields = Record<string, unknown>;

const listed = site.portals ?? [];
// Where the browser does not name the parent, each listed origin is tried until one speaks. The
// browser delivers only what is addressed to the parent's own.
let portal = listed.find((origin) => origin === location.ancestorOrigins?.[0]);

export function post(name: string, fields: Fields = {}): void {
  for (const origin of portal ? [portal] : listed) {
    parent.postMessage({ type: PREFIX + name, ...fields }, origin);
  }
}

export function listen(hear: (name: string, fields: Fields) => void): void {
  addEventListener("message", ({ source, origin, data }) => {
    if (source !== parent || !listed.includes(origin)) return;
    if (typeof data?.type !== "string" || !data.type.startsWith(PREFIX)) return;
    portal = origin;
    hear(data.type.slice(PREFIX.length), data);
  });
}
