import type { MessageInitShape } from "@bufbuild/protobuf";
import type { EndLogInsRequestSchema, LogInRecord } from "@v1/own_account_pb";
import { account } from "../api/clients";
import { useAction, usePaged } from "../ui/hooks";
import { Button, PagedList, Problem } from "../ui/parts";
import { dateTime } from "../ui/words";

// In this order, since each browser and system also gives the names of those after it.
const BROWSERS = {
  Edge: /Edg/,
  Firefox: /Firefox|FxiOS/,
  Chrome: /Chrome|CriOS/,
  Safari: /Safari/,
};
const SYSTEMS = {
  iPhone: /iPhone/,
  iPad: /iPad/,
  Android: /Android/,
  Windows: /Windows/,
  Mac: /Macintosh/,
  Linux: /Linux/,
};

function deviceOf({ userAgent }: LogInRecord): string {
  const [browser, system] = [BROWSERS, SYSTEMS].map(
    (names) => Object.entries(names).find(([, sign]) => sign.test(userAgent))?.[0],
  );
  if (!browser) return userAgent ? "An app" : "A device";
  return system ? `${browser} on ${system}` : browser;
}

export function LogIns({ version }: { version: number }) {
  const logIns = usePaged(account.listLogIns, version);
  const action = useAction();
  const end = (which: MessageInitShape<typeof EndLogInsRequestSchema>["which"]) =>
    action.run(() => account.endLogIns({ which }).then(logIns.reload));
  return (
    <section class="stack">
      <h2>Where you are logged in</h2>
      <PagedList from={logIns} items={(page) => page.logIns} empty="Nowhere.">
        {(logIn) => (
          <li key={logIn.id}>
            <span class="grow">
              <strong>{deviceOf(logIn)}</strong>
              <br />
              <small>{logIn.current ? "This device" : `Used ${dateTime(logIn.usedAtMs)}`}</small>
            </span>
            {!logIn.current && (
              <Button
                kind="small"
                label={`End the log-in of ${deviceOf(logIn)}`}
                onClick={() => end({ case: "logInId", value: logIn.id })}
              >
                End
              </Button>
            )}
          </li>
        )}
      </PagedList>
      {(logIns.value?.[0]?.logIns.length ?? 0) > 2 && (
        <Button onClick={() => end({ case: "allOthers", value: true })}>End all the others</Button>
      )}
      <Problem failure={action.failure} />
    </section>
  );
}
