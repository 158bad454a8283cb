import { newRequestId, wallet } from "../api/clients";
import type { Failure } from "../api/errors";
import { tell } from "../state/notices";
import { config, purse, refreshPurse } from "../state/player";
import { useAction } from "../ui/hooks";
import { Button, Link, Problem } from "../ui/parts";
import { number } from "../ui/words";

/** Why a match could not begin, with a way on. */
export function Refusal({ failure }: { failure?: Failure }) {
  return (
    <Problem failure={failure}>
      {failure?.reason === "INSUFFICIENT_FUNDS" && <p>Practice and friendlies are free.</p>}
      {failure?.reason === "LOSS_LIMIT_REACHED" && (
        <Link to="/coins" class="button small">
          See your limit
        </Link>
      )}
    </Problem>
  );
}

/** Shown only to a player who cannot pay the lowest fee. */
export function TopUp() {
  const action = useAction();
  const [held, server] = [purse.value, config.value];
  if (!held || !server?.dailyTopUp || held.inPots || held.balance >= (server.fees[0] ?? 0))
    return null;

  async function claim() {
    const { coins } = await wallet.claimTopUp({ requestId: newRequestId() });
    tell(`${number(coins)} coins added. Good luck!`);
    await refreshPurse();
  }

  return (
    <section class="panel stack" aria-label="Daily top-up">
      <div class="heading">
        <p>Out of coins? Have {number(server.dailyTopUp)} on the house, once a day.</p>
        <Button kind="primary" disabled={action.busy} onClick={() => action.run(claim)}>
          Claim
        </Button>
      </div>
      <Problem failure={action.failure} />
    </section>
  );
}
