// The log-in, shared by this browser's tabs.

import { fromJson, type JsonValue, toJson } from "@bufbuild/protobuf";
import { computed, signal } from "@preact/signals";
import { type Session, SessionSchema } from "@v1/account_pb";
import { forget, load, onChangeInOtherTab, save } from "./storage";

function stored(): Session | undefined {
  try {
    return fromJson(SessionSchema, load<JsonValue>("session") ?? null, {
      ignoreUnknownFields: true,
    });
  } catch {
    return undefined;
  }
}

export const session = signal(stored());
export const playerId = computed(() => session.value?.profile?.player?.id);
/** Why the last log-in ended, unless the player ended it. */
export const endedBecause = signal("");

onChangeInOtherTab("session", () => {
  session.value = stored();
});

export function beginSession(fresh: Session | undefined): void {
  if (!fresh) return;
  save("session", toJson(SessionSchema, fresh));
  endedBecause.value = "";
  session.value = fresh;
}

export function endSession(because = ""): void {
  forget("session");
  endedBecause.value = because;
  session.value = undefined;
}
