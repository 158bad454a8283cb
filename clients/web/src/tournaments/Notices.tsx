// What the player's tournaments say on the other screens.

import { EntryState, type Tournament } from "@v1/tournaments_pb";
import { useEffect } from "preact/hooks";
import { path } from "../state/route";
import { dismissTournament, entered, hasEnded, running } from "../state/tournaments";
import { useServerNow } from "../ui/hooks";
import { Button, Link } from "../ui/parts";
import { sound } from "../ui/sound";
import { ownStanding, theStage } from "./words";

const isOnScreen = ({ id }: Tournament) => path.value.endsWith(`/${id}`);

/** The countdown to the player's next match. `elsewhere` while another match holds it up. */
export function NextMatch({ elsewhere }: { elsewhere?: boolean }) {
  const tournament = running.value;
  if (tournament?.entry?.state !== EntryState.CALLED) return null;
  const stage = theStage(tournament.entry.round, tournament.rounds);
  return elsewhere ? (
    <p class="notice outage">
      Your tournament match in {stage} is waiting. Finish here soon, or you forfeit it.
    </p>
  ) : (
    <Countdown key={stage} stage={stage} atMs={Number(tournament.entry.nextMatchAtMs)} />
  );
}

function Countdown({ stage, atMs }: { stage: string; atMs: number }) {
  const seconds = Math.ceil((atMs - useServerNow(250)) / 1000);
  useEffect(() => sound("lock"), []);
  return (
    <p class="notice outage next-match">
      Your match in {stage} starts{" "}
      <span aria-live="off">{seconds > 0 ? `in ${seconds} s` : "as soon as it can"}</span>.
    </p>
  );
}

export function TournamentReminder() {
  const tournament = running.value;
  if (!tournament || isOnScreen(tournament)) return null;
  return (
    <p class="reminder">
      You are in a tournament. <Link to={`/tournaments/${tournament.id}`}>See the bracket</Link>
    </p>
  );
}

/** Each stays until it is dismissed, since a player is often away when a tournament ends. */
export function TournamentEndings() {
  return (
    <>
      {entered.value
        .filter((each) => hasEnded(each) && !isOnScreen(each))
        .map((each) => (
          <div key={each.id} class="reminder ending" role="status">
            <p class="grow">
              <Link to={`/tournaments/${each.id}`}>
                <bdi>{each.terms?.name}</bdi>
              </Link>
              : {ownStanding(each)}
            </p>
            <Button kind="small primary" onClick={() => dismissTournament(each.id)}>
              OK
            </Button>
          </div>
        ))}
    </>
  );
}
