import { useRef } from "preact/hooks";
import { isFramed } from "../embed/site";
import { tell } from "../state/notices";
import { Button } from "./parts";

/** An invitation to copy: the link, or the code where there is no link. */
export function Share({ link, code }: { link: string; code: string }) {
  const field = useRef<HTMLInputElement>(null);
  const what = link ? "link" : "code";
  async function copy() {
    field.current?.select();
    try {
      // The old way needs no permission from a portal's page.
      if (!(isFramed && document.execCommand("copy"))) {
        await navigator.clipboard.writeText(link || code);
      }
      tell(link ? "Link copied." : "Code copied. Your friend enters it under “With friends”.");
    } catch {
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
