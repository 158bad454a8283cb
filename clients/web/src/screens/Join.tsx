import { Game } from "@v1/common_pb";
import type { Lobby } from "@v1/lobby_pb";
import { useEffect, useRef } from "preact/hooks";
import { jittered, matchmaking, newRequestId } from "../api/clients";
import { type Failure, failureOf } from "../api/errors";
import { playerId } from "../api/session";
import { DeckChoice } from "../cardz/DeckChoice";
import { begin, isBusy } from "../state/activity";
import { decline, invitations, markSeen } from "../state/invitations";
import { go } from "../state/route";
import { useLoad } from "../ui/hooks";
import { Button, Coins, Link, Loaded, Person, Title } from "../ui/parts";
import { formatName, number } from "../ui/words";
import { deckFor } from "./Home";
import { Refusal, TopUp, useAttempt } from "./Refusal";
import { Fan } from "./Welcome";

const LOOK_AGAIN_MS = 4000;

const isGone = (failure?: Failure) =>
  failure?.reason === "LOBBY_CLOSED" || failure?.reason === "LOBBY_EXPIRED";

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function Join({ code }: { code: string }) {
  const preview = useLoad(() => matchmaking.previewLobby({ code: decoded(code) }));
  return (
    <div class="panel stack narrow centred">
      <Fan codes={["?", "?", "?"]} />
      <Title>Join a table</Title>
      <Loaded from={preview}>
        {({ lobby }) => lobby && <Preview lobby={lobby} reload={preview.reload} />}
      </Loaded>
    </div>
  );
}

function Preview({ lobby, reload }: { lobby: Lobby; reload(): void }) {
  const action = useAttempt(lobby.id);
  const invitation = invitations.value.find((each) => each.lobby?.id === lobby.id);
  const wasInvited = useRef(false);
  useEffect(() => {
    if (invitation) markSeen(lobby.id);
    // The table may have gone with the invitation.
    else if (wasInvited.current && !isBusy.peek()) reload();
    wasInvited.current = !!invitation;
  }, [invitation]);
  useEffect(() => {
    if (isGone(action.failure)) reload();
  }, [action.failure]);
  // The stream says nothing of a table to which the player has only a link.
  useEffect(() => {
    const ask = () =>
      matchmaking
        .previewLobby({ code: lobby.code })
        .catch((error) => isGone(failureOf(error)) && reload());
    const timer = setInterval(() => document.hidden || ask(), jittered(LOOK_AGAIN_MS));
    return () => clearInterval(timer);
  }, [lobby.code]);
  const { game, fee = 0 } = lobby.format ?? {};
  const join = () =>
    begin(async () =>
      matchmaking.joinLobby({
        requestId: newRequestId(),
        code: lobby.code,
        fee,
        deckId: await deckFor(game),
      }),
    );
  if (lobby.members.some(({ id }) => id === playerId.value)) {
    return (
      <>
        <p>You already have a seat here. Send this link to a friend.</p>
        <Link to="/" class="button primary">
          Back to the table
        </Link>
      </>
    );
  }
  return (
    <>
      <p class="host">
        <Person player={lobby.members[0]} />
      </p>
      <p>
        {lobby.rematchOf ? "wants a rematch of" : "invites you to"}{" "}
        <strong>{formatName(lobby.format)}</strong>.
      </p>
      <p class="muted">
        {fee
          ? `You pay ${number(fee)} coins when it starts, and a winner gets ${number(2 * fee)}.`
          : "It’s a friendly, with no fee."}
      </p>
      {game === Game.CLASH_CARDZ && <DeckChoice />}
      {!!fee && <TopUp />}
      <Refusal failure={action.failure} />
      <Button kind="primary big" disabled={action.busy} onClick={() => action.run(join)}>
        <span>Join for {fee ? <Coins amount={fee} /> : "free"}</span>
      </Button>
      <div class="buttons">
        <Link to="/" class="button quiet">
          Not now
        </Link>
        {invitation && (
          <Button
            kind="quiet"
            onClick={() => action.run(() => decline(invitation).then(() => go("/")))}
          >
            Decline
          </Button>
        )}
      </div>
    </>
  );
}
