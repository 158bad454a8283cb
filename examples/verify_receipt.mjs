// Checks a match's receipt, by docs/auditors/sealed-logs.md and with none of the server's code.
//
//     node examples/verify_receipt.mjs match.tlog-proof keys.txt MATCH_ID LOG_HEAD_IN_HEX
import { createHash, createPublicKey, verify } from "node:crypto";
import { readFileSync } from "node:fs";

const LOG = "cardclash/matches";

const sha256 = (...parts) => createHash("sha256").update(Buffer.concat(parts.map((part) => Buffer.from(part)))).digest();

function need(holds, otherwise) {
  if (!holds) throw new Error(otherwise);
  return holds;
}

function base64(text) {
  const bytes = Buffer.from(text, "base64");
  need(bytes.toString("base64") === text, `not base64: ${text}`); // Node skips what it cannot read.
  return bytes;
}

/** The keys of the matches log, by their ids. */
function readKeys(text) {
  const keys = new Map();
  for (const line of text.split(/\s+/).filter((line) => line.startsWith(`${LOG}+`))) {
    const [, id, encoded] = need(line.match(/^[^+]+\+([0-9a-f]{8})\+(.+)$/), `not a key: ${line}`);
    const key = base64(encoded);
    need(key.length === 33 && key[0] === 1, `not an Ed25519 key: ${line}`);
    need(sha256(`${LOG}\n`, key).toString("hex", 0, 4) === id, `the id is not that of the key: ${line}`);
    const jwk = { kty: "OKP", crv: "Ed25519", x: key.subarray(1).toString("base64url") };
    keys.set(id, createPublicKey({ format: "jwk", key: jwk }));
  }
  return keys;
}

function openCheckpoint(body, signatures, keys) {
  let trusted = 0;
  for (const line of signatures.split("\n").slice(0, -1)) {
    const [, name, encoded] = need(line.match(/^— (\S+) (\S+)$/), `not a signature: ${line}`);
    const signature = base64(encoded);
    const key = name === LOG && keys.get(signature.toString("hex", 0, 4));
    if (!key) continue;
    need(verify(null, Buffer.from(body), key, signature.subarray(4)), "the signature does not hold");
    trusted += 1;
  }
  need(trusted, "no trusted key signed the checkpoint");
  const lines = /^(cardclash\/matches\/[0-9a-f]{16})\n(\d+)\n(\S+)\n$/;
  const [, origin, size, root] = need(body.match(lines), "not a checkpoint of the matches log");
  return { origin, size: BigInt(size), root: base64(root) };
}

function checkInclusion(leaf, index, proof, { size, root }) {
  need(index < size, "the index is outside the log");
  let [i, last, hash] = [index, size - 1n, sha256([0], leaf)];
  for (const p of proof) {
    need(last > 0n, "the proof is too long");
    if (i % 2n === 1n || i === last) {
      hash = sha256([1], p, hash);
      while (i % 2n === 0n && i > 0n) [i, last] = [i / 2n, last / 2n];
    } else {
      hash = sha256([1], hash, p);
    }
    [i, last] = [i / 2n, last / 2n];
  }
  need(last === 0n && hash.equals(root), "the leaf is not in the log");
}

function checkReceipt(receipt, keys, matchId, head) {
  const parts = /^c2sp\.org\/tlog-proof@v1\nextra (\S+)\nindex (\d+)\n((?:\S+\n)*)\n((?:.+\n)+)\n((?:.+\n)+)$/;
  const [, extra, index, hashes, body, signatures] = need(receipt.match(parts), "not a receipt");
  const checkpoint = openCheckpoint(body, signatures, keys);
  const leaf = base64(extra);
  checkInclusion(leaf, BigInt(index), hashes.split("\n").slice(0, -1).map(base64), checkpoint);

  const [kind, ...lines] = leaf.toString("ascii").split("\n");
  need(kind === "cardclash/ending/v1", "the leaf is not an ending");
  need(lines.includes(`match ${matchId}`), "the receipt is for another match");
  need(lines.includes(`head ${head}`), "the receipt is for another log of this match");
  return `OK: leaf ${index} of ${checkpoint.size} in ${checkpoint.origin}`;
}

try {
  const [receipt, keys, matchId, head] = process.argv.slice(2);
  need(head, "usage: node verify_receipt.mjs RECEIPT KEYS MATCH_ID LOG_HEAD_IN_HEX");
  console.log(checkReceipt(readFileSync(receipt, "utf8"), readKeys(readFileSync(keys, "utf8")), matchId, head));
} catch (error) {
  console.error(`FAILED: ${error.message}`);
  process.exitCode = 1;
}
