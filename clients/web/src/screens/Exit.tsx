import { leaving } from "../state/activity";
import { leave } from "../state/exits";
import { useDelayed } from "../ui/hooks";
import { Button } from "../ui/parts";

const USUALLY_HEARD_MS = 1000;

/** The way out of a queue or a lobby. */
export function Exit(props: {
  from: Parameters<typeof leave>[0];
  kind?: string;
  children: string;
}) {
  const { from } = props;
  const asked = leaving.value;
  const isAsked = !!asked && asked.ticketId === from.ticketId && asked.lobbyId === from.lobbyId;
  return (
    <Button kind={props.kind} disabled={isAsked} onClick={() => leave(from)}>
      {isAsked ? "Leaving…" : props.children}
    </Button>
  );
}

export function UnheardExit() {
  const asked = leaving.value;
  if (useDelayed(asked, USUALLY_HEARD_MS) !== asked || !asked) return null;
  return (
    <p class="notice outage">
      The server hasn’t heard that you are leaving. Until it does, the match can still start and
      cost its fee.
    </p>
  );
}
