import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useAction } from "../ui/hooks";
import { Button, Dialog, Form, Problem } from "../ui/parts";

/** A button that opens a form, which closes once it has been carried out. */
export function FormDialog(props: {
  title: string;
  yes: string;
  kind?: "danger";
  opener?: "quiet";
  onSubmit(field: (name: string) => string): Promise<void>;
  children: ComponentChildren;
}) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button kind={props.opener} onClick={() => setOpen(true)}>
        {props.title}
      </Button>
      {isOpen && <Opened {...props} close={() => setOpen(false)} />}
    </>
  );
}

function Opened(props: Parameters<typeof FormDialog>[0] & { close(): void }) {
  const action = useAction();
  return (
    <Dialog title={props.title} onClose={props.close}>
      <Form onSubmit={(field) => action.run(() => props.onSubmit(field).then(props.close))}>
        {props.children}
        <Problem failure={action.failure} />
        <div class="buttons">
          <Button onClick={props.close}>Cancel</Button>
          <Button kind={props.kind ?? "primary"} disabled={action.busy}>
            {props.yes}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}
