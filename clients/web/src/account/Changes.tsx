import { account, renewSession } from "../api/clients";
import { session } from "../api/session";
import { tell } from "../state/notices";
import { FormDialog } from "./FormDialog";

export function PasswordField(props: { label: string; name: string; fresh?: boolean }) {
  return (
    <label class="field">
      {props.label}
      {props.fresh && " (8 characters or more)"}
      <input
        name={props.name}
        type="password"
        required
        minLength={props.fresh ? 8 : 1}
        autocomplete={props.fresh ? "new-password" : "current-password"}
      />
    </label>
  );
}

export function ChangeName() {
  async function rename(field: (name: string) => string) {
    await account.rename({ name: field("name") });
    await renewSession();
    tell("Your name is changed.");
  }
  return (
    <FormDialog title="Change name" yes="Save" onSubmit={rename}>
      <label class="field">
        The name that others see
        <input name="name" required defaultValue={session.value?.profile?.player?.name} />
      </label>
      <p class="muted">You can change it three times, and after that once a week.</p>
    </FormDialog>
  );
}

export function ChangePassword({ onChanged }: { onChanged(): void }) {
  async function change(field: (name: string) => string) {
    await account.changePassword({ oldPassword: field("old"), newPassword: field("new") });
    tell("Your password is changed, and your other devices are logged out.");
    onChanged();
  }
  return (
    <FormDialog title="Change password" yes="Save" onSubmit={change}>
      {/* So that a password manager knows which entry to update. */}
      <input hidden autocomplete="username" value={session.value?.profile?.username} />
      <PasswordField label="Current password" name="old" />
      <PasswordField label="New password" name="new" fresh />
    </FormDialog>
  );
}
