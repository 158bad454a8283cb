// Checks a match's receipt, and holds its checkpoint against the one that this browser kept.

import { SealedLog } from "@v1/seal_pb";
import { seals } from "../api/clients";
import { failureOf } from "../api/errors";
import { device } from "../api/storage";
import {
  type Checkpoint,
  isExtended,
  isSignedBy,
  readCheckpoint,
  readReceipt,
  Unsound,
} from "./receipts";

const PIN = "seal";
const log = SealedLog.MATCHES;

export type State =
  | "sealed"
  | "sealedFirst"
  | "unsealed"
  | "unchecked"
  | "noLongerSealed"
  | "keyChanged"
  | "restored"
  | "rewritten"
  | "wrongReceipt";

interface Pin {
  keys: string[];
  /** The largest checkpoint so far, as it was signed. */
  note: string;
}

export interface Seal {
  /** All that was found, the worst first. */
  states: State[];
  /** Empty if the server runs unsealed, and missing if it gave no answer. */
  receipt?: string;
  keys: string[];
  /** The kept checkpoint, if the receipt's does not extend it. */
  earlier: string;
  /** What to keep if the player accepts what has changed. */
  offer?: Pin;
}

function loadPin(): Pin {
  const { keys, note } = device.load<Pin>(PIN) ?? {};
  try {
    if (note) readCheckpoint(note);
    return { keys: keys?.map(String) ?? [], note: note ?? "" };
  } catch {
    return { keys: [], note: "" };
  }
}

export function accept({ offer }: Seal): void {
  if (offer) device.save(PIN, offer);
}

/** `head` is in hex. What has been found stays found, even if a later call fails. */
export async function checkSeal(matchId: string, head: string): Promise<Seal> {
  const seal: Seal = { states: [], keys: loadPin().keys, earlier: "" };
  try {
    await check(seal, matchId, head);
  } catch (error) {
    if (error instanceof Unsound) seal.states.unshift("wrongReceipt");
    else seal.states.push(failureOf(error).reason === "NO_SUCH_MATCH" ? "restored" : "unchecked");
  }
  return seal;
}

async function check(seal: Seal, matchId: string, head: string): Promise<void> {
  const isPinned = seal.keys.length > 0;
  seal.receipt = (await seals.getReceipt({ matchId })).receipt;
  if (!seal.receipt) {
    seal.states.push(isPinned ? "noLongerSealed" : "unsealed");
    seal.keys = [];
    // The checkpoint stays, for the day when the server seals again.
    if (isPinned) seal.offer = { ...loadPin(), keys: [] };
    return;
  }

  const { checkpoint, leaf } = readReceipt(seal.receipt);
  if (!isSignedBy(checkpoint, seal.keys)) {
    if (isPinned) seal.states.push("keyChanged");
    seal.keys = (await seals.getSealKeys({ log })).keys;
    // Replicas differ for a moment while their keys are changed.
    if (!isSignedBy(checkpoint, seal.keys)) return void seal.states.push("unchecked");
  }
  const own = [`match ${matchId}`, `head ${head}`];
  if (leaf[0] !== "cardclash/ending/v1" || !own.every((line) => leaf.includes(line))) {
    throw new Unsound();
  }

  // Another tab may move the pin while this one waits for a proof.
  let kept: Checkpoint | undefined;
  for (let { note } = loadPin(); note && note !== kept?.note; { note } = loadPin()) {
    kept = readCheckpoint(note);
    if (await agree(kept, checkpoint)) continue;
    seal.earlier = note;
    seal.offer = { keys: seal.keys, note: checkpoint.note };
    seal.states.unshift((await isRestore(kept, checkpoint, seal.keys)) ? "restored" : "rewritten");
    return;
  }
  const { note } = kept && kept.size >= checkpoint.size ? kept : checkpoint;
  if (seal.states.length) {
    seal.offer = { keys: seal.keys, note };
  } else {
    device.save(PIN, { keys: seal.keys, note });
    seal.states.push(kept ? "sealed" : "sealedFirst");
  }
}

async function agree(one: Checkpoint, other: Checkpoint): Promise<boolean> {
  if (one.size === other.size) return one.root === other.root;
  const [old, next] = one.size < other.size ? [one, other] : [other, one];
  try {
    const proof = await seals.getConsistencyProof({ log, oldSize: old.size, newSize: next.size });
    return isExtended(old, next, proof.hashes);
  } catch (error) {
    // The log has become shorter.
    if (failureOf(error).reason === "INVALID_REQUEST") return false;
    throw error;
  }
}

/** A restore explains two checkpoints that disagree, unless it claims to have kept all of `kept`. */
async function isRestore(kept: Checkpoint, next: Checkpoint, keys: string[]): Promise<boolean> {
  if (kept.origin === next.origin) return false;
  try {
    const { beginning } = await seals.getCheckpoint({ log, origin: next.origin });
    const { checkpoint, leaf } = readReceipt(beginning);
    const size = leaf.find((line) => line.startsWith(`continues ${kept.origin} `))?.split(" ")[2];
    return !(isSignedBy(checkpoint, keys) && size && BigInt(size) >= kept.size);
  } catch {
    // A new log that lacks what this browser saw is still worth the alarm.
    return true;
  }
}
