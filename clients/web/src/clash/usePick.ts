// The player's pick for the open clash: what they have chosen, and how much of it the server holds.

import type { CardClashView } from "@v1/card_clash_pb";
import { type Match, Phase } from "@v1/match_pb";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { serverNow } from "../api/clock";
import { play } from "../api/commands";
import { failureOf } from "../api/errors";
import { match as latest } from "../state/match";
import { tell } from "../state/notices";
import { reportRefusal } from "../table/Frame";
import { sound } from "../ui/sound";

interface Draft {
  turn: number;
  /** A highlight that has had no answer. */
  sending?: { slot: number };
  /** One that was accepted. It is the server's until a newer view says what is. */
  accepted?: { slot: number; after: unknown };
  boost?: boolean;
  /** `held` waits for the clash to open. */
  lock?: { slot: number; stage: "held" | "sending" | "confirmed" };
}

let lastOrder = 0;

function nextOrder(): bigint {
  lastOrder = Math.max(lastOrder + 1, Math.floor(serverNow()));
  return BigInt(lastOrder);
}

export function usePick(match: Match, view: CardClashView | undefined, open: boolean) {
  const turn = match.state?.turn ?? 0;
  const playing = match.state?.phase === Phase.PLAYING;
  // A ref, so that a key pressed before the next render acts on the one before it.
  const draft = useRef<Draft>({ turn });
  const [, render] = useState(draft.current);
  if (draft.current.turn !== turn) draft.current = { turn };

  function change(to: Partial<Draft>) {
    if (draft.current.turn !== turn) return;
    draft.current = { ...draft.current, ...to };
    render(draft.current);
  }

  function current() {
    const { sending, accepted, lock } = draft.current;
    const stage = view?.locked ? "confirmed" : lock?.stage;
    const highlight = accepted && accepted.after === view ? accepted.slot : view?.highlight;
    const slot = view?.locked?.slot ?? lock?.slot ?? sending?.slot ?? highlight;
    const card = slot === undefined ? "" : (view?.hand[slot] ?? "");
    const isFinal = stage === "sending" || stage === "confirmed";
    const boostOffered = !!view?.boosts[match.seat] && !/^(A|Joker)/.test(card);
    return {
      /** What the player has chosen. */
      slot,
      /** What the server would play now, if that is the player's choice at all. */
      serversSlot: stage === "confirmed" ? slot : highlight,
      stage,
      isFinal,
      boost: view?.locked?.boost ?? (boostOffered && !!draft.current.boost),
      canBoost: playing && boostOffered && !isFinal,
    };
  }

  async function highlight(slot: number) {
    if (!playing || current().isFinal || !view?.hand[slot]) return;
    const sending = { slot };
    change({ sending, lock: undefined });
    let sent = slot;
    try {
      // One that had to wait for the network must not undo a later tap.
      await play.highlight(() => {
        if (draft.current.turn === turn) sent = current().slot ?? slot;
        return { matchId: match.id, clash: turn, slot: sent, order: nextOrder() };
      });
      change({ accepted: { slot: sent, after: latest.peek()?.state?.view.value } });
    } catch {
      // The table goes back to the card that the server holds.
    }
    if (draft.current.sending === sending) change({ sending: undefined });
  }

  function toggleBoost() {
    if (current().canBoost) change({ boost: !current().boost });
  }

  async function lockIn() {
    const { slot, boost, isFinal } = current();
    if (!playing || isFinal || slot === undefined) return;
    change({ lock: { slot, stage: open ? "sending" : "held" } });
    if (!open) return;
    try {
      await play.lockIn({ matchId: match.id, clash: turn, slot, boost });
      sound("lock");
      change({ lock: { slot, stage: "confirmed" } });
    } catch (error) {
      change({ lock: undefined });
      if (failureOf(error).reason !== "CLASH_CLOSED") reportRefusal(error);
      else tell(`Too late for clash ${turn}: the clock played it for you.`);
    }
  }

  useLayoutEffect(() => {
    if (open && current().stage === "held") lockIn();
  });

  return { current, highlight, toggleBoost, lockIn };
}
