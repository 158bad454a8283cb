import { useAction } from "../../ui/hooks";
import { Button, Form, Problem, Title } from "../../ui/parts";
import { logIn } from "../api";
import { Field } from "../parts/fields";
import { endedBecause } from "../session";

export function LogIn() {
  const { run, busy, failure } = useAction();
  const ended = endedBecause.value ? { sentence: endedBecause.value } : undefined;
  return (
    <main class="desk">
      <Form
        class="panel stack narrow log-in"
        onSubmit={(field) => run(() => logIn(field("username").trim(), field("password")))}
      >
        <Title>Staff console</Title>
        <Field
          label="Username"
          name="username"
          autocomplete="username"
          autocapitalize="none"
          required
        />
        <Field
          label="Password"
          name="password"
          type="password"
          autocomplete="current-password"
          required
        />
        <Problem failure={failure ?? ended} />
        <Button kind="primary" disabled={busy}>
          Log in
        </Button>
      </Form>
    </main>
  );
}
