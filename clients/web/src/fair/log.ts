import { fromBinary } from "@bufbuild/protobuf";
import { type Event, EventSchema } from "@log/log_pb";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { history } from "../api/clients";

export interface Log {
  events: Event["kind"][];
  stored: Uint8Array[];
  /** Worked out here from the events' bytes. */
  head: Uint8Array;
}

export async function fetchLog(matchId: string): Promise<Log> {
  const { events } = await history.getMatchLog({ matchId });
  return {
    events: events.map((bytes) => fromBinary(EventSchema, bytes).kind),
    stored: events,
    head: events.reduce((head, bytes) => sha256(concatBytes(head, bytes)), new Uint8Array(32)),
  };
}
