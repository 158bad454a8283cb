// The log-in, shared by this browser's tabs.
//
// A frame's is its own, and is never stored: by the next load the portal may have another user.

import { fromJson, type JsonValue, toJson } from "@bufbuild/protobuf";
import { computed, signal } from "@preact/signals";
import { type Session, SessionSchema } from "@v1/account_pb";
import { isFramed } from "../embed/site";
import { device, forgetOwner, setOwner } from "./storage";

function stored(): Session | undefined {
  try {
    return fromJson(SessionSchema, device.load<JsonValue>("session") ?? null, {
      ignoreUnknownFields: true,
    });
  } catch {
    return undefined;
  }
}

export const session = signal<Session | undefined>(undefined);
export const playerId = computed(() => session.value?.profile?.player?.id);
export const isGuest = computed(() => {
  const profile = session.value?.profile;
  return !!profile && !profile.username && !profile.linked;
});
/** Why the last log-in ended, unless the player ended it. */
export const endedBecause = signal("");

function use(next: Session | undefined): void {
  setOwner(next?.profile?.player?.id);
  session.value = next;
}

if (!isFramed) {
  use(stored());
  device.onChangeInOtherTab("session", () => use(stored()));
}

export function beginSession(fresh: Session | undefined): void {
  if (!fresh) return;
  if (!isFramed) device.save("session", toJson(SessionSchema, fresh));
  endedBecause.value = "";
  use(fresh);
}

export function endSession(because = ""): void {
  if (!isFramed) {
    // Neither can log in again.
    if (isGuest.peek() || /deleted/.test(because)) forgetOwner();
    device.forget("session");
  }
  endedBecause.value = because;
  use(undefined);
}
