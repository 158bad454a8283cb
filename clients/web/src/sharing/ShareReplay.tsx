import { useRef, useState } from "preact/hooks";
import { history } from "../api/clients";
import { rootUrl } from "../embed/site";
import { copyFrom } from "../ui/copy";
import { useAction, useLoad } from "../ui/hooks";
import { Button, Dialog, Loaded, Problem } from "../ui/parts";

export function ShareReplay({ matchId }: { matchId: string }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button onClick={() => setOpen(true)}>Share</Button>
      {isOpen && <Sharing matchId={matchId} close={() => setOpen(false)} />}
    </>
  );
}

function Sharing({ matchId, close }: { matchId: string; close(): void }) {
  const action = useAction();
  const found = useLoad(() => history.listReplayLinks({ matchId }));
  const [changedCode, setCode] = useState<string>();
  const [said, say] = useState("");
  const field = useRef<HTMLInputElement>(null);

  const share = () =>
    action.run(async () => {
      setCode((await history.shareReplay({ matchId })).link?.code);
      say("Your link is ready.");
    });
  const unshare = () =>
    action.run(async () => {
      await history.unshareReplay({ matchId });
      setCode("");
      say("That link no longer works.");
    });
  const copy = async () =>
    say((await copyFrom(field.current)) ? "Link copied." : "The link is selected: copy it.");

  return (
    <Dialog title="Share this replay" onClose={close}>
      <p>
        Anyone with the link can watch it, with no account. It shows the players’ names and the
        cards that were turned over, and no hands, decks or coins.
      </p>
      <Loaded from={found}>
        {({ links }) => {
          const code = changedCode ?? links[0]?.code;
          return (
            <>
              {code && (
                <div class="inline">
                  <input
                    ref={field}
                    aria-label="Link to the replay"
                    readOnly
                    value={`${rootUrl}/replay/${code}`}
                  />
                  <Button kind="primary" onClick={copy}>
                    Copy link
                  </Button>
                </div>
              )}
              <Button
                kind={code ? "quiet" : "primary"}
                disabled={action.busy}
                onClick={code ? unshare : share}
              >
                {code ? "Stop sharing" : "Make a link"}
              </Button>
            </>
          );
        }}
      </Loaded>
      <p role="status" class={said ? "muted" : "unseen"}>
        {said}
      </p>
      <Problem failure={action.failure} />
      <Button onClick={close}>Close</Button>
    </Dialog>
  );
}
