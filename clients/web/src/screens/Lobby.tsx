import { Game } from "@v1/common_pb";
import { ErrorReason } from "@v1/errors_pb";
import { Relation } from "@v1/friends_pb";
import { type Lobby as LobbyMessage, LobbyState } from "@v1/lobby_pb";
import { matchmaking } from "../api/clients";
import { playerId } from "../api/session";
import { DeckChoice } from "../cardz/DeckChoice";
import { linkTo } from "../embed/offers";
import { takeLobby } from "../state/activity";
import { formerPlayers, lostLobby, whyLost } from "../state/farewell";
import { friendsVersion, listFriends } from "../state/friends";
import { useAction, useLoad } from "../ui/hooks";
import { Button, Person, Problem, Title } from "../ui/parts";
import { Share } from "../ui/Share";
import { feeName, formatName, plural, seatCount } from "../ui/words";
import { Exit } from "./Exit";
import { SeeLimit } from "./Refusal";

export function Lobby({ lobby }: { lobby: LobbyMessage }) {
  const action = useAction();
  const isHost = lobby.members[0]?.id === playerId.value;
  const isSeated = (playerId: string) => lobby.members.some(({ id }) => id === playerId);
  const vacant = seatCount(lobby.format) - lobby.members.length;
  const hasTeams = seatCount(lobby.format) > 2;
  const open = lobby.state === LobbyState.OPEN;
  const asked = lobby.rematchOf ? lobby.invitedIds.slice(0, vacant) : [];
  const unasked = vacant - asked.length;

  async function team(teammateId: string) {
    const changed = (await matchmaking.setTeams({ lobbyId: lobby.id, teammateId })).lobby;
    if (changed) takeLobby(changed);
  }

  function waitingFor(): string {
    if (!open) return "The match is starting…";
    if (vacant) {
      const awaited = unasked ? plural(vacant, "more player") : plural(vacant, "answer");
      return `Waiting for ${awaited}. Nobody pays until it starts.`;
    }
    // A rematch keeps its teams, even if another player has taken the teammate's seat.
    if (hasTeams && !isSeated(lobby.teammateId)) {
      return isHost
        ? "Choose your teammate, and it can start."
        : "Waiting for the host to choose a teammate.";
    }
    return "It starts when everyone has the game open.";
  }

  return (
    <div class="panel stack narrow">
      <div class="centred">
        <Title>{lobby.rematchOf ? "Rematch" : isHost ? "Your table" : "You’re seated"}</Title>
        <p>
          {formatName(lobby.format)} · {feeName(lobby.format)}
        </p>
      </div>
      {unasked > 0 && (
        <>
          <p class="code">
            <span class="unseen">Code: </span>
            {lobby.code}
          </p>
          <Share link={linkTo(lobby)} code={lobby.code} />
        </>
      )}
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
        {asked.map((id) => (
          <li key={id}>
            <span class="grow">
              <Person player={formerPlayers(lobby).find((player) => player.id === id)} />
            </span>
            <span class="muted">Asked, no answer yet</span>
          </li>
        ))}
        {[1, 2, 3].slice(0, unasked).map((n) => (
          <li key={n} class="vacant">
            Empty seat
          </li>
        ))}
      </ul>
      <p class="muted centred" role="status">
        {waitingFor()}
      </p>
      {open && lobby.format?.game === Game.CLASH_CARDZ && <DeckChoice seated />}
      {isHost && unasked > 0 && <Invite lobby={lobby} />}
      <Problem failure={action.failure} />
      {open && (
        <Exit kind="quiet" from={{ lobbyId: lobby.id }}>
          {!isHost ? "Give up your seat" : lobby.rematchOf ? "Call it off" : "Close the table"}
        </Exit>
      )}
    </div>
  );
}

function Invite({ lobby }: { lobby: LobbyMessage }) {
  const action = useAction();
  const friends = (useLoad(listFriends, friendsVersion.value).value ?? []).flatMap(
    ({ player, relation }) =>
      player && relation === Relation.FRIEND && !lobby.members.some(({ id }) => id === player.id)
        ? player
        : [],
  );
  const invite = (playerId: string) =>
    action.run(() => matchmaking.invite({ lobbyId: lobby.id, playerId }));
  if (!friends.length) return null;
  return (
    <>
      <h2>Invite a friend</h2>
      <ul class="rows">
        {friends.map((friend) => {
          const isInvited = lobby.invitedIds.includes(friend.id);
          const hasDeclined = lobby.declinedIds.includes(friend.id);
          return (
            <li key={friend.id}>
              <span class="grow">
                <Person player={friend} />
              </span>
              {hasDeclined && <span class="muted">Declined</span>}
              <Button
                kind="small"
                disabled={isInvited || action.busy}
                onClick={() => invite(friend.id)}
              >
                {isInvited ? "Invited" : hasDeclined ? "Ask again" : "Invite"}
                <span class="unseen"> {friend.name}</span>
              </Button>
            </li>
          );
        })}
      </ul>
      <Problem failure={action.failure} />
    </>
  );
}

/** Stays until it is dismissed, since a host is often looking elsewhere when its table closes. */
export function LostLobby() {
  const lost = lostLobby.value;
  if (!lost) return null;
  return (
    <Problem failure={{ sentence: whyLost(lost) }}>
      {lost.reason === ErrorReason.LOSS_LIMIT_REACHED && <SeeLimit />}
      <Button kind="small" onClick={() => (lostLobby.value = undefined)}>
        OK
      </Button>
    </Problem>
  );
}
