import { useRef } from "preact/hooks";
import { newRequestId, wallet } from "../api/clients";
import type { Failure } from "../api/errors";
import { GetCoins } from "../embed/Shop";
import { connected } from "../state/connection";
import { tell } from "../state/notices";
import { config, purse, refreshPurse } from "../state/player";
import { ownBreak } from "../state/stops";
import { type Action, useAction, useReached } from "../ui/hooks";
import { Button, Link, Problem } from "../ui/parts";
import { dateTime, number } from "../ui/words";

const LEAVES_FREE_PLAY: unknown[] = ["INSUFFICIENT_FUNDS", "SELF_EXCLUDED", "ON_HOLD"];

/** An action whose refusal goes once the player asks for something else, or has more coins. */
export function useAttempt(asked: unknown): Action {
  const action = useAction();
  const balance = purse.value?.balance;
  const tried = useRef<{ asked: unknown; balance?: bigint }>();
  const before = tried.current;
  const isRicher = before?.balance !== undefined && (balance ?? 0n) > before.balance;
  if (before?.asked !== asked || (isRicher && action.failure?.reason === "INSUFFICIENT_FUNDS")) {
    tried.current = undefined;
  }
  return {
    busy: action.busy,
    failure: tried.current && action.failure,
    run(work) {
      tried.current = { asked, balance };
      return action.run(work);
    },
  };
}

/** Why a match could not begin, with a way on. */
export function Refusal({ failure }: { failure?: Failure }) {
  // The server's words give the end in UTC, and these by the player's own clock.
  const isOwnBreak = failure?.reason === "SELF_EXCLUDED" && purse.value?.selfExclusion;
  return (
    <Problem failure={isOwnBreak ? { sentence: `You have ${ownBreak()}.` } : failure}>
      {LEAVES_FREE_PLAY.includes(failure?.reason) && <p>Practice and friendlies are free.</p>}
      {failure?.reason === "INSUFFICIENT_FUNDS" && <GetCoins kind="small" />}
      {failure?.reason === "LOSS_LIMIT_REACHED" && <SeeLimit />}
    </Problem>
  );
}

export function SeeLimit() {
  return (
    <Link to="/coins" class="button small">
      See your limit
    </Link>
  );
}

/** Shown only to a player who cannot pay the lowest fee. */
export function TopUp() {
  const action = useAction();
  const [held, server] = [purse.value, config.value];
  const atMs = held?.nextTopUpAtMs ?? 0n;
  // Only the stream says what time it is.
  const hasWaited = useReached(connected.value ? Number(atMs) : 0) && connected.value;
  if (!held || !server?.dailyTopUp || held.inPots) return null;
  if (held.balance + held.inPools >= (server.fees[0] ?? 0)) return null;

  async function claim() {
    try {
      const { coins } = await wallet.claimTopUp({ requestId: newRequestId() });
      tell(`${number(coins)} coins added. Good luck!`);
    } finally {
      refreshPurse();
    }
  }

  const offered = number(server.dailyTopUp);
  return (
    <section class="panel stack" aria-label="Daily top-up">
      {atMs && !hasWaited ? (
        <p>
          Out of coins? You can claim {offered} from {dateTime(atMs)}. Until then, practice and
          friendlies are free.
        </p>
      ) : (
        <>
          <div class="heading">
            <p>Out of coins? Have {offered} on the house, once a day.</p>
            <Button kind="primary" disabled={action.busy} onClick={() => action.run(claim)}>
              Claim
            </Button>
          </div>
          <Problem failure={action.failure} />
        </>
      )}
    </section>
  );
}
