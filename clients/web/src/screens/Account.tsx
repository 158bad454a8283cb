import { useState } from "preact/hooks";
import { account } from "../api/clients";
import { beginSession, endSession, session } from "../api/session";
import { tell } from "../state/notices";
import { go } from "../state/route";
import { useAction } from "../ui/hooks";
import { Button, Confirm, Form, Person, Problem, Title } from "../ui/parts";
import { Credentials } from "./Welcome";

export function Account() {
  const profile = session.value?.profile;
  const action = useAction();
  const [warning, setWarning] = useState(false);

  async function register(username: string, password: string) {
    beginSession((await account.register({ username, password })).session);
    tell("Saved. You can now log in on any device.");
  }

  function logOut() {
    setWarning(false);
    action.run(async () => {
      await account.logOut({});
      endSession();
      go("/");
    });
  }

  return (
    <div class="panel stack narrow">
      <Title>Your account</Title>
      <p class="host">
        <Person player={profile?.player} />
      </p>
      {profile?.username ? (
        <p>
          You are logged in as{" "}
          <strong>
            <bdi>{profile.username}</bdi>
          </strong>
          .
        </p>
      ) : (
        <Form
          onSubmit={(field) =>
            action.run(() => register(field("username").trim(), field("password")))
          }
        >
          <p class="muted">
            You are a guest, known only to this browser. Add a username and password to keep your
            coins on any device.
          </p>
          <Credentials fresh />
          <Button kind="primary" disabled={action.busy}>
            Keep my account
          </Button>
        </Form>
      )}
      <Problem failure={action.failure} />
      <Button kind="quiet" onClick={profile?.username ? logOut : () => setWarning(true)}>
        Log out
      </Button>
      {warning && (
        <Confirm
          title="Lose this account?"
          yes="Log out"
          no="Stay"
          onYes={logOut}
          onClose={() => setWarning(false)}
        >
          <p>A guest can’t log in again, so your coins and XP will be gone for good.</p>
        </Confirm>
      )}
    </div>
  );
}
