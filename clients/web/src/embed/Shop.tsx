import { config, purse } from "../state/player";
import { Button } from "../ui/parts";
import { hasShop } from "./offers";
import { askForShop } from "./reports";

export function GetCoins({ kind }: { kind?: string }) {
  if (!hasShop.value) return null;
  return (
    <Button kind={kind} onClick={askForShop}>
      Get coins
    </Button>
  );
}

/** Shown only to a player who cannot pay the lowest fee. */
export function RunningShort() {
  const [held, lowestFee = 0] = [purse.value, config.value?.fees[0]];
  if (!hasShop.value || !held || held.inPots || held.balance >= lowestFee) return null;
  return (
    <section class="panel heading" aria-label="Shop">
      <p>You need more coins for a paid match.</p>
      <GetCoins kind="primary" />
    </section>
  );
}
