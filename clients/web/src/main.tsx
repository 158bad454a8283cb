import { effect } from "@preact/signals";
import { Game } from "@v1/common_pb";
import type { Match } from "@v1/match_pb";
import { render } from "preact";
import { useErrorBoundary, useRef } from "preact/hooks";
import { playerId } from "./api/session";
import { CardzTable } from "./cardz/CardzTable";
import { ClashTable } from "./clash/ClashTable";
import { awaitPortal } from "./embed/handover";
import { PortalAccount } from "./embed/PortalAccount";
import { keepPortalInformed } from "./embed/reports";
import { isFramed, prefix } from "./embed/site";
import { Waiting } from "./embed/Waiting";
import { Account } from "./screens/Account";
import { DeckBuilder } from "./screens/DeckBuilder";
import { Decks } from "./screens/Decks";
import { Friends } from "./screens/Friends";
import { Help } from "./screens/Help";
import { History } from "./screens/History";
import { Home } from "./screens/Home";
import { Join } from "./screens/Join";
import { Leaderboard } from "./screens/Leaderboard";
import { Lobby } from "./screens/Lobby";
import { Queue } from "./screens/Queue";
import { Replay } from "./screens/Replay";
import { Result } from "./screens/Result";
import { Notices, Shell } from "./screens/Shell";
import { Statement } from "./screens/Statement";
import { Welcome } from "./screens/Welcome";
import { SharedReplay } from "./sharing/SharedReplay";
import { Arriving } from "./signin/Arriving";
import { arrival, finishSignIn } from "./signin/arrival";
import { Spectate } from "./spectating/Spectate";
import { lobby, ticket } from "./state/activity";
import { stayConnected } from "./state/connection";
import { dismissResult, isAtTable, match } from "./state/match";
import { tell } from "./state/notices";
import { path } from "./state/route";
import { isPlayedOut, LAST_REVEAL_MS } from "./table/ending";
import { HostTournament } from "./tournaments/Host";
import { Tournament } from "./tournaments/Tournament";
import { Tournaments } from "./tournaments/Tournaments";
import { useDelayed } from "./ui/hooks";
import { LINK_FOLLOWED, Title } from "./ui/parts";
import { guardTaps } from "./ui/taps";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

function screenAt(address: string) {
  const [, section, id] = address.split("/");
  if (!section && ticket.value) return <Queue ticket={ticket.value} />;
  if (!section && lobby.value) return <Lobby lobby={lobby.value} />;
  if (!section) return <Home />;
  // A portal has one page for invitations, which frames join/CODE.
  if ((section === "tournaments" || section === "join") && id && UUID.test(id))
    return <Tournament key={id} id={id.toLowerCase()} />;
  if (section === "tournaments") {
    if (!id) return <Tournaments />;
    if (id === "new") return <HostTournament />;
    return (
      <DeadEnd title="No such tournament" sentence="This isn’t a whole link to a tournament." />
    );
  }
  if (section === "join" && id) return <Join key={id} code={id} />;
  if (section === "matches" && id) {
    if (UUID.test(id)) return <Replay key={id} matchId={id.toLowerCase()} />;
    return <DeadEnd title="No such match" sentence="This isn’t a whole link to a match." />;
  }
  if (section === "decks") return id ? <DeckBuilder key={id} id={id} /> : <Decks />;
  if (section === "friends") return <Friends />;
  if (section === "history") return <History />;
  if (section === "coins") return <Statement />;
  if (section === "leaders") return <Leaderboard />;
  if (section === "account") return isFramed ? <PortalAccount /> : <Account />;
  if (section === "help") return <Help />;
  return <DeadEnd title="Nothing here" sentence="This link doesn’t lead anywhere." />;
}

/** Loads the page afresh, which also clears a fault. */
function goHome(event: MouseEvent) {
  if (!isFramed) return;
  event.preventDefault();
  location.replace(`${prefix}/`);
}

function DeadEnd({ title, sentence }: { title: string; sentence: string }) {
  return (
    <div class="panel stack narrow centred">
      <Title>{title}</Title>
      <p>{sentence}</p>
      <a href={`${prefix}/`} class="button primary" onClick={goHome}>
        Go to the home screen
      </a>
    </div>
  );
}

function MatchScreen({ shown }: { shown: Match }) {
  const { state } = shown;
  const ending = state?.ending;
  const watchedLive = useRef(!ending).current;
  const lingered = useDelayed(!!ending, LAST_REVEAL_MS);
  if (ending && (lingered || !watchedLive || !isPlayedOut(ending)))
    return <Result match={shown} ending={ending} />;
  const Table = shown.format?.game === Game.CARD_CLASH ? ClashTable : CardzTable;
  return state ? <Table match={shown} state={state} /> : null;
}

function Screen() {
  const [error] = useErrorBoundary(reportError);
  if (error)
    return (
      <DeadEnd
        title="That broke"
        sentence="The page hit a fault. Your coins and your match are safe on the server."
      />
    );
  if (arrival.value && !isAtTable.value) return <Arriving {...arrival.value} />;
  const [, shared] = path.value.match(/^\/replay\/([^/]+)/) ?? [];
  const showsMatch = isAtTable.value || !!match.value?.state?.ending;
  if (shared && !showsMatch) return <SharedReplay key={shared} code={shared} />;
  if (!playerId.value) return isFramed ? <Waiting /> : <Welcome />;
  if (match.value && showsMatch) return <MatchScreen key={match.value.id} shown={match.value} />;
  const [, section, id = ""] = path.value.split("/");
  if (section === "watch" && UUID.test(id)) return <Spectate key={id} matchId={id.toLowerCase()} />;
  return <Shell key={playerId.value}>{screenAt(path.value)}</Shell>;
}

addEventListener(LINK_FOLLOWED, () => dismissResult());
addEventListener("popstate", () => {
  if (isAtTable.peek()) tell("Your match is still going on. To give it up, press Leave.");
  dismissResult();
});
// A wait that began on another device, or whose answer was lost, must not hide behind a result.
effect(() => {
  if (match.value && (ticket.value || lobby.value)) dismissResult();
});

if (isFramed) {
  awaitPortal();
  keepPortalInformed();
} else finishSignIn();
stayConnected();
guardTaps(() =>
  render(
    <>
      <Screen />
      <Notices />
    </>,
    document.getElementById("app") as HTMLElement,
  ),
);
