// What a check of the seal found, for a player who has never heard of a Merkle tree.

import type { Finding } from "./check";
import type { State } from "./seal";

/** One with a `headline` is an alarm. */
export const SEAL_WORDS: Record<State, Finding & { headline?: string }> = {
  sealed: {
    verdict: "passed",
    sentence: "This match is sealed in the server’s records, and they agree with your last check.",
  },
  sealedFirst: {
    verdict: "passed",
    sentence:
      "This match is sealed in the server’s records. If they are ever rewritten, your next " +
      "check in this browser will tell you.",
  },
  unsealed: {
    verdict: "unknown",
    sentence: "This server is unsealed: it gives no receipts, and could change its records later.",
  },
  unchecked: {
    verdict: "unknown",
    sentence: "We couldn’t check this match’s receipt just now.",
  },
  noLongerSealed: {
    verdict: "unknown",
    headline: "The server has stopped sealing matches.",
    sentence:
      "It used to give receipts and is now unsealed, so it could change its records unseen. " +
      "Ask whoever runs it why.",
  },
  keyChanged: {
    verdict: "unknown",
    headline: "The server signs with a new key.",
    sentence:
      "Servers change their key now and then, but an impostor would look the same. If in " +
      "doubt, ask whoever runs this one.",
  },
  restored: {
    verdict: "unknown",
    headline: "The server has lost some of its records.",
    sentence:
      "Some records that it had at your last check are gone. That happens when a server is " +
      "restored from a backup. Look over your coins and matches.",
  },
  rewritten: {
    verdict: "failed",
    headline: "The server’s records have been rewritten.",
    sentence:
      "They no longer agree with what it signed at your last check. Save the receipt and " +
      "report this.",
  },
  wrongReceipt: {
    verdict: "failed",
    headline: "This match fails the check. Report it, with its id.",
    sentence: "The server’s receipt is not a valid one for this match.",
  },
};
