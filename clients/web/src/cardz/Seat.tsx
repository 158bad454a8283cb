// One seat of the table: who sits there, the card just flipped, and the cards that are active.

import type { ActiveCard, Turn } from "@v1/clash_cardz_pb";
import { Phase } from "@v1/match_pb";
import { isOnlooker } from "../table/onlooker";
import { Flipping } from "../table/pieces";
import { Icon } from "../ui/Icon";
import { Name } from "../ui/parts";
import { plural } from "../ui/words";
import { Card, ElementMark } from "./Card";
import type { Sheet } from "./CardSheet";
import { cardOf, cardsToDraw, type Moment } from "./moment";
import { laneOf, roleOf, teamOf, whose } from "./seats";

const MOST_ROWS = 3;

interface Props {
  /** It leaves out a turn whose cards are still turning. */
  moment: Moment;
  seat: number;
  onShow(sheet: Sheet): void;
}

export function Seat(props: Props & { flip?: Turn; live: boolean }) {
  const { moment, seat, flip } = props;
  const { match, view } = moment;
  const card = cardOf(view, flip?.flipped[seat]);
  const winner = flip?.lanes[laneOf(seat)]?.winner;
  const isTurned = flip?.number === moment.turns.at(-1)?.number;
  const verdict = winner === undefined ? "tied" : winner === seat ? "won" : "lost";
  const back = <div class="card-back" />;
  return (
    <section class={`seat ${teamOf(match, seat)}`} aria-label={roleOf(match, seat)}>
      <Sitter {...props} />
      {card ? (
        <div key={flip?.number} class={`face ${isTurned ? verdict : ""}`}>
          <Flipping back={back}>
            <Card card={card} />
          </Flipping>
          {isTurned && verdict !== "lost" && (
            <span class="flip-result">{verdict === "won" ? "Wins" : "Tie"}</span>
          )}
        </div>
      ) : (
        <div class="face">{back}</div>
      )}
      {/* It stays as the cards change, so that the focus does too. */}
      {card && (
        <button
          type="button"
          class="bare reader"
          aria-label={`Read ${whose(match, seat)} card`}
          onClick={() => props.onShow({ title: card.name, cards: [{ card }] })}
        />
      )}
      <p class="piles">{plural(cardsToDraw(moment, seat), "card")} left</p>
      <Actives {...props} />
    </section>
  );
}

function Sitter({ moment: { match }, seat, live }: Props & { live: boolean }) {
  const { seats, phase } = match.state ?? {};
  const state = live && phase !== Phase.ENDED ? seats?.[seat] : undefined;
  const isAway = state?.disconnected && (seat !== match.seat || isOnlooker(match));
  const absence = state?.left ? "left" : isAway ? "reconnecting" : "";
  return (
    <p class="sitter">
      <strong>{roleOf(match, seat)}</strong>
      {!absence && !isOnlooker(match) && <Name player={match.players[seat]} />}
      <span role="status" class="absence">
        {absence}
      </span>
      {!absence && state?.acted && phase === Phase.PLAYING && (
        <span class="ready" role="img" aria-label="Ready">
          <Icon name="check" />
        </span>
      )}
    </p>
  );
}

const stay = ({ running, turnsLeft }: ActiveCard) =>
  !running ? "idle" : turnsLeft ? plural(turnsLeft, "turn") : "waiting";

function noteOn({ running, turnsLeft, carriedPercent }: ActiveCard): string {
  const boost = carriedPercent ? ` Its hits gain ${carriedPercent}%.` : "";
  if (!running) return "Idle since a tie. It stays until the next attacking turn is over.";
  if (!turnsLeft) return `Its effect waits until it is used.${boost}`;
  return `Its effect has ${plural(turnsLeft, "attacking turn")} left.${boost}`;
}

function Actives({ moment: { match, view, turns }, seat, onShow }: Props) {
  const held = (turns.at(-1)?.table ?? []).flatMap((active) => {
    const card = cardOf(view, active.copy?.cardId);
    return card && active.copy?.seat === seat ? { card, active, note: noteOn(active) } : [];
  });
  if (!held.length) return null;
  const rows = held.length > MOST_ROWS ? held.slice(0, MOST_ROWS - 1) : held;
  const title = `Active cards: ${roleOf(match, seat)}`;
  return (
    <button type="button" class="bare actives" onClick={() => onShow({ title, cards: held })}>
      <span class="in-short">
        {held.length} active
        <Icon name="next" />
      </span>
      {rows.map(({ card, active }) => (
        <span key={active.copy?.turn} class="row">
          <ElementMark element={card.element} />
          <strong>{card.name}</strong>
          {stay(active)}
        </span>
      ))}
      {rows.length < held.length && <span class="row">and {held.length - rows.length} more</span>}
    </button>
  );
}
