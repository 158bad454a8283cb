import { useState } from "preact/hooks";
import { spectators } from "../api/clients";
import { useAction, useLoad } from "../ui/hooks";
import { Link, Loaded, Problem } from "../ui/parts";

export function WatchLink({ matchId, whom }: { matchId: string; whom: string }) {
  return (
    <Link to={`/watch/${matchId}`} class="button small primary">
      Watch<span class="unseen"> {whom}</span>
    </Link>
  );
}

/** Shows what the server holds: a change that fails is taken back. */
export function SpectatingSetting() {
  const loading = useLoad(() => spectators.getSpectating({}));
  const [saved, setSaved] = useState<boolean>();
  const action = useAction();
  const change = (allowed: boolean) =>
    action.run(() => spectators.setSpectating({ allowed }).then(() => setSaved(allowed)));
  return (
    <>
      <h2>Spectators</h2>
      <Loaded from={loading}>
        {(held) => {
          const allowed = saved ?? held.allowed;
          return (
            <label class="tick">
              <input
                type="checkbox"
                checked={action.busy ? !allowed : allowed}
                aria-busy={action.busy}
                onClick={(event) => (action.busy ? event.preventDefault() : change(!allowed))}
              />
              Let friends watch my matches
            </label>
          );
        }}
      </Loaded>
      <p class="muted">
        Your opponent’s friends can watch too, and anyone can watch a tournament match. Spectators
        never see your hand or your pick.
      </p>
      <Problem failure={action.failure} />
    </>
  );
}
