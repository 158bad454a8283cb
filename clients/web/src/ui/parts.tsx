// Small pieces that every screen uses.

import type { Player } from "@v1/common_pb";
import type { ComponentChildren } from "preact";
import { useEffect, useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Failure } from "../api/errors";
import { Avatar } from "../art/Creature";
import { isFramed, prefix, siteName } from "../embed/site";
import { go, path } from "../state/route";
import type { Loading, Paged } from "./hooks";
import { Coin } from "./Icon";
import { number } from "./words";

interface Parent {
  children?: ComponentChildren;
}

/** An event of the window. It comes even if the link leads to the address that is open. */
export const LINK_FOLLOWED = "linkfollowed";

export function Link(props: Parent & { to: string; class?: string; onGo?: () => void }) {
  function follow(event: MouseEvent) {
    // A new tab would be outside the portal, and so not signed in.
    if (!isFramed && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
    event.preventDefault();
    props.onGo?.();
    dispatchEvent(new Event(LINK_FOLLOWED));
    go(props.to);
  }
  const current = path.value === props.to ? "page" : undefined;
  return (
    <a
      href={prefix + props.to}
      class={props.class}
      aria-current={current}
      onClick={follow}
      onAuxClick={(event) => isFramed && event.button === 1 && follow(event)}
    >
      {props.children}
    </a>
  );
}

/** A screen's heading. It takes the focus, so that a screen reader announces the new screen. */
export function Title({ children, unseen }: { children: string; unseen?: boolean }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    // Not from the portal's page, where its user may be typing.
    if (!isFramed || document.hasFocus()) heading.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);
  useEffect(() => {
    document.title = children === siteName ? children : `${children} · ${siteName}`;
  }, [children]);
  return (
    <h1 ref={heading} tabIndex={-1} class={unseen ? "unseen" : undefined}>
      {children}
    </h1>
  );
}

export function Button(
  props: Parent & { onClick?: () => void; kind?: string; disabled?: boolean; label?: string },
) {
  // aria-disabled keeps the focus on a button while its call is under way.
  return (
    <button
      type={props.onClick ? "button" : "submit"}
      class={`button ${props.kind ?? ""}`}
      aria-disabled={props.disabled}
      aria-label={props.label}
      onClick={(event) => (props.disabled ? event.preventDefault() : props.onClick?.())}
    >
      {props.children}
    </button>
  );
}

export function Form(
  props: Parent & { onSubmit(field: (name: string) => string): void; class?: string },
) {
  return (
    <form
      class={props.class ?? "stack"}
      onSubmit={(event) => {
        event.preventDefault();
        const data = new FormData(event.currentTarget);
        props.onSubmit((name) => String(data.get(name) ?? ""));
      }}
    >
      {props.children}
    </form>
  );
}

export function Choice<T extends string | number>(props: {
  legend: string;
  options: [T, ComponentChildren][];
  value: T;
  onChange(value: NoInfer<T>): void;
  class?: string;
}) {
  const name = useId();
  return (
    <fieldset class={`choice ${props.class ?? ""}`}>
      <legend>{props.legend}</legend>
      <div>
        {props.options.map(([value, label]) => (
          <label key={value}>
            <input
              type="radio"
              name={name}
              checked={value === props.value}
              onChange={() => props.onChange(value)}
            />
            <span>{label}</span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}

export function Dialog(props: Parent & { title: string; onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} class="panel" aria-labelledby={id} onClose={props.onClose}>
      <div class="stack">
        <h2 id={id}>{props.title}</h2>
        {props.children}
      </div>
    </dialog>
  );
}

export function Confirm(
  props: Parent & { title: string; yes: string; no: string; onYes(): void; onClose(): void },
) {
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      {props.children}
      <div class="buttons">
        <Button onClick={props.onClose}>{props.no}</Button>
        <Button kind="danger" onClick={props.onYes}>
          {props.yes}
        </Button>
      </div>
    </Dialog>
  );
}

export function Problem({ failure, children }: Parent & { failure?: Pick<Failure, "sentence"> }) {
  return failure ? (
    <div class="problem" role="alert">
      <p>{failure.sentence}</p>
      {children}
    </div>
  ) : null;
}

export function Loaded<T>(props: { from: Loading<T>; children(value: T): ComponentChildren }) {
  const { value, failure, reload } = props.from;
  if (value !== undefined) return <>{props.children(value)}</>;
  if (!failure) return <p class="loading">Loading…</p>;
  return (
    <Problem failure={failure}>
      {["UNAVAILABLE", "INTERNAL", "RATE_LIMITED"].includes(failure.reason) && (
        <Button kind="small" onClick={reload}>
          Try again
        </Button>
      )}
      <Link to="/" class="button small">
        Go to the home screen
      </Link>
    </Problem>
  );
}

export function PagedList<R, T>(props: {
  from: Paged<R>;
  items(page: R): T[];
  empty: string;
  children(item: T, index: number): ComponentChildren;
}) {
  const { more, fetching } = props.from;
  return (
    <Loaded from={props.from}>
      {(pages) => {
        const items = pages.flatMap(props.items);
        if (!items.length) return <p class="empty">{props.empty}</p>;
        return (
          <>
            <ol class="rows">{items.map(props.children)}</ol>
            <Problem failure={fetching.failure} />
            {more && <Button onClick={more}>Show more</Button>}
          </>
        );
      }}
    </Loaded>
  );
}

export function Coins({ amount }: { amount: number | bigint }) {
  return (
    <span class="coins">
      <Coin />
      {number(amount)}
      <span class="unseen"> coins</span>
    </span>
  );
}

/** <bdi> keeps a right-to-left name from reordering the words around it. */
export function Name({ player }: { player?: Player }) {
  return (
    <span class="name">
      <bdi>{player?.name || "A player"}</bdi>
      {player?.bot && <span class="tag">Bot</span>}
    </span>
  );
}

export function Person({ player }: { player?: Player }) {
  return (
    <span class="person">
      <Avatar player={player} />
      <Name player={player} />
    </span>
  );
}
