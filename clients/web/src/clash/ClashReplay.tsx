import { MadeBy } from "@log/log_pb";
import type { CardClashView } from "@v1/card_clash_pb";
import type { Match } from "@v1/match_pb";
import { cardName, PlayingCard } from "../art/PlayingCard";
import type { Log } from "../fair/log";
import { namesAt } from "../table/onlooker";
import { Side } from "../table/pieces";
import { PlayedCard, Track, Verdict } from "./Board";
import { handsThrough, SLOTS } from "./deal";
import { scoreAfter, story } from "./story";

const BY_THE_CLOCK: Record<number, string> = {
  [MadeBy.CLOCK_HIGHLIGHT]: "The clock played the highlighted card.",
  [MadeBy.CLOCK_WEAKEST]: "The clock played the weakest card.",
  [MadeBy.CLOCK_RANDOM]: "The clock played a random card.",
};

/** Clash `step`, from 1, with both hands as they were if the events have the deal. */
export function ClashReplay(props: {
  match: Match;
  view: CardClashView;
  events: Log["events"];
  step: number;
}) {
  const { match, view, events, step } = props;
  const deal = events.find((event) => event.case === "dealt")?.value.game;
  const deck = deal?.case === "cardClash" ? deal.value.deck : [];
  const hands = handsThrough(deck, view.clashes)[step - 1];
  const moves = events.flatMap((e) => (e.case === "moved" && e.value.turn === step ? e.value : []));
  const soFar = view.clashes.slice(0, step);
  const clash = soFar.at(-1);
  const seats = [match.seat, 1 - match.seat];
  const names = namesAt(match);
  if (!clash) return null;
  return (
    <>
      <div class="scoreboard">
        {seats.map((seat) => (
          <Side key={seat} match={match} own={seat === match.seat}>
            <p class="score">{scoreAfter(soFar, seat)}</p>
          </Side>
        ))}
      </div>
      <Track clashes={soFar} seat={match.seat} turn={step} names={names} />
      <div class="arena" key={step}>
        <PlayedCard clash={clash} seat={match.seat} own />
        <div class="countdown">
          <span>VS</span>
        </div>
        <PlayedCard clash={clash} seat={1 - match.seat} own={false} />
      </div>
      <Verdict clash={clash} seat={match.seat} names={names} />
      <p class="unseen" role="status">
        {story(clash, match.seat, names)}
      </p>
      {deal && (
        <div class="open-hands">
          {seats.map((seat) => (
            <div key={seat}>
              <ol aria-label={seat === match.seat ? "Your hand" : "Their hand"}>
                {SLOTS.map((slot) => {
                  const code = hands?.[seat]?.[slot];
                  return (
                    <li key={slot} aria-current={slot === clash.slots[seat]}>
                      {code && <PlayingCard code={code} />}
                      <span class="unseen">{code ? cardName(code) : "Empty"}</span>
                    </li>
                  );
                })}
              </ol>
              <p class="muted">
                {BY_THE_CLOCK[moves.find((move) => move.seat === seat)?.madeBy ?? 0] ??
                  (seat === match.seat ? "Your hand" : "Their hand")}
              </p>
            </div>
          ))}
        </div>
      )}
    </>
  );
}
