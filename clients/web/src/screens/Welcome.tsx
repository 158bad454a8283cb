import type { SignInOptions } from "@v1/account_pb";
import { useState } from "preact/hooks";
import { PasswordField } from "../account/Changes";
import { ResetPassword } from "../account/ResetPassword";
import { anonymous, newRequestId } from "../api/clients";
import { beginSession, endedBecause } from "../api/session";
import { PlayingCard } from "../art/PlayingCard";
import { siteName } from "../embed/site";
import { Wordmark } from "../embed/Wordmark";
import { optionsIn } from "../signin/options";
import { ProviderButton } from "../signin/ProviderButton";
import { path } from "../state/route";
import { useAction, useLoad } from "../ui/hooks";
import { Button, Form, Problem, Title } from "../ui/parts";

export function Fan({ codes }: { codes: string[] }) {
  return (
    <div class="fan">
      {codes.map((code, i) => (
        <PlayingCard key={`${code}${i}`} code={code} />
      ))}
    </div>
  );
}

export function Credentials({ fresh }: { fresh?: boolean }) {
  return (
    <>
      <label class="field">
        Username
        <input name="username" required autocomplete="username" autocapitalize="none" />
      </label>
      <PasswordField label="Password" name="password" fresh={fresh} />
    </>
  );
}

function tagline(address: string): string {
  if (address.startsWith("/join/"))
    return "A friend has saved you a seat. Come in to see their table.";
  if (address.startsWith("/tournaments/"))
    return "You are invited to a tournament. Come in to see it.";
  return "Pick in secret. Flip together. Take the pot.";
}

export function Welcome() {
  const config = useLoad(() => anonymous.getServerConfig({}));
  return (
    <main class="welcome">
      <Title unseen>{siteName}</Title>
      <Fan codes={["2H", "QS", "AS", "KD", "Joker"]} />
      <Wordmark />
      <p class="tagline">{tagline(path.value)}</p>
      <div class="panel stack">
        {endedBecause.value && <Problem failure={{ sentence: endedBecause.value }} />}
        {config.value ? (
          <WaysIn options={optionsIn(config.value)} />
        ) : config.failure ? (
          <Problem failure={config.failure}>
            <Button kind="small" onClick={config.reload}>
              Try again
            </Button>
          </Problem>
        ) : (
          <p class="loading">Loading…</p>
        )}
      </div>
    </main>
  );
}

function WaysIn({ options: { guests, passwords, provider } }: { options: SignInOptions }) {
  const returning = provider ? "I have a password" : "I have an account";
  const kind = provider ? "" : "primary big";
  // Without guests, an account has to begin with a password.
  const [usual, other] = guests ? ["Play as a guest", returning] : [returning, "Create an account"];
  const [switched, setSwitched] = useState(false);
  if (!guests && !passwords && !provider)
    return <p>To play, open the game from the site where you have your account.</p>;
  const isAlone = !guests && !passwords;
  return (
    <>
      {provider && <ProviderButton provider={provider} kind="primary big" />}
      {provider && !isAlone && <p class="muted">or</p>}
      {guests && !switched ? (
        <Guest kind={kind} />
      ) : (
        passwords && <Password key={switched} fresh={!guests && switched} kind={kind} />
      )}
      {passwords && guests === switched && <ResetPassword />}
      {passwords && (
        <Button kind="quiet" onClick={() => setSwitched(!switched)}>
          {switched ? usual : other}
        </Button>
      )}
    </>
  );
}

function Guest({ kind }: { kind: string }) {
  const action = useAction();
  async function signIn(name: string) {
    beginSession((await anonymous.signInAsGuest({ requestId: newRequestId(), name })).session);
  }
  return (
    <Form onSubmit={(field) => action.run(() => signIn(field("name").trim()))}>
      <label class="field">
        Your name (optional)
        <input name="name" autocomplete="off" placeholder="We’ll make one up" />
      </label>
      <Problem failure={action.failure} />
      <Button kind={kind} disabled={action.busy}>
        Play now
      </Button>
    </Form>
  );
}

function Password({ fresh, kind }: { fresh: boolean; kind: string }) {
  const action = useAction();
  async function logIn(username: string, password: string) {
    endedBecause.value = "";
    const call = fresh ? anonymous.register : anonymous.logIn;
    beginSession((await call({ username, password })).session);
  }
  return (
    <Form
      onSubmit={(field) => action.run(() => logIn(field("username").trim(), field("password")))}
    >
      <Credentials fresh={fresh} />
      <Problem failure={action.failure} />
      <Button kind={kind} disabled={action.busy}>
        {fresh ? "Create my account" : "Log in"}
      </Button>
    </Form>
  );
}
