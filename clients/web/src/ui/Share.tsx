import { useRef } from "preact/hooks";
import { tell } from "../state/notices";
import { copyFrom } from "./copy";
import { Button } from "./parts";

/** An invitation to copy: the link, or the code where there is no link. */
export function Share({ link, code }: { link: string; code: string }) {
  const field = useRef<HTMLInputElement>(null);
  const what = link ? "link" : "code";
  async function copy() {
    if (await copyFrom(field.current)) {
      tell(link ? "Link copied." : "Code copied. Your friend enters it under “With friends”.");
    } else {
      tell(`The ${what} is selected: copy it from there.`);
    }
  }
  return (
    <div class="inline">
      <input ref={field} aria-label={`Invitation ${what}`} readOnly value={link || code} />
      <Button kind="primary" onClick={copy}>
        Copy {what}
      </Button>
    </div>
  );
}
