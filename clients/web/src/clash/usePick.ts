// The player's pick for the open clash: highlight, Boost and lock in.

import type { CardClashView } from "@v1/card_clash_pb";
import { type Match, Phase } from "@v1/match_pb";
import { useRef, useState } from "preact/hooks";
import { serverNow } from "../api/clock";
import { play } from "../api/commands";
import { reportRefusal } from "../table/Frame";
import { sound } from "../ui/sound";

interface Draft {
  turn: number;
  slot?: number;
  boost?: boolean;
  sent?: boolean;
}

let lastOrder = 0;

export function usePick(match: Match, view: CardClashView | undefined) {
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
    const slot = view?.locked?.slot ?? draft.current.slot ?? view?.highlight;
    const card = slot === undefined ? "" : (view?.hand[slot] ?? "");
    const locked = !!view?.locked || !!draft.current.sent;
    const boostOffered = !!view?.boosts[match.seat] && !/^(A|Joker)/.test(card);
    const boost = view?.locked?.boost ?? (boostOffered && !!draft.current.boost);
    return { slot, card, locked, boost, canBoost: playing && boostOffered && !locked };
  }

  function highlight(slot: number) {
    if (!playing || current().locked || !view?.hand[slot]) return;
    change({ slot });
    lastOrder = Math.max(lastOrder + 1, Math.floor(serverNow()));
    // One that comes too late changes nothing, and the reveal shows what was played.
    play
      .highlight({ matchId: match.id, clash: turn, slot, order: BigInt(lastOrder) })
      .catch(() => {});
  }

  function toggleBoost() {
    if (current().canBoost) change({ boost: !current().boost });
  }

  function lockIn() {
    const { slot, boost, locked } = current();
    const open = playing && serverNow() >= Number(match.state?.opensAtMs);
    if (!open || locked || slot === undefined) return;
    change({ sent: true });
    sound("lock");
    play.lockIn({ matchId: match.id, clash: turn, slot, boost }).catch((error) => {
      change({ sent: false });
      reportRefusal(error);
    });
  }

  return { current, highlight, toggleBoost, lockIn };
}
