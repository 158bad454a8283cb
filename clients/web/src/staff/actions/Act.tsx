// Every change that staff order: a button for the roles that may, then a dialog that asks why.

import { bytesToHex, randomBytes } from "@noble/hashes/utils.js";
import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { path } from "../../state/route";
import { useAction } from "../../ui/hooks";
import { Button, Dialog, Form, Problem } from "../../ui/parts";
import { type Call, changes, may } from "../api";
import { Field } from "../parts/fields";

export interface Order {
  reason: string;
  field(name: string): string;
  /** The same for every try from one dialog. */
  key: string;
}

interface Props {
  needs: Call;
  label: string;
  /** Whom or what it is done to. */
  subject?: ComponentChildren;
  danger?: boolean;
  /** What it does, and any fields. */
  children: ComponentChildren;
  /** A sentence, if the fields can't be sent as they are. */
  check?(field: Order["field"]): string | undefined;
  /** Gives what to say once it is done. */
  run(order: Order): Promise<ComponentChildren>;
}

// Apart from its button, which the change may well take off the screen.
const opened = signal<(Props & { orderKey: string }) | undefined>(undefined);

function close() {
  opened.value = undefined;
}

export function Act(props: Props) {
  if (!may(props.needs)) return null;
  const open = () => (opened.value = { ...props, orderKey: bytesToHex(randomBytes(16)) });
  return (
    <Button kind={props.danger ? "small danger" : "small"} onClick={open}>
      {props.label}
    </Button>
  );
}

export function OpenAction() {
  useEffect(() => close, [path.value]);
  return opened.value ? <Asking key={opened.value.orderKey} {...opened.value} /> : null;
}

function Asking(props: Props & { orderKey: string }) {
  const action = useAction();
  const [mistake, setMistake] = useState<string>();
  const [done, setDone] = useState<ComponentChildren>();

  function submit(field: Order["field"]) {
    const reason = field("reason").trim();
    const wrong = reason ? props.check?.(field) : "Give a reason.";
    setMistake(wrong);
    if (wrong || done) return;
    action.run(async () => {
      try {
        setDone(await props.run({ reason, field, key: props.orderKey }));
      } finally {
        // After a failure too: an answer may have been lost.
        changes.value++;
      }
    });
  }

  return (
    <Dialog title={props.label} onClose={close}>
      {props.subject && <p class="subject">{props.subject}</p>}
      {done ? (
        <>
          <div role="status">{done}</div>
          <Button onClick={close}>Close</Button>
        </>
      ) : (
        <Form onSubmit={submit}>
          {props.children}
          <Field label="Reason" name="reason" maxLength={500} />
          <small>It is kept for ever, so put no personal data in it.</small>
          <Problem failure={mistake ? { sentence: mistake } : action.failure} />
          <div class="buttons">
            <Button onClick={close} disabled={action.busy}>
              Cancel
            </Button>
            <Button kind={props.danger ? "danger" : "primary"} disabled={action.busy}>
              {props.label}
            </Button>
          </div>
        </Form>
      )}
    </Dialog>
  );
}
