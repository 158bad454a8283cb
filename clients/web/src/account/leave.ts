import { effect, untracked } from "@preact/signals";
import { endedBecause, endSession, session } from "../api/session";
import { noteLogOut } from "../signin/arrival";
import { go } from "../state/route";

/** For a call that ends the log-in. The stream may say that it has, before the answer comes. */
export async function leaveAccount(call: () => Promise<unknown>, because = ""): Promise<void> {
  const isLinked = session.peek()?.profile?.linked;
  const stop = effect(() => {
    if (session.value) return;
    untracked(() => {
      if (isLinked) noteLogOut();
      endedBecause.value = because;
      go("/");
    });
  });
  try {
    await call();
    endSession(because);
  } finally {
    stop();
  }
}
