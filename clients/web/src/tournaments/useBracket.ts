// One tournament with its entrants and ties, kept up to date while it is on screen.

import type { Player } from "@v1/common_pb";
import type { Entrant, Tie, Tournament } from "@v1/tournaments_pb";
import { useEffect, useRef, useState } from "preact/hooks";
import { jittered, tournaments } from "../api/clients";
import { type Failure, failureOf } from "../api/errors";
import { connected, visible } from "../state/connection";
import { hasEnded, heardOf, takeTournament } from "../state/tournaments";
import type { Loading } from "../ui/hooks";

// The stream tells only an entrant of a change.
const LOOK_AGAIN_MS = 4000;
// A big round's matches end in a burst, and every entrant hears of each.
const LEAST_GAP_MS = 1000;

export interface Bracket {
  tournament: Tournament;
  entrants: Entrant[];
  ties: Tie[];
  playerOf(id?: string): Player | undefined;
}

/** With a value, `failure` says that it could not be brought up to date. */
export function useBracket(tournamentId: string): Loading<Bracket> {
  const [state, setState] = useState<{ value?: Bracket; failure?: Failure }>({});
  const [readings, setReadings] = useState(0);
  const last = useRef({ atMs: -LEAST_GAP_MS, isUnderWay: false }).current;
  const held = state.value?.tournament;
  const heard = heardOf.value[tournamentId];
  const isBehind = !held || (heard?.revision ?? 0) > held.revision;
  const isFinal = held && hasEnded(held) && held.settled && !isBehind;
  const isWanted = visible.value && !isFinal && state.failure?.reason !== "NO_SUCH_TOURNAMENT";

  async function read() {
    if (last.isUnderWay) return;
    last.isUnderWay = true;
    try {
      const knownRevision = held?.revision;
      const { tournament, entrants, ties } = await tournaments.getTournament({
        tournamentId,
        knownRevision,
      });
      takeTournament(tournament);
      const players = new Map(entrants.map(({ player }) => [player?.id, player]));
      const isNews = tournament && tournament.revision !== knownRevision;
      if (isNews)
        setState({ value: { tournament, entrants, ties, playerOf: (id) => players.get(id) } });
      else setState(({ value }) => ({ value }));
    } catch (error) {
      setState(({ value }) => ({ value, failure: failureOf(error) }));
    }
    Object.assign(last, { atMs: performance.now(), isUnderWay: false });
    setReadings((count) => count + 1);
  }

  useEffect(() => {
    if (!isWanted) return;
    const gapMs = isBehind && !state.failure ? LEAST_GAP_MS : jittered(LOOK_AGAIN_MS);
    const dueMs = last.atMs + gapMs + (state.failure?.retryAfterMs ?? 0);
    const timer = setTimeout(read, dueMs - performance.now());
    return () => clearTimeout(timer);
  }, [isWanted, isBehind, readings, connected.value]);

  // The player's own entry is shown as soon as it is known, ahead of the ties.
  const tournament = held && heard && isBehind ? { ...heard, host: held.host } : held;
  return {
    value: state.value && tournament && { ...state.value, tournament },
    failure: state.failure,
    reload: read,
  };
}
