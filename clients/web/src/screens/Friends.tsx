import type { Player } from "@v1/common_pb";
import { Relation } from "@v1/friends_pb";
import { useState } from "preact/hooks";
import { matchmaking } from "../api/clients";
import { failureOf } from "../api/errors";
import { isGuest, session } from "../api/session";
import { WatchLink } from "../spectating/parts";
import { askingIds, friendsVersion, listedIds, listFriends, noteFriend } from "../state/friends";
import { tell } from "../state/notices";
import { config } from "../state/player";
import { useAction, useLoad, usePulse } from "../ui/hooks";
import { Button, Confirm, Form, Link, Loaded, Person, Problem, Title } from "../ui/parts";
import { Invitations } from "./Invitations";

// The stream does not say when a friend's match starts or ends.
const LOOK_AGAIN_MS = 10_000;

type Deed = (playerId: string) => Promise<unknown>;

async function befriend(who: { case: "playerId" | "username"; value: string }) {
  const { friend } = await matchmaking.addFriend({ who });
  if (friend) noteFriend(friend);
  tell(friend?.relation === Relation.FRIEND ? "You are friends." : "Friend request sent.");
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

// What the player alone cannot undo.
const WARNINGS: Record<string, string> = {
  Remove: "To be friends again, one of you must ask and the other accept.",
  Block:
    "This ends your friendship or their request. You won’t share a table or be matched until you unblock them.",
};

/** For a match's opponent, unless it is a friend, or has been asked or blocked. */
export function AddFriend({ player }: { player?: Player }) {
  const action = useAction();
  if (!player || listedIds.value.includes(player.id)) return null;
  const name = askingIds.value.includes(player.id) ? "Accept friend" : "Add friend";
  const add = () => accept(player.id).catch((error) => tell(failureOf(error).sentence));
  return (
    <Button label={`${name}: ${player.name}`} onClick={() => action.run(add)}>
      {name}
    </Button>
  );
}

export function Friends() {
  const [asking, setAsking] = useState<{ name: string; deed: Deed; player?: Player }>();
  const friends = useLoad(listFriends, `${friendsVersion.value} ${usePulse(LOOK_AGAIN_MS)}`);
  const action = useAction();
  const change = (work: () => Promise<unknown>) => action.run(() => work().then(friends.reload));
  const username = session.value?.profile?.username;
  const hasUsernames = !!username || (config.value?.signIn?.passwords ?? true);
  return (
    <div class="stack column">
      <Title>Friends</Title>
      <Invitations />
      <div class="panel stack">
        {hasUsernames && (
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
        )}
        <p class="muted">
          {username ? (
            <>
              Your username is{" "}
              <strong>
                <bdi>{username}</bdi>
              </strong>
              .
            </>
          ) : isGuest.value && hasUsernames ? (
            <>
              <Link to="/account">Choose a username</Link> so that friends can find you.
            </>
          ) : (
            "A friend can add you after you have played a match together."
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
                      .map(({ player, watchableMatchId }) => (
                        <li key={player?.id}>
                          <span class="grow">
                            <Person player={player} />
                          </span>
                          {watchableMatchId && (
                            <WatchLink matchId={watchableMatchId} whom={player?.name ?? ""} />
                          )}
                          {Object.entries(deeds).map(([name, deed]) => (
                            <Button
                              key={name}
                              kind={deed === accept ? "small primary" : "small quiet"}
                              label={`${name} ${player?.name}`}
                              onClick={() =>
                                WARNINGS[name]
                                  ? setAsking({ name, deed, player })
                                  : change(() => deed(player?.id ?? ""))
                              }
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
      {asking && (
        <Confirm
          title={`${asking.name} this player?`}
          yes={asking.name}
          no="Cancel"
          onYes={() => {
            setAsking(undefined);
            change(() => asking.deed(asking.player?.id ?? ""));
          }}
          onClose={() => setAsking(undefined)}
        >
          <Person player={asking.player} />
          <p>{WARNINGS[asking.name]}</p>
        </Confirm>
      )}
    </div>
  );
}
