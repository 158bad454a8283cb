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
  const isUnheard = useDelayed(isAsked, USUALLY_HEARD_MS) && isAsked;
  return (
    <>
      {isUnheard && (
        <p class="warning" role="alert">
          The server hasn’t heard that you are leaving. This page will go on asking.
        </p>
      )}
      <Button kind={props.kind} disabled={isAsked} onClick={() => leave(from)}>
        {isAsked ? "Leaving…" : props.children}
      </Button>
    </>
  );
}
