// What the portal's page does for the game: a shop, and a page for invitations.

import { signal } from "@preact/signals";
import type { Lobby } from "@v1/lobby_pb";
import type { Fields } from "./messages";
import { isFramed } from "./site";

const CODE = "{code}";
const MOST_URL_CHARS = 500;

export const hasShop = signal(false);
const inviteUrl = signal("");

/** Returns what is wrong with them, if anything is. */
export function takeOffers({ shop, inviteUrl: url }: Fields): string | undefined {
  const isUsable =
    typeof url === "string" &&
    url.length <= MOST_URL_CHARS &&
    /^https?:\/\/\S*\{code\}\S*$/.test(url);
  hasShop.value = shop === true;
  inviteUrl.value = isUsable ? url : "";
  if (!url || isUsable) return undefined;
  return `inviteUrl must be an http or https address with ${CODE}, in up to ${MOST_URL_CHARS} characters`;
}

/** Empty if there is none. The server's own would take a portal's user out of the portal. */
export const linkTo = ({ link, code }: Pick<Lobby, "link" | "code">) =>
  isFramed ? inviteUrl.value.replaceAll(CODE, code) : link;

export function codeIn(typed: string): string {
  const [before] = inviteUrl.peek().split(CODE);
  const fromPortal = before && /^[\w-]+/.exec(typed.split(before)[1] ?? "")?.[0];
  return fromPortal || (/\/(?:join|tournaments)\/([^/?#\s]+)/.exec(typed)?.[1] ?? typed.trim());
}
