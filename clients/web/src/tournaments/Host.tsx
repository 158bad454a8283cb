import { Game, Mode } from "@v1/common_pb";
import { useState } from "preact/hooks";
import { newRequestId, tournaments } from "../api/clients";
import { serverNow } from "../api/clock";
import { connected } from "../state/connection";
import { config } from "../state/player";
import { go } from "../state/route";
import { useAction } from "../ui/hooks";
import { Button, Choice, Coins, Form, Problem, Title } from "../ui/parts";
import { formatName } from "../ui/words";

const FORMATS = [
  { game: Game.CARD_CLASH, mode: Mode.REVEALED },
  { game: Game.CARD_CLASH, mode: Mode.BLIND },
  { game: Game.CLASH_CARDZ, mode: Mode.ONE_VS_ONE },
];
const SPLITS: [string, number[]][] = [
  ["Top two: 70% and 30%", [70, 30]],
  ["All to the winner", [100]],
  ["Top four: 50%, 30%, 10%, 10%", [50, 30, 20]],
];
const WAITS: [string, number][] = [
  ["In an hour", 60],
  ["In 10 minutes", 10],
  ["In 6 hours", 6 * 60],
  ["In a day", 24 * 60],
  ["In 6 days", 6 * 24 * 60],
];

function Select({ label, name, options }: { label: string; name: string; options: string[] }) {
  return (
    <label class="field">
      {label}
      <select name={name}>
        {options.map((option, i) => (
          <option key={option} value={i}>
            {option}
          </option>
        ))}
      </select>
    </label>
  );
}

export function HostTournament() {
  const action = useAction();
  const [chosenFee, setFee] = useState(0);
  const fees = config.value?.fees ?? [];
  const fee = fees.includes(chosenFee) ? chosenFee : 0;

  async function host(field: (name: string) => string) {
    const picked = <T,>(name: string, from: T[]) => from[Number(field(name))];
    const { tournament } = await tournaments.hostTournament({
      requestId: newRequestId(),
      terms: {
        name: field("title").trim(),
        format: { ...picked("format", FORMATS), fee },
        size: Number(field("size")),
        split: picked("split", SPLITS)?.[1],
      },
      startsAtMs: BigInt(Math.round(serverNow()) + 60_000 * (picked("wait", WAITS)?.[1] ?? 0)),
    });
    go(`/tournaments/${tournament?.id}`, { replace: true });
  }

  return (
    <div class="panel stack narrow">
      <Title>Host a tournament</Title>
      <Form onSubmit={(field) => action.run(() => host(field))}>
        <label class="field">
          Its name
          <input name="title" required maxLength={60} pattern=".*\S.*" autocomplete="off" />
        </label>
        <Select label="Game" name="format" options={FORMATS.map(formatName)} />
        <label class="field">
          Places, from 4 to 256
          <input name="size" type="number" required min={4} max={256} defaultValue="8" />
        </label>
        <Choice
          legend="Entry fee"
          value={fee}
          onChange={setFee}
          options={[0, ...fees].map((each) => [
            each,
            each ? <Coins key={each} amount={each} /> : "Free",
          ])}
        />
        {!!fee && <Select label="Prizes" name="split" options={SPLITS.map(([words]) => words)} />}
        <Select
          label="Start, unless it is full sooner"
          name="wait"
          options={WAITS.map(([words]) => words)}
        />
        <p class="muted">
          Only people with its link can see it. Hosting costs nothing, and you enter like anyone
          else.
        </p>
        <Problem failure={action.failure} />
        {/* Only the stream says what time it is. */}
        <Button kind="primary big" disabled={action.busy || !connected.value}>
          Create it
        </Button>
      </Form>
    </div>
  );
}
