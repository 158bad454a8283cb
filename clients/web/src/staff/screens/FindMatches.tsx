import { EndReason, EndReasonSchema } from "@v1/match_pb";
import { useState } from "preact/hooks";
import { go } from "../../state/route";
import { Button, Form, Problem, Title } from "../../ui/parts";
import { DayField, Field, periodOf, Select } from "../parts/fields";
import { type MatchFilter, MatchList } from "../parts/MatchList";
import { ScopeFields, scopeOf } from "../parts/scope";
import { inWords, isId } from "../words";

const ENDINGS = EndReasonSchema.values.map(({ number }): [number, string] => [
  number,
  number ? inWords(EndReason, number) : "Any",
]);

export function FindMatches() {
  const [filter, setFilter] = useState<MatchFilter>({});
  const [isWrong, setWrong] = useState(false);

  function open(field: (name: string) => string) {
    const id = field("id").trim();
    if (isId(id)) go(`/matches/${id.toLowerCase()}`);
    else setWrong(true);
  }

  function narrow(field: (name: string) => string) {
    const endings = [Number(field("ending"))].filter(Boolean);
    setFilter({ ...scopeOf(field), period: periodOf(field("day")), endings });
  }

  return (
    <div class="stack column">
      <Title>Matches</Title>
      <Form class="inline" onSubmit={open}>
        <Field label="Match id" name="id" />
        <Button kind="primary">Open</Button>
      </Form>
      {isWrong && <Problem failure={{ sentence: "A match’s id is a UUID, of 36 characters." }} />}
      <Form class="filters" onSubmit={narrow}>
        <ScopeFields />
        <Select label="Ending" name="ending" options={ENDINGS} />
        <DayField />
        <Button>Filter</Button>
      </Form>
      <MatchList filter={filter} version={filter} />
    </div>
  );
}
