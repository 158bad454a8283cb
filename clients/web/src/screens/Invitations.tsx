import type { Invitation } from "@v1/lobby_pb";
import { isBusy } from "../state/activity";
import { askingIds } from "../state/friends";
import { decline, markSeen, seenInvitations } from "../state/invitations";
import { useAction } from "../ui/hooks";
import { Button, Link, Name, Problem } from "../ui/parts";
import { feeName, formatName, plural } from "../ui/words";

export function Invited({ invitation, onView }: { invitation: Invitation; onView?(): void }) {
  const { lobby, rematchOf } = invitation;
  const action = useAction();
  function view() {
    markSeen(lobby?.id ?? "");
    onView?.();
  }
  return (
    <>
      <div class="grow">
        <p>
          <strong>
            <Name player={lobby?.members[0]} />
          </strong>{" "}
          {rematchOf ? "wants a rematch" : "invites you"}
          <small>
            {formatName(lobby?.format)} · {feeName(lobby?.format)}
          </small>
        </p>
        <Problem failure={action.failure} />
      </div>
      <Link to={`/join/${lobby?.code}`} class="button small primary" onGo={view}>
        View
      </Link>
      <Button
        kind="small quiet"
        disabled={action.busy}
        onClick={() => action.run(() => decline(invitation))}
      >
        Decline
      </Button>
    </>
  );
}

/** Those that the player has looked at and not answered. */
export function Invitations() {
  if (!seenInvitations.value.length) return null;
  return (
    <ul class="rows" aria-label="Invitations">
      {seenInvitations.value.map((invitation) => (
        <li key={invitation.lobby?.id}>
          <Invited invitation={invitation} />
        </li>
      ))}
    </ul>
  );
}

/** Counts what awaits an answer under a tab. */
export function TabMark({ tab }: { tab: string }) {
  const waiting: Record<string, [number, string]> = {
    // A queue or a lobby takes the place of the screen that lists them.
    "/": [isBusy.value ? 0 : seenInvitations.value.length, "invitation"],
    "/friends": [askingIds.value.length, "request"],
  };
  const [count, noun] = waiting[tab] ?? [0, ""];
  return count ? (
    <span class="tab-mark" role="img" aria-label={plural(count, noun)}>
      {count > 9 ? "9+" : count}
    </span>
  ) : null;
}
