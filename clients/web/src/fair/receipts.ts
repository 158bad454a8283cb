// The formats and proofs of docs/auditors/sealed-logs.md, for the log of matches.

import { base64Encode } from "@bufbuild/protobuf/wire";
import { hashes, verify } from "@noble/ed25519";
import { sha256, sha512 } from "@noble/hashes/sha2.js";
import { bytesToHex, concatBytes, hexToBytes, utf8ToBytes } from "@noble/hashes/utils.js";

// The library would otherwise need WebCrypto, which a page on plain HTTP lacks.
hashes.sha512 = sha512;

const NAME = "cardclash/matches";
const MOST_CHARS = 260_000;
const MOST_SIGNATURES = 100;
const RECEIPT = /^c2sp\.org\/tlog-proof@v1\nextra (\S+)\nindex (\d{1,19})\n((?:\S+\n){0,63})\n/;
const CHECKPOINT = /^(cardclash\/matches\/\S+)\n(\d{1,19})\n(\S+)\n/;

/** It is malformed, or a signature or proof does not hold. */
export class Unsound extends Error {}

export interface Checkpoint {
  origin: string;
  size: bigint;
  /** In hex. */
  root: string;
  /** As it was signed. */
  note: string;
}

export interface Receipt {
  checkpoint: Checkpoint;
  /** The leaf's lines. */
  leaf: string[];
}

function need<T>(value: T): NonNullable<T> {
  if (!value) throw new Unsound();
  return value;
}

function fromBase64(text = ""): Uint8Array {
  try {
    return Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  } catch {
    throw new Unsound();
  }
}

/** Its signatures are not looked at. */
export function readCheckpoint(note: string): Checkpoint {
  const [, origin = "", size = "", root] = need(note.match(CHECKPOINT));
  return { origin, size: BigInt(size), root: bytesToHex(fromBase64(root)), note };
}

/** With its leaf shown to be in its checkpoint, which counts only if it `isSignedBy` a key. */
export function readReceipt(text: string): Receipt {
  need(text.length <= MOST_CHARS);
  const [whole, extra, index = "", lines = ""] = need(text.match(RECEIPT));
  const checkpoint = readCheckpoint(text.slice(whole.length));
  const leaf = fromBase64(extra);
  const proof = lines.split("\n").slice(0, -1).map(fromBase64);
  const hash = sha256(concatBytes(Uint8Array.of(0), leaf));
  need(BigInt(index) < checkpoint.size);
  need(walk(BigInt(index), checkpoint.size - 1n, hash, proof)?.root === checkpoint.root);
  return { checkpoint, leaf: new TextDecoder().decode(leaf).split("\n") };
}

export function isSignedBy({ note }: Checkpoint, keys: string[]): boolean {
  const end = note.lastIndexOf("\n\n") + 1;
  const lines = note.slice(end + 1).split("\n");
  need(end && lines.pop() === "" && lines.length <= MOST_SIGNATURES);
  const text = utf8ToBytes(note.slice(0, end));
  const byId = new Map(keys.map(readKey));
  const claims = lines.filter((line) => line.startsWith(`— ${NAME} `));
  const trusted = claims.filter((line) => {
    const signature = fromBase64(line.split(" ")[2]);
    const key = byId.get(bytesToHex(signature.subarray(0, 4)));
    if (!key) return false;
    return need(
      signature.length === 68 && verify(signature.subarray(4), text, key, { zip215: false }),
    );
  });
  return trusted.length > 0;
}

function readKey(line: string): [string, Uint8Array] {
  const key = fromBase64(line.split("+").slice(2).join("+"));
  const id = bytesToHex(sha256(concatBytes(utf8ToBytes(`${NAME}\n`), key)).subarray(0, 4));
  need(key.length === 33 && key[0] === 1 && line === `${NAME}+${id}+${base64Encode(key)}`);
  return [id, key.subarray(1)];
}

/** `old` must be the smaller. */
export function isExtended(old: Checkpoint, next: Checkpoint, proof: Uint8Array[]): boolean {
  let [i, last] = [old.size - 1n, next.size - 1n];
  while (i % 2n === 1n) [i, last] = [i / 2n, last / 2n];
  const [first, ...rest] = i === 0n ? [hexToBytes(old.root), ...proof] : proof;
  const found = first && walk(i, last, first, rest);
  return found?.old === old.root && found.root === next.root;
}

function walk(i: bigint, last: bigint, start: Uint8Array, proof: Uint8Array[]) {
  const join = (left: Uint8Array, right: Uint8Array) =>
    sha256(concatBytes(Uint8Array.of(1), left, right));
  let [old, root] = [start, start];
  for (const hash of proof) {
    if (last === 0n || hash.length !== 32) return undefined;
    if (i % 2n === 1n || i === last) {
      [old, root] = [join(hash, old), join(hash, root)];
      while (i % 2n === 0n && i > 0n) [i, last] = [i / 2n, last / 2n];
    } else {
      root = join(root, hash);
    }
    [i, last] = [i / 2n, last / 2n];
  }
  return last === 0n ? { old: bytesToHex(old), root: bytesToHex(root) } : undefined;
}
