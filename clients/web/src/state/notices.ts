import { signal } from "@preact/signals";

const SHOWN_MS = 6000;

export const notice = signal("");
let timer = 0;

/** Shows a passing sentence above whatever screen is open. An empty one clears it. */
export function tell(sentence: string): void {
  notice.value = sentence;
  clearTimeout(timer);
  if (sentence) timer = setTimeout(() => tell(""), SHOWN_MS);
}
