// The match's key and its streams, as docs/players/fairness.md defines them. The hashes come from a library
// because the browser's own are missing on plain HTTP.

import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";

const WORD_VALUES = 2 ** 32;

export function deriveKey(seed: Uint8Array, entropy: Uint8Array[]): Uint8Array {
  return sha256(concatBytes(seed, ...entropy.flatMap((e) => [Uint8Array.of(e.length), e])));
}

export class Stream {
  private readonly words: Iterator<number, never>;

  constructor(key: Uint8Array, label: string) {
    this.words = words(key, label);
  }

  below(n: number): number {
    const limit = WORD_VALUES - (WORD_VALUES % n);
    for (;;) {
      const word = this.words.next().value;
      if (word < limit) return word % n;
    }
  }

  shuffled<T>(items: readonly T[]): T[] {
    const result = [...items];
    for (let i = result.length - 1; i > 0; i--) {
      const j = this.below(i + 1);
      [result[i], result[j]] = [result[j] as T, result[i] as T];
    }
    return result;
  }
}

function* words(key: Uint8Array, label: string): Generator<number, never> {
  for (let block = 0; ; block++) {
    const bytes = hmac(sha256, key, utf8ToBytes(`${label}:${block}`));
    const view = new DataView(bytes.buffer, bytes.byteOffset);
    for (let at = 0; at < bytes.length; at += 4) yield view.getUint32(at);
  }
}
