import { PlayingCard } from "../art/PlayingCard";
import { ElementCycle } from "../cardz/Card";
import { Glossary } from "../cardz/CardSheet";
import { TERMS } from "../cardz/terms";
import { config } from "../state/player";
import { Link, Title } from "../ui/parts";

const CASES: [string, string, string, string][] = [
  ["KH", "9S", "The higher card", "10 points"],
  ["2D", "AS", "Upset: a 2 beats an Ace", "15 points"],
  ["Joker", "AH", "A Joker beats the rest", "5 points"],
];

export function Help() {
  const { turnMs = 5000, graceMs = 25_000 } = config.value?.clocks ?? {};
  return (
    <div class="stack column help">
      <Title>How to play</Title>
      <section class="panel stack" aria-labelledby="help-clash">
        <h2 id="help-clash">Card Clash</h2>
        <p>
          You both pick one of four cards in secret, within {turnMs / 1000} seconds. Then they flip
          together. The higher score after 15 clashes takes the pot.
        </p>
        <ul class="cases">
          {CASES.map(([winner, loser, name, points]) => (
            <li key={name}>
              <div>
                <PlayingCard code={winner} />
                <PlayingCard code={loser} />
              </div>
              <strong>{points}</strong>
              {name}
            </li>
          ))}
        </ul>
        <ul>
          <li>
            <strong>Boost</strong> adds 3 to a card, up to an Ace’s strength. You get two for every
            five clashes. A boosted 2 is no upset.
          </li>
          <li>
            <strong>FINAL ×2:</strong> clashes 5, 10 and 15 score double. A level score goes to
            sudden death.
          </li>
          <li>
            <strong>Out of time?</strong> The clock plays your highlighted card, or else your
            weakest (in Blind, any). The clock never boosts.
          </li>
          <li>
            <strong>Touch or mouse:</strong> tap a card to highlight it, and again to lock it in.
          </li>
          <li>
            <strong>Keyboard:</strong> <kbd>1</kbd> to <kbd>4</kbd> or <kbd>←</kbd> <kbd>→</kbd>{" "}
            highlight, <kbd>B</kbd> boosts, <kbd>Enter</kbd> locks in.
          </li>
          <li>
            <strong>Leaving</strong> after the first reveal, or being offline for {graceMs / 1000}{" "}
            seconds, loses the match and your fee.
          </li>
        </ul>
      </section>
      <section class="panel stack" aria-labelledby="help-cardz">
        <h2 id="help-cardz">Clash Cardz</h2>
        <p>
          <Link to="/decks">Build a deck</Link> of 30 cards, or take a starter. Each turn you both
          flip your top card. The winner hits, heals and uses its effect.
        </p>
        <ElementCycle />
        <p>
          You start with 2,000 hp. When someone runs out of hp or cards, the side with more hp wins.
          At the table, tap a card to read it.
        </p>
        <Glossary terms={TERMS} />
        <p>
          <strong>In 2v2</strong> a team shares 4,000 hp. You flip against Foe 1, and your teammate
          against Foe 2.
        </p>
      </section>
      <section class="panel stack" aria-labelledby="help-fair">
        <h2 id="help-fair">Is it fair?</h2>
        <p>
          The server commits to its secret first, then your browser adds randomness of its own.
          After any match, “Check this match” redoes the shuffle on your device.
        </p>
      </section>
    </div>
  );
}
