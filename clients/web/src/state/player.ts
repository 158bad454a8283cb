// The player's coins and XP, and the server's settings.
//
// They are read once, and then follow from the stream. Where the stream leaves any doubt about what
// a reading has counted, they are read again.

import { signal } from "@preact/signals";
import type { GetServerConfigResponse } from "@v1/account_pb";
import { MatchKind } from "@v1/common_pb";
import type { Progress } from "@v1/history_pb";
import { type Match, Outcome } from "@v1/match_pb";
import type { GetBalanceResponse, Settlement } from "@v1/wallet_pb";
import { anonymous, history, jittered, sleep, wallet } from "../api/clients";
import { playerId } from "../api/session";

export const config = signal<GetServerConfigResponse | undefined>(undefined);
export const purse = signal<GetBalanceResponse | undefined>(undefined);
export const progress = signal<Progress | undefined>(undefined);
/** Counts the times that the wallet has answered for `purse`. */
export const purseReadings = signal(0);
/** Grows whenever the decks, or the choice among them, may have changed. */
export const decksVersion = signal(0);

const GO_ON_AFTER_MS = 1000;
const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 16_000;

/** Something that is read until that works, or a newer reading begins. */
function reading<T>(read: () => Promise<T>, use: (value: T) => void) {
  let newest: object | undefined;
  return {
    isUnderWay: () => !!newest,
    stop() {
      newest = undefined;
    },
    async run() {
      const mine = {};
      newest = mine;
      for (let ms = FIRST_RETRY_MS; newest === mine; ms = Math.min(2 * ms, LONGEST_RETRY_MS)) {
        try {
          const value = await read();
          if (newest !== mine) return;
          newest = undefined;
          use(value);
        } catch {
          await sleep(jittered(ms));
        }
      }
    },
  };
}

const ofConfig = reading(
  () => anonymous.getServerConfig({}),
  (read) => (config.value = read),
);
const ofPurse = reading(
  () => wallet.getBalance({}),
  (read) => {
    purse.value = read;
    purseReadings.value++;
  },
);
const ofProgress = reading(
  () => history.getProgress({}),
  (read) => (progress.value = read.progress),
);

// The match whose fee is all that the player has in pots.
let stakedOn = "";

export function takeFees(fees: number[]): void {
  const known = config.peek();
  if (known) config.value = { ...known, fees };
  if (ofConfig.isUnderWay()) ofConfig.run();
}

export const refreshConfig = ofConfig.run;
export const refreshPurse = ofPurse.run;

/** One after another, since a browser opens a connection for each call that it makes at once. */
export async function refreshAccount(): Promise<void> {
  const player = playerId.peek();
  // On arrival, a screen that shows decks has only just read them.
  if (purse.peek()) decksVersion.value++;
  for (const each of [ofConfig, ofPurse, ofProgress]) {
    if (playerId.peek() === player) await Promise.race([each.run(), sleep(GO_ON_AFTER_MS)]);
  }
}

export function resetAccount(): void {
  ofPurse.stop();
  ofProgress.stop();
  stakedOn = "";
  purse.value = progress.value = undefined;
}

/** For a match that has only just started. */
export function countFee({ id, format }: Match): void {
  const [held, fee] = [purse.peek(), BigInt(format?.fee ?? 0)];
  if (!fee) return;
  stakedOn = held && !held.inPots && !ofPurse.isUnderWay() ? id : "";
  if (held && stakedOn) purse.value = { ...held, balance: held.balance - fee, inPots: fee };
  else ofPurse.run();
}

export function countSettlement({ matchId, balance }: Settlement): void {
  const held = purse.peek();
  if (!held || matchId !== stakedOn || ofPurse.isUnderWay()) ofPurse.run();
  else purse.value = { ...held, balance, inPots: 0n };
  stakedOn = "";
}

/** For a match that has only just ended. */
export function countEnding({ state, seat, kind }: Match): void {
  const [before, own] = [progress.peek(), state?.ending?.seats[seat]];
  if (!before || !own || ofProgress.isUnderWay()) return void ofProgress.run();
  const count = (outcome: Outcome) =>
    Number(kind !== MatchKind.PRACTICE && own.outcome === outcome);
  progress.value = {
    ...before,
    xp: before.xp + BigInt(own.xp),
    wins: before.wins + count(Outcome.WIN),
    losses: before.losses + count(Outcome.LOSS),
    draws: before.draws + count(Outcome.DRAW),
  };
}

export const refreshProgress = ofProgress.run;
