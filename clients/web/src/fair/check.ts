// "Check this match": recomputes the fingerprint and the deal from the disclosed seed.

import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { CardClashView } from "@v1/card_clash_pb";
import { type ClashCardzView, EffectKind, StepKind } from "@v1/clash_cardz_pb";
import type { Match, Proof } from "@v1/match_pb";
import { handsThrough, UNSHUFFLED } from "../clash/deal";
import { cardsShown } from "../table/shown";
import { entropySent, headAtEnd, keptOf } from "./kept";
import type { Log } from "./log";
import { deriveKey, Stream } from "./randomness";

export interface Finding {
  /** "unknown" when this browser lacks what it would take to tell. */
  verdict: "passed" | "failed" | "unknown";
  sentence: string;
  evidence?: string;
}

const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

function finding(holds: boolean, passed: string, failed: string, evidence?: string): Finding {
  return { verdict: holds ? "passed" : "failed", sentence: holds ? passed : failed, evidence };
}

export function checkMatch(match: Match, log: Log): Finding[] {
  const proof = match.state?.proof;
  if (match.state?.ending?.playMissing) {
    const sentence = "The server cannot show this match’s play, so it can’t be checked.";
    return [{ verdict: "unknown", sentence }];
  }
  if (!proof) return [{ verdict: "failed", sentence: "The server did not disclose the seed." }];
  const head = bytesToHex(log.head);
  return [
    checkFingerprint(match, proof),
    checkEntropy(match, proof),
    checkDeal(match, deriveKey(proof.seed, proof.entropy), log),
    finding(
      head === headAtEnd(match),
      "The match’s log is the one that it ended with.",
      "The match’s log is not the one that it ended with.",
      head,
    ),
  ];
}

function checkFingerprint(match: Match, proof: Proof): Finding {
  const kept = keptOf(match)?.fingerprint;
  const evidence = bytesToHex(sha256(proof.seed));
  const holds = evidence === (kept ?? bytesToHex(match.fingerprint));
  if (holds && !kept) {
    const sentence = "The seed fits the fingerprint, but this browser did not see the match start.";
    return { verdict: "unknown", sentence, evidence };
  }
  return finding(
    holds,
    "The seed fits the fingerprint that this browser kept from the start.",
    "The seed does not fit the fingerprint from the start.",
    evidence,
  );
}

function checkEntropy(match: Match, proof: Proof): Finding {
  const evidence = bytesToHex(proof.entropy[match.seat] ?? new Uint8Array());
  const sent = entropySent(match);
  if (sent.includes(evidence)) {
    const sentence =
      "Your own random bytes went into the shuffle, so the server couldn’t choose it.";
    return { verdict: "passed", sentence, evidence };
  }
  const sentence = sent.length
    ? "This browser’s random bytes are missing from the shuffle. They came too late, another " +
      "device of yours was first, or the server left them out."
    : "This browser sent no random bytes for this match.";
  return { verdict: "unknown", sentence };
}

function checkDeal(match: Match, key: Uint8Array, log: Log): Finding {
  const view = match.state?.view;
  if (!view?.case) return { verdict: "unknown", sentence: "The match ended before the deal." };
  const kept = keptOf(match)?.shown ?? [];
  const follows =
    view.case === "cardClash"
      ? cardClashFollows(match, view.value, key)
      : clashCardzFollows(match, view.value, key, log);
  return finding(
    follows && same(kept, cardsShown(match).slice(0, kept.length)),
    "Shuffling again here gives every card that was played, in order.",
    "Shuffling again here gives other cards than those that were played.",
  );
}

function cardClashFollows(match: Match, { clashes }: CardClashView, key: Uint8Array): boolean {
  const hands = handsThrough(new Stream(key, "deck").shuffled(UNSHUFFLED), clashes);
  const opening = keptOf(match)?.hand ?? [];
  return (
    opening.every((card, slot) => card === "?" || card === hands[0]?.[match.seat]?.[slot]) &&
    clashes.every(({ cards, slots }, i) =>
      same(
        cards,
        slots.map((slot, seat) => hands[i]?.[seat]?.[slot]),
      ),
    )
  );
}

function clashCardzFollows(match: Match, view: ClashCardzView, key: Uint8Array, log: Log): boolean {
  const [start] = log.events;
  const setup = start?.case === "matchStarted" ? start.value.setup?.game : undefined;
  if (setup?.case !== "clashCardz") return false;
  const { cards, decks, botDecks } = setup.value;
  const piles = decks.map((own, seat) => {
    const deck = own.drawn
      ? botDecks[new Stream(key, `bot-deck/${seat}`).below(botDecks.length)]
      : own;
    return new Stream(key, `deck/${seat}`).shuffled(deck?.cards ?? []).map((i) => cards[i]?.id);
  });
  if (!same([...(piles[match.seat] ?? [])].sort(), [...view.deck].sort())) return false;

  return view.turns.every(({ number, steps, flipped }) => {
    const beforeFlip = steps.every(({ kind, seat, effect, other }) => {
      if (kind === StepKind.MILLED) return piles[seat]?.shift() === other?.cardId;
      if (kind !== StepKind.HEADS && kind !== StepKind.TAILS) return true;
      const purpose = effect === EffectKind.ROULETTE ? "roulette" : "infatuation";
      const heads = new Stream(key, `${purpose}/${number}/${seat}`).below(2) === 0;
      return heads === (kind === StepKind.HEADS);
    });
    const flips = flipped.every((card, seat) => piles[seat]?.shift() === card);
    for (const { kind, seat, other } of steps) {
      if (kind === StepKind.REVIVED) piles[seat]?.push(other?.cardId);
    }
    return beforeFlip && flips;
  });
}
