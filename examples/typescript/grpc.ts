// Play one paid match of Card Clash over gRPC, with no generated code: npx tsx grpc.ts [HOST:PORT]
import { randomBytes, randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const definitions = loadSync(
  ["account", "matchmaking", "play"].map((name) => `cardclash_proto/v1/${name}.proto`),
  {
    includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
    defaults: true,
    enums: String,
    longs: Number,
    oneofs: true,
  },
);
const api = (grpc.loadPackageDefinition(definitions).cardclash as grpc.GrpcObject).v1;
const [account, matchmaking, play] = ["Account", "Matchmaking", "Play"].map((name) => {
  const Client = (api as grpc.GrpcObject)[`${name}Service`] as grpc.ServiceClientConstructor;
  return new Client(process.argv[2] ?? "127.0.0.1:50051", grpc.credentials.createInsecure());
});

const auth = new grpc.Metadata();
const call = (client: typeof account, method: string, request: object) =>
  promisify(client[method]).call(client, request, auth);

const { session } = await call(account, "signInAsGuest", { requestId: randomUUID() });
auth.set("authorization", `Bearer ${session.accessToken}`);

// Attach carries the updates one way and the commands the other.
const stream = play.attach(auth);
let seat = 0;
let picked = 0;
let longestPauseMs = 0;

watching: for await (const { updates, answers, serverTimeMs } of stream) {
  for (const { error } of answers) if (error) throw new Error(`${error.reason}: ${error.message}`);
  for (const { snapshot, match, matchState, settlement } of updates) {
    if (snapshot) {
      const format = { game: "GAME_CARD_CLASH", mode: "MODE_REVEALED", fee: 100 };
      await call(matchmaking, "joinQueue", { requestId: randomUUID(), format });
      console.log("Waiting for an opponent. The house steps in if nobody comes.");
    } else if (match) {
      seat = match.seat;
      longestPauseMs = match.clocks.revealPauseMs;
      stream.write({ ready: { matchId: match.id, entropy: randomBytes(32) } });
    } else if (matchState?.cardClash) {
      const { matchId, turn, opensAtMs, ending } = matchState;
      const { hand, clashes, score } = matchState.cardClash;
      for (const clash of clashes) console.log(clash.number, ...clash.cards, score);
      if (ending) console.log(ending.seats[seat].outcome.replace("OUTCOME_", ""));
      if (ending || turn === picked) continue;
      picked = turn;
      // A pick is refused during the pause after a reveal. The cap is for a clock that steps back.
      await setTimeout(Math.min(Math.max(0, opensAtMs - serverTimeMs), longestPauseMs) + 5);
      stream.write({ id: turn, lockIn: { matchId, clash: turn, slot: hand.findIndex(Boolean) } });
    } else if (settlement) {
      console.log(`You have ${settlement.balance} coins`);
      break watching;
    }
  }
}
stream.cancel();
