import { Relation } from "@v1/friends_pb";
import { everyPage, matchmaking } from "../api/clients";
import { session } from "../api/session";
import { tell } from "../state/notices";
import { friendsVersion } from "../state/player";
import { useAction, useLoad } from "../ui/hooks";
import { Button, Form, Link, Loaded, Person, Problem, Title } from "../ui/parts";

export async function listFriends() {
  return (await everyPage(matchmaking.listFriends)).flatMap((page) => page.friends);
}

type Deed = (playerId: string) => Promise<unknown>;

export async function befriend(who: { case: "playerId" | "username"; value: string }) {
  const { friend } = await matchmaking.addFriend({ who });
  tell(friend?.relation === Relation.FRIEND ? "You are now friends." : "Friend request sent.");
}

const accept: Deed = (value) => befriend({ case: "playerId", value });
const remove: Deed = (playerId) => matchmaking.removeFriend({ playerId });
const block: Deed = (playerId) => matchmaking.block({ playerId });
const unblock: Deed = (playerId) => matchmaking.unblock({ playerId });

const SECTIONS: [Relation, string, Record<string, Deed>][] = [
  [
    Relation.REQUEST_RECEIVED,
    "Want to be your friend",
    { Accept: accept, Decline: remove, Block: block },
  ],
  [Relation.FRIEND, "Your friends", { Remove: remove, Block: block }],
  [Relation.REQUEST_SENT, "Asked", { Withdraw: remove }],
  [Relation.BLOCKED, "Blocked", { Unblock: unblock }],
];

export function Friends() {
  const friends = useLoad(listFriends, friendsVersion.value);
  const action = useAction();
  const change = (work: () => Promise<unknown>) => action.run(() => work().then(friends.reload));
  const username = session.value?.profile?.username;
  return (
    <div class="stack column">
      <Title>Friends</Title>
      <div class="panel stack">
        <Form
          class="inline"
          onSubmit={(field) =>
            change(() => befriend({ case: "username", value: field("who").trim() }))
          }
        >
          <label class="field">
            Add by username
            <input name="who" required autocomplete="off" autocapitalize="none" />
          </label>
          <Button kind="primary">Add</Button>
        </Form>
        <p class="muted">
          {username ? (
            <>
              Your username is{" "}
              <strong>
                <bdi>{username}</bdi>
              </strong>
              .
            </>
          ) : (
            <>
              <Link to="/account">Choose a username</Link> so that friends can find you.
            </>
          )}{" "}
          To invite a friend, <Link to="/">host a table</Link>.
        </p>
        <Problem failure={action.failure} />
      </div>
      <Loaded from={friends}>
        {(all) =>
          !all.length ? (
            <p class="empty">No friends here yet. You can also add an opponent after a match.</p>
          ) : (
            SECTIONS.filter(([relation]) => all.some((f) => f.relation === relation)).map(
              ([relation, title, deeds]) => (
                <section key={relation} class="stack" aria-label={title}>
                  <h2>{title}</h2>
                  <ul class="rows wrapping">
                    {all
                      .filter((f) => f.relation === relation)
                      .map(({ player }) => (
                        <li key={player?.id}>
                          <span class="grow">
                            <Person player={player} />
                          </span>
                          {Object.entries(deeds).map(([name, deed]) => (
                            <Button
                              key={name}
                              kind={deed === accept ? "small primary" : "small quiet"}
                              label={`${name} ${player?.name}`}
                              onClick={() => change(() => deed(player?.id ?? ""))}
                            >
                              {name}
                            </Button>
                          ))}
                        </li>
                      ))}
                  </ul>
                </section>
              ),
            )
          )
        }
      </Loaded>
    </div>
  );
}
