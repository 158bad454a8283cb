// The log-in of a member of staff. It lasts as long as the tab, and the game never reads it.

import { fromJsonString, toJsonString } from "@bufbuild/protobuf";
import { signal } from "@preact/signals";
import { type Session, SessionSchema } from "@v1/account_pb";

const KEY = "cardclash-staff.session";

function stored(): Session | undefined {
  try {
    return fromJsonString(SessionSchema, sessionStorage.getItem(KEY) ?? "", {
      ignoreUnknownFields: true,
    });
  } catch {
    return undefined;
  }
}

export const session = signal(stored());
/** Why the last log-in ended, unless its owner ended it. */
export const endedBecause = signal("");

export function setSession(next: Session | undefined, because = ""): void {
  try {
    if (next) sessionStorage.setItem(KEY, toJsonString(SessionSchema, next));
    else sessionStorage.removeItem(KEY);
  } catch {
    // Where storage is forbidden, the log-in lasts until the page is loaded again.
  }
  endedBecause.value = because;
  session.value = next;
}
