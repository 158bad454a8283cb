import { Game, Mode } from "@v1/common_pb";
import { BotLevel } from "@v1/queue_pb";
import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { matchmaking, newRequestId } from "../api/clients";
import { playerId } from "../api/session";
import { storedSignal } from "../api/storage";
import { Creature } from "../art/Creature";
import { DeckChoice } from "../cardz/DeckChoice";
import { preferredDeckId } from "../cardz/decks";
import { codeIn } from "../embed/offers";
import { RunningShort } from "../embed/Shop";
import { siteName } from "../embed/site";
import { begin } from "../state/activity";
import { config, progress } from "../state/player";
import { go } from "../state/route";
import { TournamentsPanel } from "../tournaments/Tournaments";
import { Button, Choice, Coins, Form, Link, Title } from "../ui/parts";
import { formatName, MODE_NAMES, number } from "../ui/words";
import { Invitations } from "./Invitations";
import { LostLobby } from "./Lobby";
import { Refusal, TopUp, useAttempt } from "./Refusal";
import { Fan } from "./Welcome";

const MODES: Record<number, [Mode, string][]> = {
  [Game.CARD_CLASH]: [
    [Mode.REVEALED, "You see your hand"],
    [Mode.BLIND, "Your hand is face down"],
  ],
  [Game.CLASH_CARDZ]: [
    [Mode.ONE_VS_ONE, "Deck against deck"],
    [Mode.TWO_VS_TWO, "Teams share their hp"],
  ],
};

const chosen = storedSignal("format", {
  game: Game.CARD_CLASH,
  mode: Mode.REVEALED,
  fee: 0,
  level: BotLevel.EASY,
});

function choose(change: Partial<typeof chosen.value>) {
  chosen.value = { ...chosen.value, ...change };
}

/** Only as the screen opens. Later, the fee on a button could change just as it is tapped. */
function useFirstFee(): void {
  const lowest = config.value?.fees[0];
  useLayoutEffect(() => {
    if (lowest && !chosenFee()) choose({ fee: lowest });
  }, [!lowest, playerId.value]);
}

/** 0 if it is not on offer. */
function chosenFee(): number {
  return config.value?.fees.includes(chosen.value.fee) ? chosen.value.fee : 0;
}

export const deckFor = async (game?: Game) => (game === Game.CLASH_CARDZ ? preferredDeckId() : "");

async function request(fee: number) {
  const { game, mode } = chosen.value;
  return { requestId: newRequestId(), format: { game, mode, fee }, deckId: await deckFor(game) };
}

export function Home() {
  const record = progress.value;
  useFirstFee();
  return (
    <div class="home">
      <Title unseen>{siteName}</Title>
      <div class="stack">
        <LostLobby />
        <Invitations />
        <RunningShort />
        <TopUp />
        <QuickMatch />
      </div>
      <div class="stack">
        <TournamentsPanel />
        <Practice />
        <WithFriends />
        <section class="panel stack" aria-label="Your record">
          <h2>Your record</h2>
          <dl class="figures">
            {Object.entries({
              XP: record?.xp,
              Won: record?.wins,
              Lost: record?.losses,
              Drawn: record?.draws,
            }).map(([name, value]) => (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{value === undefined ? "…" : number(value)}</dd>
              </div>
            ))}
          </dl>
        </section>
      </div>
    </div>
  );
}

function QuickMatch() {
  const { game, mode } = chosen.value;
  const action = useAttempt(chosen.value);
  const fee = chosenFee();
  const join = () => begin(async () => matchmaking.joinQueue(await request(fee)));
  const tile = (art: ComponentChildren, name: string, line: string) => (
    <>
      {art}
      <strong>{name}</strong>
      <small>{line}</small>
    </>
  );
  const creatures = (
    <div class="troupe">
      <Creature seed="left" family="ghost" hue={208} />
      <Creature seed="middle" family="bandit" hue={130} />
      <Creature seed="right" family="robot" hue={5} />
    </div>
  );
  return (
    <section class="panel stack" aria-label="Quick match">
      <div class="heading">
        <h2>Choose your game</h2>
        <Link to="/help">How to play</Link>
      </div>
      <Choice
        legend="Game"
        class="games"
        value={game}
        onChange={(next) => choose({ game: next, mode: MODES[next]?.[0]?.[0] })}
        options={[
          [
            Game.CARD_CLASH,
            tile(<Fan codes={["2H", "AS", "KD"]} />, "Card Clash", "Outguess your rival"),
          ],
          [Game.CLASH_CARDZ, tile(creatures, "Clash Cardz", "Build a deck that wins")],
        ]}
      />
      <Choice
        legend="Mode"
        class="described"
        value={mode}
        onChange={(next) => choose({ mode: next })}
        options={(MODES[game] ?? []).map(([value, line]) => [
          value,
          tile(null, MODE_NAMES[value] ?? "", line),
        ])}
      />
      {game === Game.CLASH_CARDZ && <DeckChoice />}
      <Choice
        legend="Fee"
        value={fee}
        onChange={(next) => choose({ fee: next })}
        options={(config.value?.fees ?? []).map((each) => [
          each,
          <Coins key={each} amount={each} />,
        ])}
      />
      {config.value && !fee && <p role="status">The fees have changed. Choose one.</p>}
      <Refusal failure={action.failure} />
      <Button kind="primary big" disabled={action.busy || !fee} onClick={() => action.run(join)}>
        Quick match
        {!!fee && (
          <small>
            Pay {number(fee)}, win {number(2 * fee)}
          </small>
        )}
      </Button>
    </section>
  );
}

function Practice() {
  const { game, level } = chosen.value;
  const action = useAttempt(chosen.value);
  const isClash = game === Game.CARD_CLASH;
  const start = () =>
    begin(async () =>
      matchmaking.startPractice({ ...(await request(0)), level: isClash ? level : undefined }),
    );
  return (
    <section class="panel stack" aria-labelledby="practice">
      <div>
        <h2 id="practice">Practice</h2>
        <p class="muted">{formatName(chosen.value)}, free, against Blib Bot.</p>
      </div>
      <div class="inline">
        {isClash && (
          <Choice
            legend="Blib Bot’s level"
            class="unlabelled"
            value={level}
            onChange={(next) => choose({ level: next })}
            options={[
              [BotLevel.EASY, "Easy"],
              [BotLevel.STRONG, "Strong"],
            ]}
          />
        )}
        <Button disabled={action.busy} onClick={() => action.run(start)}>
          Start practice
        </Button>
      </div>
      <Refusal failure={action.failure} />
    </section>
  );
}

function WithFriends() {
  const action = useAttempt(chosen.value);
  const host = (fee: number) =>
    action.run(() => begin(async () => matchmaking.createLobby(await request(fee))));
  const open = (typed: string) => go(`/join/${encodeURIComponent(codeIn(typed))}`);
  return (
    <section class="panel stack" aria-labelledby="with-friends">
      <div>
        <h2 id="with-friends">With friends</h2>
        <p class="muted">Host {formatName(chosen.value)} and send the link.</p>
      </div>
      <div class="buttons">
        <Button disabled={action.busy || !chosenFee()} onClick={() => host(chosenFee())}>
          Host for {chosenFee() ? <Coins amount={chosenFee()} /> : "…"}
        </Button>
        <Button disabled={action.busy} onClick={() => host(0)}>
          Host for free
        </Button>
      </div>
      <Refusal failure={action.failure} />
      <Form class="inline" onSubmit={(field) => open(field("code"))}>
        <input
          name="code"
          aria-label="Code or link"
          placeholder="Got a code or link?"
          required
          pattern=".*\S.*"
          maxLength={600}
          autocomplete="off"
          autocapitalize="characters"
        />
        <Button>Join</Button>
      </Form>
    </section>
  );
}
