// The player's coins and XP, and the server's settings.

import { signal } from "@preact/signals";
import type { GetServerConfigResponse } from "@v1/account_pb";
import type { Progress } from "@v1/history_pb";
import type { GetBalanceResponse } from "@v1/wallet_pb";
import { anonymous, history, sleep, wallet } from "../api/clients";

export const config = signal<GetServerConfigResponse | undefined>(undefined);
export const purse = signal<GetBalanceResponse | undefined>(undefined);
export const progress = signal<Progress | undefined>(undefined);
/** Grows whenever the list of friends may have changed. */
export const friendsVersion = signal(0);

const RETRY_MS = 2000;
let newest = 0;

export function resetAccount(): void {
  newest++;
  purse.value = progress.value = undefined;
}

/** Reads them all again, until that works or a newer reading begins. */
export async function refreshAccount(): Promise<void> {
  const mine = ++newest;
  const ifNewest =
    <T>(use: (value: T) => void) =>
    (value: T) =>
      mine === newest && use(value);
  while (mine === newest) {
    const results = await Promise.allSettled([
      anonymous.getServerConfig({}).then(ifNewest((read) => (config.value = read))),
      wallet.getBalance({}).then(ifNewest((read) => (purse.value = read))),
      history.getProgress({}).then(ifNewest((read) => (progress.value = read.progress))),
    ]);
    if (results.every((result) => result.status === "fulfilled")) return;
    await sleep(RETRY_MS);
  }
}
