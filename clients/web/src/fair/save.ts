// One file, since a phone asks before it allows a second. `cardclash audit verify-receipt` reads it.

import { base64Encode } from "@bufbuild/protobuf/wire";
import { download } from "../ui/download";
import type { Log } from "./log";
import type { Seal } from "./seal";

export function saveMatch(matchId: string, log: Log, seal: Seal): void {
  const fields = {
    format: "cardclash-receipt",
    version: 1,
    match_id: matchId,
    receipt: seal.receipt,
    keys: seal.keys,
    earlier_checkpoint: seal.earlier,
    events: log.stored.map((bytes) => base64Encode(bytes)),
  };
  const text = `${JSON.stringify(fields, null, 1)}\n`;
  download(`cardclash-${matchId}.json`, [text], "application/json");
}
