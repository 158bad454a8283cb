// What staff can do to a match.

import { number } from "../../ui/words";
import { admin } from "../api";
import { Act } from "./Act";

export function Refund({ matchId }: { matchId: string }) {
  return (
    <Act
      needs="refundMatch"
      label="Refund"
      subject={`Match ${matchId}`}
      run={async ({ reason }) => {
        const { refund, isRepeat } = await admin.refundMatch({ matchId, reason });
        return isRepeat
          ? "This match had been refunded already. No more coins moved."
          : `The house has paid back ${number(refund?.coins ?? 0)} coins.`;
      }}
    >
      <p>The house gives each loser their fee back, once for ever. The winners keep the pot.</p>
    </Act>
  );
}

export function Void({ matchId }: { matchId: string }) {
  return (
    <Act
      needs="voidMatch"
      label="Void"
      subject={`Match ${matchId}`}
      danger
      run={async ({ reason }) => {
        await admin.voidMatch({ matchId, reason });
        return "The match is void.";
      }}
    >
      <p>The match ends now, with no result. Every fee goes back.</p>
    </Act>
  );
}
