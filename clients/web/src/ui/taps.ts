// A control that has just appeared, moved or changed its name under the finger takes no tap.
//
// The controls are measured before and after each render, so scrolling and animation count for
// nothing. A tap counts if it would have done the same before each render of the last half second.

import { options } from "preact";

/** Longer than the gap in a double tap, and than it takes to hold back a finger on its way down. */
const SETTLE_MS = 500;
const MOST_CHANGES = 32;

export const CONTROLS = "a[href], button, input, select, textarea, label, summary, [role=button]";
/** A notice lies over the controls, and can go just as it is tapped. */
const MEASURED = `${CONTROLS}, .notices > *`;

interface Place {
  box: DOMRect;
  name: string;
}
type Layout = Map<Element, Place>;

const changes: { atMs: number; before: Layout; after: Layout }[] = [];

/** Figures are left out, so that a button which counts its taps can be tapped quickly. */
function nameOf(control: Element): string {
  const parts = [...(control.closest("label") ?? control).childNodes].map((part) =>
    part instanceof Element && part.hasAttribute("aria-hidden") ? "" : part.textContent,
  );
  const name = control.getAttribute("aria-label") ?? parts.join("");
  return `${name.replace(/[\d,]/g, "")} ${control.getAttribute("href")}`;
}

function measure(): Layout {
  const reachable = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
  return new Map(
    [...reachable.querySelectorAll(MEASURED)].map((control) => [
      control,
      { box: control.getBoundingClientRect(), name: nameOf(control) },
    ]),
  );
}

const isSame = (a: Place, b?: Place) =>
  a.name === b?.name &&
  (["x", "y", "width", "height"] as const).every((side) => a.box[side] === b.box[side]);

function watched(render: () => void): void {
  const before = measure();
  render();
  const after = measure();
  if (before.size === after.size && [...before].every(([c, was]) => isSame(was, after.get(c))))
    return;
  changes.push({ atMs: performance.now(), before, after });
  if (changes.length > MOST_CHANGES) changes.shift();
}

function isMeant(control: Element, { clientX: x, clientY: y }: MouseEvent, atMs: number): boolean {
  const isUnder = ({ box }: Place) =>
    x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
  return changes.every(({ atMs: changedAtMs, before, after }) => {
    if (changedAtMs < atMs - SETTLE_MS) return true;
    const [was, is] = [before.get(control), after.get(control)];
    if (!was || was.name !== is?.name || !(isSame(was, is) || isUnder(was))) return false;
    // Something that lay over it, such as an invitation, has gone.
    return ![...before].some(
      ([other, place]) => isUnder(place) && !after.has(other) && !control.contains(other),
    );
  });
}

/** Makes the first render, and guards the page from then on. */
export function guardTaps(firstRender: () => void): void {
  options.debounceRendering = (render) => queueMicrotask(() => watched(render));
  watched(firstRender);

  let downAtMs = 0;
  addEventListener("pointerdown", (event) => (downAtMs = event.timeStamp), true);
  function judge(event: MouseEvent) {
    const control = (event.target as Element).closest(CONTROLS);
    // A key's click has no detail. It goes to the focus, which a new control never inherits.
    if (!control || !event.detail || isMeant(control, event, downAtMs)) return;
    event.preventDefault();
    event.stopPropagation();
  }
  // A field takes the focus, and a list opens, before the click.
  addEventListener("mousedown", judge, true);
  addEventListener("click", judge, true);
  addEventListener("keydown", (event) => {
    const isHeld = event.key === "Enter" && event.repeat;
    if (isHeld && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
  });
}
