// What this browser saw of a match while it was live. The check trusts this, not the server's word.

import { bytesToHex, hexToBytes, randomBytes } from "@noble/hashes/utils.js";
import type { Match } from "@v1/match_pb";
import { forget, keysUnder, load, save } from "../api/storage";
import { cardsShown } from "../table/shown";

const MOST_KEPT = 300;

export interface Kept {
  startedAtMs: number;
  fingerprint: string;
  /** Card Clash: the opening hand, if it was seen. */
  hand?: string[];
  /** The cards turned over, by clash or turn and then by seat. */
  shown: string[][];
  logHead?: string;
}

export const keptOf = (match: Match) => load<Kept>(`kept.${match.id}.${match.seat}`);

/** In hex. The server's word counts only for a match whose end this browser did not see. */
export const headAtEnd = (match: Match) =>
  keptOf(match)?.logHead ?? bytesToHex(match.state?.proof?.logHead ?? new Uint8Array());

export function witness(match: Match): void {
  const { view, proof } = match.state ?? {};
  let kept = keptOf(match);
  if (!kept) {
    // A fingerprint first seen together with its seed proves nothing.
    if (proof) return;
    makeRoom();
    const fingerprint = bytesToHex(match.fingerprint);
    kept = { startedAtMs: Number(match.startedAtMs), fingerprint, shown: [] };
  }
  if (view?.case === "cardClash" && !view.value.clashes.length) kept.hand ??= view.value.hand;
  kept.shown.push(...cardsShown(match).slice(kept.shown.length));
  if (proof) kept.logHead ??= bytesToHex(proof.logHead);
  save(`kept.${match.id}.${match.seat}`, kept);
}

/** Each has a key of its own, since two tabs may each draw one before either has saved it. */
export function entropySent(match: Match): string[] {
  const prefix = `entropy.${match.id}.${match.seat}.`;
  return keysUnder(prefix).map((key) => key.slice(prefix.length));
}

export function entropyFor(match: Match): Uint8Array {
  const entropy = entropySent(match)[0] ?? bytesToHex(randomBytes(32));
  save(`entropy.${match.id}.${match.seat}.${entropy}`, true);
  return hexToBytes(entropy);
}

function makeRoom(): void {
  const keys = keysUnder("kept.");
  if (keys.length < MOST_KEPT) return;
  const newestFirst = keys
    .map((key) => ({ key, atMs: load<Kept>(key)?.startedAtMs ?? 0 }))
    .sort((a, b) => b.atMs - a.atMs);
  for (const { key } of newestFirst.slice(MOST_KEPT - 1)) {
    for (const part of [key, ...keysUnder(key.replace("kept.", "entropy."))]) forget(part);
  }
}
