import { type AdminCall, AdminService, Role } from "@v1/admin_pb";
import { useState } from "preact/hooks";
import { usePaged } from "../../ui/hooks";
import { Button, Form, Link, PagedList, Title } from "../../ui/parts";
import { admin } from "../api";
import { MatchLink } from "../parts/facts";
import { DayField, periodOf, Select, Tick } from "../parts/fields";
import { useStaffNames } from "../parts/staff";
import { inWords, isId, utc } from "../words";

const METHODS = AdminService.methods.map(({ name }): [string, string] => [name, name]).sort();

const filterOf = (field: (name: string) => string) => ({
  changesOnly: !field("reads"),
  method: field("method"),
  period: periodOf(field("day")),
});

export function Calls() {
  const [filter, setFilter] = useState(filterOf(() => ""));
  const pages = usePaged((page) => admin.listAdminCalls({ ...filter, ...page }), filter);
  const nameOf = useStaffNames();
  return (
    <div class="stack column">
      <Title>Record of calls</Title>
      <Form class="filters" onSubmit={(field) => setFilter(filterOf(field))}>
        <Select label="Call" name="method" options={[["", "Any"], ...METHODS]} />
        <DayField />
        <Tick name="reads">Reads too</Tick>
        <Button>Filter</Button>
      </Form>
      <PagedList from={pages} items={(page) => page.calls} empty="No such calls.">
        {(call) => <Row key={call.id.toString()} call={call} caller={nameOf(call.caller)} />}
      </PagedList>
    </div>
  );
}

function Row({ call, caller }: { call: AdminCall; caller: string }) {
  const { reason, ...fields } = fieldsOf(call);
  return (
    <li>
      <div class="grow">
        <strong>{call.method}</strong>
        <span class={call.outcome === "OK" ? "tag" : "tag alarm"}>
          {call.outcome || "no answer"}
        </span>
        {!!reason && (
          <p>
            <bdi>{String(reason)}</bdi>
          </p>
        )}
        {Object.entries(fields).map(([name, value]) => (
          <small key={name}>
            {name}: <Value name={name} value={value} />
          </small>
        ))}
        <small>
          {utc(call.atMs)} · <bdi>{caller}</bdi>
          {!!call.role && `, ${inWords(Role, call.role)}`}
        </small>
      </div>
    </li>
  );
}

function fieldsOf({ request }: AdminCall): Record<string, unknown> {
  try {
    return { ...JSON.parse(request) };
  } catch {
    return { request };
  }
}

function Value({ name, value }: { name: string; value: unknown }) {
  const id = String(value).replace(/^player:/, "");
  if (name === "match_id" && isId(id)) return <MatchLink id={id} />;
  if (["player_id", "account"].includes(name) && isId(id))
    return <Link to={`/players/${id}`}>{id}</Link>;
  // The record holds a request as it came, so a time in it may be beyond any date.
  if (name.endsWith("_ms") && value && new Date(Number(value)).getTime())
    return <>{utc(Number(value))}</>;
  return <bdi>{JSON.stringify(value)}</bdi>;
}
