import { Game, MatchKind } from "@v1/common_pb";
import { type Ending, type Match, Outcome } from "@v1/match_pb";
import { BotLevel } from "@v1/queue_pb";
import { useEffect } from "preact/hooks";
import { matchmaking, newRequestId } from "../api/clients";
import { CheckMatch } from "../fair/CheckMatch";
import { RatingResult } from "../ratings/pieces";
import { ShareReplay } from "../sharing/ShareReplay";
import { begin, lastSeat } from "../state/activity";
import { settlement } from "../state/match";
import { path } from "../state/route";
import { totalsOf, whatStoppedPlay, whyNoXp } from "../table/ending";
import { Side } from "../table/pieces";
import { AfterMatch } from "../tournaments/AfterMatch";
import { useAction } from "../ui/hooks";
import { Button, Coins, Link, Title } from "../ui/parts";
import { sound } from "../ui/sound";
import { feeName, formatName, number, OUTCOME_NAMES, signed, whyItEnded } from "../ui/words";
import { AddFriend } from "./Friends";
import { Change, outcomeClass } from "./History";
import { deckFor } from "./Home";
import { Refusal } from "./Refusal";
import { ReportPlayer } from "./ReportPlayer";

const CONFETTI = Array.from({ length: 28 }, (_, i) => i);

export function Result({ match, ending }: { match: Match; ending: Ending }) {
  const action = useAction();
  const own = ending.seats[match.seat];
  const won = own?.outcome === Outcome.WIN;
  const { game, fee = 0 } = match.format ?? {};
  const { tournamentId } = match;
  const totals = totalsOf(match);
  const opponent = match.players[match.seat ^ 1];
  const noXp = whyNoXp(match, ending);
  const side = match.seat % 2;
  // An old result can come between a player and the link that they have just opened.
  const [, section, code] = path.value.split("/");
  const isNew =
    section === "replay" || (section === "join" && code?.toUpperCase() !== lastSeat.value);
  const onward = isNew ? path.value : "/";
  useEffect(() => {
    if (won) sound("victory");
  }, []);

  const rematch = () =>
    begin(async () =>
      matchmaking.rematch({
        requestId: newRequestId(),
        matchId: match.id,
        fee,
        deckId: await deckFor(game),
      }),
    );

  const playAgain = () =>
    begin(async () => {
      const request = {
        requestId: newRequestId(),
        format: match.format,
        deckId: await deckFor(game),
      };
      if (match.kind === MatchKind.QUICK) return matchmaking.joinQueue(request);
      const level = opponent?.bot.startsWith("easy/") ? BotLevel.EASY : BotLevel.STRONG;
      return matchmaking.startPractice({
        ...request,
        level: game === Game.CARD_CLASH ? level : undefined,
      });
    });

  return (
    <main class={`result stack ${outcomeClass(own?.outcome)}`}>
      {won && (
        <div class="confetti">
          {CONFETTI.map((i) => (
            <i key={i} style={{ "--i": i, "--x": (i * 37) % 100 }} />
          ))}
        </div>
      )}
      <p class="muted">{formatName(match.format)}</p>
      <Title>{OUTCOME_NAMES[own?.outcome ?? 0] ?? "Finished"}</Title>
      <p>
        {whatStoppedPlay(match)} {whyItEnded(ending, match.seat, game)}
      </p>
      <div class="scoreboard">
        {[side, 1 - side].map((of) => (
          <Side key={of} match={match} own={of === side}>
            {totals && <p class="score">{number(totals[of] ?? 0)}</p>}
          </Side>
        ))}
      </div>
      <RatingResult match={match} />
      {!!fee && (
        <Takings match={match} coins={Number(own?.coins ?? 0)} fee={fee} xp={own?.xp ?? 0} />
      )}
      {tournamentId && <AfterMatch match={match} />}
      {noXp && <p class="muted">{noXp}</p>}
      <Refusal failure={action.failure} />
      <Link to={tournamentId ? `/tournaments/${tournamentId}` : onward} class="button primary big">
        {tournamentId ? "See the bracket" : "Continue"}
      </Link>
      {match.kind !== MatchKind.FRIENDS && !tournamentId && (
        <Button disabled={action.busy} onClick={() => action.run(playAgain)}>
          Play again · {feeName(match.format)}
        </Button>
      )}
      {match.players.every((player) => !player.bot) && (
        <div class="buttons">
          {!tournamentId && (
            <Button disabled={action.busy} onClick={() => action.run(rematch)}>
              Rematch · {feeName(match.format)}
            </Button>
          )}
          <AddFriend player={opponent} />
        </div>
      )}
      <div class="buttons">
        <CheckMatch match={match} />
        <Link to={`/matches/${match.id}`} class="button">
          Replay
        </Link>
        <ShareReplay matchId={match.id} />
      </div>
      <ReportPlayer match={match} />
    </main>
  );
}

function Takings({
  match,
  coins,
  fee,
  xp,
}: {
  match: Match;
  coins: number;
  fee: number;
  xp: number;
}) {
  const settled = settlement.value?.matchId === match.id ? settlement.value : undefined;
  return (
    <dl class="panel figures" aria-live="polite">
      <div>
        <dt>{coins === fee ? "Fee returned" : coins ? "Pot less fee" : "Fee lost"}</dt>
        <dd>{coins === fee ? <Coins amount={fee} /> : <Change amount={coins - fee} />}</dd>
      </div>
      <div>
        <dt>XP</dt>
        <dd>{signed(xp)}</dd>
      </div>
      <div class="balance">
        <dt>Balance</dt>
        <dd>{settled ? <Coins amount={settled.balance} /> : "Settling…"}</dd>
      </div>
    </dl>
  );
}
