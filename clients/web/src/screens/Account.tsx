import { useState } from "preact/hooks";
import { ChangeName, ChangePassword } from "../account/Changes";
import { LogIns } from "../account/LogIns";
import { leaveAccount } from "../account/leave";
import { DeleteAccount, DownloadData } from "../account/OwnData";
import { account } from "../api/clients";
import { beginSession, isGuest, session } from "../api/session";
import { Ratings } from "../ratings/Ratings";
import { optionsIn } from "../signin/options";
import { ProviderButton } from "../signin/ProviderButton";
import { SpectatingSetting } from "../spectating/parts";
import { tell } from "../state/notices";
import { config } from "../state/player";
import { useAction } from "../ui/hooks";
import { Button, Confirm, Form, Person, Problem, Title } from "../ui/parts";
import { Credentials } from "./Welcome";

export function Account() {
  const profile = session.value?.profile;
  const action = useAction();
  const [warning, setWarning] = useState(false);
  const [passwords, setPasswords] = useState(0);

  function logOut() {
    setWarning(false);
    action.run(() => leaveAccount(() => account.logOut({})));
  }

  return (
    <div class="panel stack narrow">
      <Title>Your account</Title>
      <p class="host">
        <Person player={profile?.player} />
      </p>
      <Ratings />
      <h2>Signing in</h2>
      {profile?.username ? (
        <p>
          You are logged in as{" "}
          <strong>
            <bdi>{profile.username}</bdi>
          </strong>
          .
        </p>
      ) : profile?.linked ? (
        <p>Your coins and XP are kept with the account that you signed in with, on any device.</p>
      ) : (
        <KeepAccount />
      )}
      <ChangeName />
      {profile?.username && <ChangePassword onChanged={() => setPasswords(passwords + 1)} />}
      {!isGuest.value && <LogIns version={passwords} />}
      <SpectatingSetting />
      <h2>Your data</h2>
      <DownloadData />
      <DeleteAccount />
      <Problem failure={action.failure} />
      <Button kind="quiet" onClick={isGuest.value ? () => setWarning(true) : logOut}>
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

function KeepAccount() {
  const action = useAction();
  const options = config.value && optionsIn(config.value);
  const name = session.value?.profile?.player?.name ?? "";
  const ways = [options?.provider && "sign in", options?.passwords && "add a username and password"]
    .filter(Boolean)
    .join(", or ");

  async function register(username: string, password: string, chosen: string) {
    beginSession((await account.register({ username, password, name: chosen })).session);
    tell("Saved. You can now log in on any device.");
  }

  return (
    <>
      <p class="muted">
        You are a guest, known only to this browser.
        {ways && ` To keep your coins on any device, ${ways}.`}
      </p>
      {options?.provider && <ProviderButton provider={options.provider} kind="primary" />}
      {options?.passwords && (
        <Form
          onSubmit={(field) =>
            action.run(() => register(field("username").trim(), field("password"), field("name")))
          }
        >
          <label class="field">
            The name that others see
            <input
              name="name"
              required
              autocomplete="off"
              defaultValue={/^Guest \d{4}$/.test(name) ? "" : name}
            />
          </label>
          <Credentials fresh />
          <Button kind={options.provider ? "" : "primary"} disabled={action.busy}>
            Keep my account
          </Button>
          <Problem failure={action.failure} />
        </Form>
      )}
    </>
  );
}
