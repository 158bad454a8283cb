import type { Session } from "@v1/account_pb";
import { useAction } from "../ui/hooks";
import { Button, Person, Problem, Title } from "../ui/parts";
import { type Arrival, arrival, giveUpGuest, stayAsGuest } from "./arrival";

export function Arriving({ failure, other }: Arrival) {
  return (
    <main class="welcome">
      <div class="panel stack">
        {other ? (
          <TwoAccounts other={other} />
        ) : failure ? (
          <>
            <Title>That didn’t sign you in</Title>
            <Problem failure={failure} />
            <Button kind="primary" onClick={() => (arrival.value = undefined)}>
              Go back
            </Button>
          </>
        ) : (
          <Title>Signing you in…</Title>
        )}
      </div>
    </main>
  );
}

function TwoAccounts({ other }: { other: Session }) {
  const action = useAction();
  return (
    <>
      <Title>You already have an account</Title>
      <p class="host">
        <Person player={other.profile?.player} />
      </p>
      <p>
        Two accounts can’t be joined. If you switch, the coins and XP that you have as a guest will
        be gone for good.
      </p>
      <Problem failure={action.failure} />
      <div class="buttons">
        <Button onClick={stayAsGuest}>Stay a guest</Button>
        <Button
          kind="danger"
          disabled={action.busy}
          onClick={() => action.run(() => giveUpGuest(other))}
        >
          Switch
        </Button>
      </div>
    </>
  );
}
