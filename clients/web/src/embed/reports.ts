// What the portal's page is told about its player.

import { computed, effect } from "@preact/signals";
import { Game, Mode } from "@v1/common_pb";
import { Outcome } from "@v1/match_pb";
import { playerId } from "../api/session";
import { lastEnded } from "../state/match";
import { purse } from "../state/player";
import { post } from "./messages";

const balance = computed(() => purse.value && Number(purse.value.balance));
const inPots = computed(() => purse.value && Number(purse.value.inPots));

const report = (name: string, fields: object) =>
  post(name, { playerId: playerId.peek(), ...fields });

export const askForShop = () => report("shop", { balance: balance.peek() });

export function keepPortalInformed(): void {
  effect(() => {
    if (balance.value === undefined) return;
    report("balance", { balance: balance.value, inPots: inPots.value });
  });
  effect(() => {
    if (!lastEnded.value) return;
    const { id, format, state, seat } = lastEnded.value;
    const own = state?.ending?.seats[seat];
    report("match-ended", {
      matchId: id,
      game: Game[format?.game ?? 0],
      mode: Mode[format?.mode ?? 0],
      fee: format?.fee ?? 0,
      outcome: Outcome[own?.outcome ?? 0],
      coins: Number(own?.coins ?? 0),
    });
  });
}
