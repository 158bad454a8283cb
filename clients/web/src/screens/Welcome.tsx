import { useState } from "preact/hooks";
import { anonymous, newRequestId } from "../api/clients";
import { beginSession, endedBecause } from "../api/session";
import { PlayingCard } from "../art/PlayingCard";
import { siteName } from "../embed/site";
import { Wordmark } from "../embed/Wordmark";
import { path } from "../state/route";
import { useAction } from "../ui/hooks";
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
      <label class="field">
        {fresh ? "Password (8 characters or more)" : "Password"}
        <input
          name="password"
          type="password"
          required
          minLength={fresh ? 8 : 1}
          autocomplete={fresh ? "new-password" : "current-password"}
        />
      </label>
    </>
  );
}

export function Welcome() {
  const [loggingIn, setLoggingIn] = useState(false);
  return (
    <main class="welcome">
      <Title unseen>{siteName}</Title>
      <Fan codes={["2H", "QS", "AS", "KD", "Joker"]} />
      <Wordmark />
      <p class="tagline">
        {path.value.startsWith("/join/")
          ? "A friend has saved you a seat. Choose a name to see their table."
          : "Pick in secret. Flip together. Take the pot."}
      </p>
      <div class="panel stack">
        {endedBecause.value && <Problem failure={{ sentence: endedBecause.value }} />}
        {loggingIn ? <LogIn /> : <Guest />}
        <Button kind="quiet" onClick={() => setLoggingIn(!loggingIn)}>
          {loggingIn ? "Play as a guest" : "I have an account"}
        </Button>
      </div>
    </main>
  );
}

function Guest() {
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
      <Button kind="primary big" disabled={action.busy}>
        Play now
      </Button>
    </Form>
  );
}

function LogIn() {
  const action = useAction();
  async function logIn(username: string, password: string) {
    endedBecause.value = "";
    beginSession((await anonymous.logIn({ username, password })).session);
  }
  return (
    <Form
      onSubmit={(field) => action.run(() => logIn(field("username").trim(), field("password")))}
    >
      <Credentials />
      <Problem failure={action.failure} />
      <Button kind="primary big" disabled={action.busy}>
        Log in
      </Button>
    </Form>
  );
}
