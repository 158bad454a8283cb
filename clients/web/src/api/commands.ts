// A player's commands: on the socket if the page uses one, and otherwise as calls.

import { jittered, sleep, unaryPlay } from "./clients";
import { failureOf } from "./errors";
import { type Command, sendOnSocket } from "./socket";
import { streamIsBack } from "./stream";

const ATTEMPTS = 5;
const RETRY_MS = 300;

function command<R>(name: Command["case"], call: (request: R) => Promise<unknown>) {
  return async (request: R): Promise<unknown> => {
    for (let attempt = 1; ; attempt++) {
      // A call would need a connection of its own, just when every page of a lost gateway needs one.
      await streamIsBack();
      const sent = sendOnSocket({ case: name, value: request } as Command);
      if (!sent) return call(request);
      try {
        return await sent;
      } catch (error) {
        // A command is safe to repeat.
        if (failureOf(error).reason !== "UNAVAILABLE" || attempt === ATTEMPTS) throw error;
        await sleep(jittered(RETRY_MS));
      }
    }
  };
}

export const play = {
  ready: command("ready", unaryPlay.ready),
  highlight: command("highlight", unaryPlay.highlight),
  lockIn: command("lockIn", unaryPlay.lockIn),
  flip: command("flip", unaryPlay.flip),
  leave: command("leave", unaryPlay.leave),
};
