import type { ComponentChildren, InputHTMLAttributes } from "preact";

export function Field({
  label,
  ...input
}: { label: string } & InputHTMLAttributes<HTMLInputElement>) {
  return (
    <label class="field">
      {label}
      <input autocomplete="off" {...(input as object)} />
    </label>
  );
}

export function Select(props: {
  label: string;
  name: string;
  options: [string | number, string][];
}) {
  return (
    <label class="field">
      {props.label}
      <select name={props.name}>
        {props.options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Tick(props: {
  name: string;
  required?: boolean;
  defaultChecked?: boolean;
  children: ComponentChildren;
}) {
  const { children, ...input } = props;
  return (
    <label class="tick">
      <input type="checkbox" {...input} />
      <span>{children}</span>
    </label>
  );
}

const DAY_MS = 86_400_000;

export const DayField = () => (
  <Field label="Day (UTC)" name="day" type="date" min="1970-01-01" max="9999-12-30" />
);

/** The period that a `DayField` names. */
export function periodOf(day: string) {
  const fromMs = Date.parse(day);
  return day ? { fromMs: BigInt(fromMs), toMs: BigInt(fromMs + DAY_MS) } : undefined;
}
