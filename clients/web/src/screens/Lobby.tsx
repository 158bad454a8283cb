import { Relation } from "@v1/friends_pb";
import { type Lobby as LobbyMessage, LobbyState } from "@v1/lobby_pb";
import { useRef, useState } from "preact/hooks";
import { matchmaking } from "../api/clients";
import { playerId } from "../api/session";
import { lobby as current, takeLobby } from "../state/activity";
import { tell } from "../state/notices";
import { friendsVersion } from "../state/player";
import { type Action, useAction, useLoad } from "../ui/hooks";
import { Button, Person, Problem, Title } from "../ui/parts";
import { feeName, formatName, plural, seatCount } from "../ui/words";
import { listFriends } from "./Friends";

export function Lobby({ lobby }: { lobby: LobbyMessage }) {
  const action = useAction();
  const isHost = lobby.members[0]?.id === playerId.value;
  const vacant = seatCount(lobby.format) - lobby.members.length;
  const hasTeams = seatCount(lobby.format) > 2;
  const open = lobby.state === LobbyState.OPEN;

  async function leave() {
    await matchmaking.cancelLobby({ lobbyId: lobby.id });
    if (current.peek()?.id === lobby.id) current.value = undefined;
  }

  async function team(teammateId: string) {
    const changed = (await matchmaking.setTeams({ lobbyId: lobby.id, teammateId })).lobby;
    if (changed) takeLobby(changed);
  }

  function waitingFor(): string {
    if (!open) return "The match is starting…";
    if (vacant) return `Waiting for ${plural(vacant, "more player")}. Nobody pays until it starts.`;
    if (hasTeams && !lobby.teammateId) return "Waiting for the host to choose a teammate.";
    return "It starts when everyone has the game open.";
  }

  return (
    <div class="panel stack narrow">
      <div class="centred">
        <Title>{isHost ? "Your table" : "You’re seated"}</Title>
        <p>
          {formatName(lobby.format)} · {feeName(lobby.format)}
        </p>
      </div>
      {vacant > 0 && <Share lobby={lobby} />}
      <ul class="rows" aria-label="Seats">
        {lobby.members.map((member, i) => (
          <li key={member.id}>
            <span class="grow">
              <Person player={member} />
            </span>
            {i === 0 && <span class="tag">Host</span>}
            {member.id === lobby.teammateId ? (
              <span class="tag">Host’s team</span>
            ) : (
              isHost &&
              hasTeams &&
              i > 0 && (
                <Button
                  kind="small"
                  label={`Team up with ${member.name}`}
                  onClick={() => action.run(() => team(member.id))}
                >
                  Team up
                </Button>
              )
            )}
          </li>
        ))}
        {[1, 2, 3].slice(0, vacant).map((n) => (
          <li key={n} class="vacant">
            Empty seat
          </li>
        ))}
      </ul>
      <p class="muted centred" role="status">
        {waitingFor()}
      </p>
      {isHost && vacant > 0 && <Invite lobby={lobby} action={action} />}
      <Problem failure={action.failure} />
      {open && (
        <Button kind="quiet" onClick={() => action.run(leave)}>
          {isHost ? "Close the table" : "Give up your seat"}
        </Button>
      )}
    </div>
  );
}

function Share({ lobby }: { lobby: LobbyMessage }) {
  const link = useRef<HTMLInputElement>(null);
  async function copy() {
    link.current?.select();
    try {
      await navigator.clipboard.writeText(lobby.link);
      tell("Link copied.");
    } catch {
      tell("The link is selected: copy it from there.");
    }
  }
  return (
    <>
      <p class="code">
        <span class="unseen">Code: </span>
        {lobby.code}
      </p>
      <div class="inline">
        <input ref={link} aria-label="Invitation link" readOnly value={lobby.link} />
        <Button kind="primary" onClick={copy}>
          Copy link
        </Button>
      </div>
    </>
  );
}

function Invite({ lobby, action }: { lobby: LobbyMessage; action: Action }) {
  const [invited, setInvited] = useState<string[]>([]);
  const friends = (useLoad(listFriends, friendsVersion.value).value ?? []).flatMap(
    ({ player, relation }) =>
      player && relation === Relation.FRIEND && !lobby.members.some(({ id }) => id === player.id)
        ? player
        : [],
  );
  async function invite(id: string) {
    await matchmaking.invite({ lobbyId: lobby.id, playerId: id });
    setInvited([...invited, id]);
  }
  if (!friends.length) return null;
  return (
    <>
      <h2>Invite a friend</h2>
      <ul class="rows">
        {friends.map((friend) => (
          <li key={friend.id}>
            <span class="grow">
              <Person player={friend} />
            </span>
            <Button
              kind="small"
              disabled={invited.includes(friend.id)}
              onClick={() => action.run(() => invite(friend.id))}
            >
              {invited.includes(friend.id) ? "Invited" : "Invite"}
              <span class="unseen"> {friend.name}</span>
            </Button>
          </li>
        ))}
      </ul>
    </>
  );
}
