// What a frame shows while it has nobody to play as.

import { endedBecause } from "../api/session";
import { Fan } from "../screens/Welcome";
import { Button, Title } from "../ui/parts";
import { absence, askForSession, refusal } from "./handover";
import { siteName } from "./site";
import { Wordmark } from "./Wordmark";

const SENTENCES = {
  waiting: "Signing you in…",
  unanswered: "This site hasn’t signed you in. Sign in on the site, or reload its page.",
  "signed out": "Sign in on this site to play.",
  refused: "This site couldn’t sign you in to the game. Try again, or reload its page.",
};

export function Waiting() {
  const why = absence.value;
  const suspension = /suspended/.test(endedBecause.value) && endedBecause.value;
  return (
    <main class="welcome">
      <Title unseen>{siteName}</Title>
      <Fan codes={["2H", "QS", "AS", "KD", "Joker"]} />
      <Wordmark />
      <div class="panel stack">
        <p role="status">{(why === "refused" && refusal.value) || suspension || SENTENCES[why]}</p>
        {why !== "waiting" && (
          <Button kind="primary" onClick={() => askForSession("asked")}>
            {why === "signed out" ? "Sign in" : "Try again"}
          </Button>
        )}
      </div>
    </main>
  );
}
