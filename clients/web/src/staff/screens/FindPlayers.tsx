import { signal } from "@preact/signals";
import { usePaged } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Button, Form, Link, PagedList, Title } from "../../ui/parts";
import { admin } from "../api";
import { Field } from "../parts/fields";
import { session } from "../session";
import { accountKind, utc } from "../words";

// It outlives a look at one of the players. In the address, a name would stay in the history.
const search = signal<{ query: string } | undefined>(undefined);
session.subscribe((now) => {
  if (!now) search.value = undefined;
});

export function FindPlayers() {
  return (
    <div class="stack column">
      <Title>Players</Title>
      <Form class="inline" onSubmit={(field) => (search.value = { query: field("query").trim() })}>
        <Field
          label="Id, username or whole name"
          name="query"
          type="search"
          maxLength={128}
          placeholder="Empty lists the staff"
          defaultValue={search.value?.query}
        />
        <Button kind="primary">Find</Button>
      </Form>
      {search.value && <Found key={search.value.query} search={search.value} />}
    </div>
  );
}

function Found({ search }: { search: { query: string } }) {
  const found = usePaged((page) => admin.findPlayers({ ...search, ...page }), search);
  return (
    <PagedList
      from={found}
      items={(page) => page.players}
      empty="Nobody has that id, username or name."
    >
      {(account) => (
        <li key={account.id} class="linked">
          <Link to={`/players/${account.id}`}>
            <span class="grow">
              <strong>
                <bdi>{account.name}</bdi>
              </strong>
              <span class="tag">{accountKind(account)}</span>
              {!!account.suspendedAtMs && <span class="tag alarm">suspended</span>}
              <small>
                <bdi>{account.username || account.id}</bdi>
              </small>
              <small>Joined {utc(account.createdAtMs)}</small>
            </span>
            <Icon name="next" />
          </Link>
        </li>
      )}
    </PagedList>
  );
}
