import { anonymous } from "../api/clients";
import { beginSession } from "../api/session";
import { PasswordField } from "./Changes";
import { FormDialog } from "./FormDialog";

export function ResetPassword() {
  async function reset(field: (name: string) => string) {
    const [username, password] = [field("username").trim(), field("password")];
    await anonymous.resetPassword({ username, code: field("code"), newPassword: password });
    beginSession((await anonymous.logIn({ username, password })).session);
  }
  return (
    <FormDialog title="Forgot your password?" yes="Set password" opener="quiet" onSubmit={reset}>
      <p class="muted">Ask this site’s support for a reset code. It works once, for a day.</p>
      <label class="field">
        Your username
        <input name="username" required autocomplete="username" autocapitalize="none" />
      </label>
      <label class="field">
        Reset code
        <input name="code" required autocomplete="one-time-code" spellcheck={false} />
      </label>
      <PasswordField label="New password" name="password" fresh />
    </FormDialog>
  );
}
