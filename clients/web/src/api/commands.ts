// A player's commands: on the socket if the page uses one, and otherwise as calls.

import { jittered, sleep, unaryPlay } from "./clients";
import { failureOf } from "./errors";
import { type Command, sendOnSocket } from "./socket";
import { streamIsBack } from "./stream";

const ATTEMPTS = 5;
const RETRY_MS = 300;

/** Given a function, it asks that for the request each time that it is about to send one. */
function command<R extends object>(name: Command["case"], call: (request: R) => Promise<unknown>) {
  return async (given: R | (() => R)): Promise<unknown> => {
    for (let attempt = 1; ; attempt++) {
      // A call would need a connection of its own, just when every page of a lost gateway needs one.
      await streamIsBack();
      const request = typeof given === "function" ? given() : given;
      const sent = sendOnSocket({ case: name, value: request } as Command);
      try {
        return await (sent ?? call(request));
      } catch (error) {
        const { reason } = failureOf(error);
        // A command is safe to repeat, and a call has been repeated already. A lock-in that was
        // held for its clash can be early, by as much as the servers' clocks differ.
        const mayPass = reason === "CLASH_NOT_OPEN" || (sent && reason === "UNAVAILABLE");
        if (!mayPass || attempt === ATTEMPTS) throw error;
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
