// Attach over a WebSocket.

import {
  create,
  fromBinary,
  fromJsonString,
  type MessageInitShape,
  toBinary,
} from "@bufbuild/protobuf";
import { ErrorSchema } from "@v1/errors_pb";
import { AttachRequestSchema, type Updates, UpdatesSchema } from "@v1/play_pb";
import { rootUrl } from "../embed/site";
import { Refused } from "./errors";
import { session } from "./session";

export type Command = NonNullable<MessageInitShape<typeof AttachRequestSchema>["command"]>;

const PATH = "/cardclash.v1.PlayService/Attach";

/** Nothing came: the server is away, or something on the way does not let WebSockets through. */
export class NoSocket extends Error {}

let send: ((command: Command) => Promise<void>) | undefined;

/** Nothing if there is no socket. Rejects as UNAVAILABLE if it closes before the answer. */
export const sendOnSocket = (command: Command) => send?.(command);

/** Hands each message on until the socket ends, and then rejects with the cause. */
export function attach(
  take: (message: Updates) => void,
  stop: AbortSignal,
  openWithinMs: number,
): Promise<never> {
  return new Promise((_, reject) => {
    const socket = open();
    const unanswered = new Map<bigint, { resolve(): void; reject(error: Error): void }>();
    let lastId = 0n;
    let cause: Error = new NoSocket();
    const giveUp = setTimeout(end, openWithinMs);

    function sendHere(command: Command): Promise<void> {
      const id = ++lastId;
      socket.send(toBinary(AttachRequestSchema, create(AttachRequestSchema, { id, command })));
      return new Promise((resolve, reject) => unanswered.set(id, { resolve, reject }));
    }

    function receive(message: Updates) {
      send = sendHere;
      take(message);
      for (const { id, error } of message.answers) {
        if (error) unanswered.get(id)?.reject(new Refused(error));
        else unanswered.get(id)?.resolve();
        unanswered.delete(id);
      }
    }

    // Not left to the close event, which a dead network holds up for a long time.
    function end() {
      clearTimeout(giveUp);
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
      if (send === sendHere) send = undefined;
      for (const command of unanswered.values()) command.reject(new Error("unanswered"));
      reject(cause);
    }

    stop.addEventListener("abort", end);
    socket.onclose = end;
    socket.onopen = () => {
      clearTimeout(giveUp);
      socket.send(session.peek()?.accessToken ?? "");
    };
    socket.onmessage = ({ data }) => {
      if (cause instanceof NoSocket) cause = new Error("the socket closed");
      try {
        if (typeof data === "string") {
          throw new Refused(fromJsonString(ErrorSchema, data, { ignoreUnknownFields: true }));
        }
        receive(fromBinary(UpdatesSchema, new Uint8Array(data)));
      } catch (error) {
        cause = error as Error;
        end();
      }
    };
  });
}

function open(): WebSocket {
  try {
    const socket = new WebSocket(rootUrl.replace(/^http/, "ws") + PATH);
    socket.binaryType = "arraybuffer";
    return socket;
  } catch {
    throw new NoSocket(); // some browsers throw when a policy forbids it
  }
}
