// A failed call, as a reason to branch on and a sentence to show.

import { fromBinary } from "@bufbuild/protobuf";
import { BinaryReader } from "@bufbuild/protobuf/wire";
import { DurationSchema, durationMs } from "@bufbuild/protobuf/wkt";
import { ConnectError } from "@connectrpc/connect";
import { ErrorReason, type Error as ServersError } from "@v1/errors_pb";

export type Reason = keyof typeof ErrorReason;

export interface Failure {
  /** UNAVAILABLE also stands for a server that could not be reached. */
  reason: Reason;
  sentence: string;
  retryAfterMs: number;
}

// A reason that is not here is shown in the server's own words, which name the rule that was broken.
const SENTENCES: Partial<Record<Reason, string>> = {
  UNAVAILABLE: "We can’t reach the server just now. Try again in a moment.",
  RATE_LIMITED: "That was too many tries in a short time.",
  OVERLOADED: "The tables are full. Try again in a moment.",
  TOKEN_INVALID: "Your log-in has expired. Sign in again to play.",
  WRONG_CREDENTIALS: "That username and password don’t match an account.",
  SUSPENDED: "This account is suspended. Contact whoever runs this server.",
  USERNAME_TAKEN: "Someone has that username. Try another.",
  NO_SUCH_PLAYER: "Nobody has that username. Check the spelling with your friend.",
  ALREADY_ACTIVE:
    "You are still in a queue, at a table, in a match or in a tournament. You can start another when that ends.",
  INVALID_FEE: "That fee is no longer on offer. Nothing was charged.",
  INSUFFICIENT_FUNDS: "You don’t have enough coins for this fee.",
  LOSS_LIMIT_REACHED: "Losing this fee would pass your daily loss limit.",
  ON_HOLD: "Staff have put your paid play on hold. Contact whoever runs this server.",
  COOLDOWN: "You left matches before their first reveal, so quick matches have to wait.",
  MATCHMAKING_PAUSED: "New matches of this kind are paused. Try another game or fee.",
  ALREADY_MATCHED: "Too late to cancel: your match is starting.",
  NOT_CONNECTED: "Your connection dropped, so you left the queue. Nothing was charged.",
  HOUSE_CANNOT_PAY: "The house can’t stake this match, so you are waiting for a person.",
  NO_SUCH_LOBBY: "No table has this code. Check it, or ask your friend for a new link.",
  LOBBY_CLOSED: "This table is full or closed. Ask your friend for a new link.",
  LOBBY_EXPIRED: "This table has expired. Nobody was charged.",
  OWN_LOBBY: "This is your own table. Send the link to a friend.",
  OTHER_CANNOT_PAY: "Another player can’t pay the fee. Nobody was charged.",
  PAIR_CAP_REACHED:
    "Only so many coins may pass between two players in a day, and this match could go over. Try a lower fee, or play for free.",
  BLOCKED: "You can’t play with this player, because one of you has blocked the other.",
  NO_SUCH_DECK: "That deck no longer exists. Choose another.",
  NO_SUCH_MATCH: "You haven’t played a match with this id.",
  ARCHIVE_DAMAGED: "This old match can’t be opened at the moment.",
  MATCH_LIVE: "This match hasn’t ended yet.",
  NO_SUCH_TOURNAMENT: "There is no such tournament. Check the link, or ask for a new one.",
  NOT_WATCHABLE:
    "You can’t watch this match. Outside tournaments only friends can, if every player allows it.",
  CLASH_CLOSED: "Too late: the clock played for you.",
  ALREADY_LOCKED: "You have already locked in, on another device.",
  TOP_UP_NOT_DUE: "The top-up comes once a day, when you can’t pay the lowest fee.",
  INTERNAL: "Something went wrong on the server. Try again.",
};

const HOUR_MS = 3_600_000;
const NOT_UNDERSTOOD = "The server didn’t understand that. Check the link, or reload the page.";

export function sentenceFor(reason: ErrorReason): string {
  return SENTENCES[ErrorReason[reason] as Reason] ?? "That didn’t work. Try again.";
}

/** A refusal that came on the socket. */
export class Refused extends Error {
  constructor(readonly sent: ServersError) {
    super(sent.message);
  }
}

/** A failure that the page has found by itself. Its message is for the player. */
export class Trouble extends Error {}

export function failureOf(thrown: unknown): Failure {
  if (thrown instanceof Trouble)
    return { reason: "UNSPECIFIED", sentence: thrown.message, retryAfterMs: 0 };
  if (thrown instanceof Refused) {
    const { reason, retryAfterMs, message } = thrown.sent;
    return failure(ErrorReason[reason] as Reason, Number(retryAfterMs), message);
  }
  const error = ConnectError.from(thrown);
  const name = firstField(error, "google.rpc.ErrorInfo");
  const delay = firstField(error, "google.rpc.RetryInfo");
  const reason = name ? (new TextDecoder().decode(name) as Reason) : "UNAVAILABLE";
  return failure(
    reason,
    delay ? durationMs(fromBinary(DurationSchema, delay)) : 0,
    error.rawMessage,
  );
}

let wording: ((reason: Reason, message: string) => string) | undefined;

/** For a page whose readers are not players. */
export function setWording(other: typeof wording): void {
  wording = other;
}

function failure(reason: Reason, retryAfterMs: number, message: string): Failure {
  const wait =
    retryAfterMs > 1000 && reason !== "UNAVAILABLE" ? ` Wait ${span(retryAfterMs)}.` : "";
  if (wording) return { reason, retryAfterMs, sentence: wording(reason, message) + wait };
  // Such a message names a field of the API, which no player has typed.
  const isForProgrammers = reason === "INVALID_REQUEST" && /[a-z]_[a-z]/.test(message);
  // These messages say more than our sentences: a date, or that the account is gone.
  const isSpecific =
    reason === "SUSPENDED"
      ? / until |deleted/.test(message)
      : reason === "RATE_LIMITED" && retryAfterMs > HOUR_MS;
  if (isSpecific) return { reason, retryAfterMs, sentence: tidy(message) };
  const sentence = SENTENCES[reason] ?? (isForProgrammers ? NOT_UNDERSTOOD : tidy(message));
  return { reason, retryAfterMs, sentence: sentence + wait };
}

/** Field 1 of one of Google's error details, which is all that is needed of either. */
function firstField(error: ConnectError, type: string): Uint8Array | undefined {
  for (const detail of error.details) {
    if (!("type" in detail) || detail.type !== type) continue;
    const reader = new BinaryReader(detail.value);
    while (reader.pos < reader.len) {
      const [number, wireType] = reader.tag();
      if (number === 1) return reader.bytes();
      reader.skip(wireType);
    }
  }
  return undefined;
}

export function tidy(message: string): string {
  return message.charAt(0).toUpperCase() + message.slice(1) + (/[.?]$/.test(message) ? "" : ".");
}

function span(ms: number): string {
  return ms < 90_000 ? `${Math.ceil(ms / 1000)} seconds` : `${Math.ceil(ms / 60_000)} minutes`;
}
