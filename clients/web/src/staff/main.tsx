import { render } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { path } from "../state/route";
import { useAction, useLoad } from "../ui/hooks";
import { Button, Link, Loaded, Title } from "../ui/parts";
import { guardTaps } from "../ui/taps";
import { OpenAction } from "./actions/Act";
import { logOut, may, readRights, rights } from "./api";
import { SCREENS } from "./screens";
import { LogIn } from "./screens/LogIn";
import { session } from "./session";
import { isId } from "./words";

function DeadEnd({ title, children }: { title: string; children: string }) {
  return (
    <div class="panel stack narrow centred">
      <Title>{title}</Title>
      <p>{children}</p>
    </div>
  );
}

function ScreenAt({ address }: { address: string }) {
  const [error] = useErrorBoundary(reportError);
  if (error) return <DeadEnd title="That broke">The console hit a fault on this screen.</DeadEnd>;
  const [, section, id] = address.split("/");
  const screen = section ? SCREENS.find((one) => one.section === section) : SCREENS[0];
  if (screen && !may(screen.needs))
    return <DeadEnd title="Not for your role">Ask an operator if you need this screen.</DeadEnd>;
  if (screen && !id) return <screen.List />;
  if (screen?.One && id && isId(id)) return <screen.One id={id.toLowerCase()} />;
  return <DeadEnd title="Nothing here">This link doesn’t lead anywhere.</DeadEnd>;
}

function Desk() {
  const loading = useLoad(() => readRights().then(() => true));
  const leaving = useAction();
  return (
    <div class="desk">
      <header>
        <p class="wordmark">
          <span>Staff</span>
        </p>
        <nav aria-label="Screens">
          {SCREENS.filter(({ needs }) => may(needs)).map(({ section, label }) => (
            <Link key={section} to={`/${section}`}>
              {label}
            </Link>
          ))}
        </nav>
        <p class="who">
          <bdi>{session.value?.profile?.username}</bdi>
          {rights.value && <span class="tag">{rights.value.role}</span>}
        </p>
        <Button kind="small quiet" disabled={leaving.busy} onClick={() => leaving.run(logOut)}>
          Log out
        </Button>
      </header>
      <main>
        <Loaded from={loading}>{() => <ScreenAt key={path.value} address={path.value} />}</Loaded>
      </main>
      <OpenAction />
    </div>
  );
}

function Console() {
  return session.value ? <Desk /> : <LogIn />;
}

guardTaps(() => render(<Console />, document.getElementById("app") as HTMLElement));
