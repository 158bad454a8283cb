// Play one paid match of Card Clash over Connect: npx tsx connect.ts [URL]
import { createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { AccountService } from "./gen/cardclash_proto/v1/account_pb";
import { Game, Mode } from "./gen/cardclash_proto/v1/common_pb";
import { Outcome } from "./gen/cardclash_proto/v1/match_pb";
import { MatchmakingService } from "./gen/cardclash_proto/v1/matchmaking_pb";
import { PlayService } from "./gen/cardclash_proto/v1/play_pb";

const transport = createConnectTransport({ baseUrl: process.argv[2] ?? "http://127.0.0.1:8080" });
const account = createClient(AccountService, transport);
const matchmaking = createClient(MatchmakingService, transport);
const play = createClient(PlayService, transport);

const { session } = await account.signInAsGuest({ requestId: crypto.randomUUID() });
const auth = { headers: { authorization: `Bearer ${session?.accessToken}` } };
const hangUp = new AbortController();
let seat = 0;
let picked = 0;
let longestPauseMs = 0;

// The match arrives on the stream, so open that before queueing.
watching: for await (const message of play.watch({}, { ...auth, signal: hangUp.signal })) {
  for (const { kind } of message.updates) {
    if (kind.case === "snapshot") {
      const format = { game: Game.CARD_CLASH, mode: Mode.REVEALED, fee: 100 };
      await matchmaking.joinQueue({ requestId: crypto.randomUUID(), format }, auth);
      console.log("Waiting for an opponent. The house steps in if nobody comes.");
    } else if (kind.case === "match") {
      seat = kind.value.seat;
      longestPauseMs = kind.value.clocks?.revealPauseMs ?? 0;
      const entropy = crypto.getRandomValues(new Uint8Array(32));
      await play.ready({ matchId: kind.value.id, entropy }, auth);
    } else if (kind.case === "matchState" && kind.value.view.case === "cardClash") {
      const { matchId, turn, opensAtMs, ending } = kind.value;
      const { hand, clashes, score } = kind.value.view.value;
      for (const clash of clashes) console.log(clash.number, ...clash.cards, score);
      if (ending) console.log(Outcome[ending.seats[seat].outcome]);
      if (ending || turn === picked) continue;
      picked = turn;
      // A pick is refused during the pause after a reveal. The cap is for a clock that steps back.
      const pauseMs = Math.min(Number(opensAtMs - message.serverTimeMs), longestPauseMs);
      await new Promise((resolve) => setTimeout(resolve, Math.max(0, pauseMs) + 5));
      await play.lockIn({ matchId, clash: turn, slot: hand.findIndex(Boolean) }, auth);
    } else if (kind.case === "settlement") {
      console.log(`You have ${kind.value.balance} coins`);
      break watching;
    }
  }
}
hangUp.abort();
