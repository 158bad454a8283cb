// What a player can do about a tournament: enter, withdraw, give up, or call off one's own.

import { randomBytes } from "@noble/hashes/utils.js";
import { Game } from "@v1/common_pb";
import { type Tournament, TournamentState } from "@v1/tournaments_pb";
import { useState } from "preact/hooks";
import { tournaments } from "../api/clients";
import { failureOf } from "../api/errors";
import { playerId } from "../api/session";
import { DeckChoice } from "../cardz/DeckChoice";
import { deckFor } from "../screens/Home";
import { Refusal, TopUp, useAttempt } from "../screens/Refusal";
import { tell } from "../state/notices";
import { isStillIn, takeTournament } from "../state/tournaments";
import { useAction } from "../ui/hooks";
import { Button, Coins, Confirm, Problem } from "../ui/parts";
import { feeName } from "../ui/words";

// The usual sentences for these speak of a table or a match.
const REFUSALS: Record<string, string> = {
  UNAVAILABLE:
    "We couldn’t reach the server, so your entry may or may not have gone through. This page will show which. Trying again can’t charge you twice.",
  BLOCKED: "You can’t enter, because of a block between you and somebody in this tournament.",
  COOLDOWN: "You left matches before their first reveal, so you have to wait before you enter.",
  PAIR_CAP_REACHED:
    "Only so many coins may pass between friends in a day, and this tournament could go over. Nothing was charged.",
};

export function Enter({ tournament, reload }: { tournament: Tournament; reload(): void }) {
  const action = useAttempt(tournament.id);
  const { game, fee = 0 } = tournament.terms?.format ?? {};
  const isOpen = tournament.state === TournamentState.OPEN;
  const { failure } = action;

  async function enter() {
    tell("");
    try {
      const request = {
        tournamentId: tournament.id,
        deckId: await deckFor(game),
        entropy: randomBytes(32),
      };
      takeTournament((await tournaments.enterTournament(request)).tournament);
    } catch (error) {
      if (failureOf(error).reason === "TOURNAMENT_CLOSED") reload();
      throw error;
    }
  }

  // A refusal outlives the button, if the last place has just gone.
  const refusal = (
    <Refusal
      failure={failure && { ...failure, sentence: REFUSALS[failure.reason] ?? failure.sentence }}
    />
  );
  if (!isOpen) return failure?.reason === "TOURNAMENT_CLOSED" ? refusal : null;
  return (
    <>
      <p class="muted">
        {fee
          ? `You pay ${feeName(tournament.terms?.format)} now, and get them back if you withdraw before the start or it is called off.`
          : "Entry is free."}{" "}
        Have the game open at the start, or you forfeit.
      </p>
      {game === Game.CLASH_CARDZ && (
        <>
          <DeckChoice />
          <p class="muted">You play every round with this deck, as it is now.</p>
        </>
      )}
      {!!fee && <TopUp />}
      {refusal}
      <Button kind="primary big" disabled={action.busy} onClick={() => action.run(enter)}>
        <span>Enter for {fee ? <Coins amount={fee} /> : "free"}</span>
      </Button>
    </>
  );
}

export function WaysOut({ tournament }: { tournament: Tournament }) {
  const { id: tournamentId, terms, state, entry, host } = tournament;
  const action = useAction();
  const [asking, setAsking] = useState<"give up" | "call off">();
  const isOpen = state === TournamentState.OPEN;
  const fee = terms?.format?.fee ? feeName(terms.format) : "";
  const mayCallOff = isOpen && host?.id === playerId.value;

  function send(call: () => Promise<{ tournament?: Tournament }>, done = "") {
    setAsking(undefined);
    action.run(async () => {
      takeTournament((await call()).tournament);
      tell(done);
    });
  }

  const leave = (forfeit: boolean) => () =>
    tournaments.withdrawFromTournament({ tournamentId, forfeit });
  const withdrawn = `You have withdrawn${fee && `, and get your ${fee} back`}.`;
  return (
    <>
      <Problem failure={action.failure} />
      <div class="buttons">
        {isOpen && entry && (
          <Button kind="quiet" disabled={action.busy} onClick={() => send(leave(false), withdrawn)}>
            Withdraw{fee && " for a refund"}
          </Button>
        )}
        {isStillIn(tournament) && (
          <Button kind="quiet" disabled={action.busy} onClick={() => setAsking("give up")}>
            Give up
          </Button>
        )}
        {mayCallOff && (
          <Button kind="quiet" disabled={action.busy} onClick={() => setAsking("call off")}>
            Call it off
          </Button>
        )}
      </div>
      {asking === "give up" && isStillIn(tournament) && (
        <Confirm
          title="Give up the tournament?"
          yes="Give up"
          no="Stay in"
          onYes={() => send(leave(true))}
          onClose={() => setAsking(undefined)}
        >
          <p>You will be out{fee && `, and your entry of ${fee} stays in the pool`}.</p>
        </Confirm>
      )}
      {asking === "call off" && mayCallOff && (
        <Confirm
          title="Call the tournament off?"
          yes="Call it off"
          no="Keep it"
          onYes={() => send(() => tournaments.cancelTournament({ tournamentId }))}
          onClose={() => setAsking(undefined)}
        >
          <p>{fee ? "Everyone who has entered gets the fee back." : "Nobody will play."}</p>
        </Confirm>
      )}
    </>
  );
}
