// What surrounds the screens: the header, the navigation, invitations and notices.

import type { Invitation } from "@v1/lobby_pb";
import type { ComponentChildren } from "preact";
import { matchmaking } from "../api/clients";
import { session } from "../api/session";
import { Avatar } from "../art/Creature";
import { dropInvitation, invitations, lobby, ticket } from "../state/activity";
import { outage } from "../state/connection";
import { dismissMatch, isPlaying } from "../state/match";
import { notice } from "../state/notices";
import { purse } from "../state/player";
import { path } from "../state/route";
import { reportRefusal } from "../table/Frame";
import { useDelayed } from "../ui/hooks";
import { Icon, type IconName } from "../ui/Icon";
import { Button, Coins, Link, Name } from "../ui/parts";
import { feeName, formatName } from "../ui/words";
import { Wordmark } from "./Welcome";

const TABS: [string, IconName, string][] = [
  ["/", "play", "Play"],
  ["/decks", "decks", "Decks"],
  ["/friends", "friends", "Friends"],
  ["/history", "history", "History"],
  ["/leaders", "trophy", "Leaders"],
];

// Most reconnections are over sooner than anyone could read about them.
const OUTAGE_SHOWN_AFTER_MS = 600;

export function Shell({ children }: { children: ComponentChildren }) {
  const waiting = ticket.value
    ? "You are in the queue."
    : lobby.value && "You have a seat at a table.";
  return (
    <div class="shell">
      <header>
        <Wordmark />
        <nav aria-label="Main">
          {TABS.map(([to, icon, name]) => (
            <Link key={to} to={to}>
              <Icon name={icon} />
              {name}
            </Link>
          ))}
        </nav>
        <Link to="/coins" class="purse">
          {purse.value ? <Coins amount={purse.value.balance} /> : "Coins"}
        </Link>
        <Link to="/account" class="me">
          <Avatar player={session.value?.profile?.player} />
          <span class="unseen">Your account</span>
        </Link>
      </header>
      <main>
        {waiting && path.value !== "/" && (
          <p class="reminder">
            {waiting} <Link to="/">Go back there</Link>
          </p>
        )}
        {children}
      </main>
    </div>
  );
}

export function Notices() {
  const lasting = useDelayed(outage.value, OUTAGE_SHOWN_AFTER_MS);
  const [invitation] = isPlaying.value ? [] : invitations.value;
  return (
    <aside class="notices" aria-label="Notices" aria-live="polite">
      {outage.value && lasting && <p class="notice outage">{outage.value}</p>}
      {notice.value && <p class="notice">{notice.value}</p>}
      {invitation && <Invited invitation={invitation} />}
    </aside>
  );
}

function Invited({ invitation: { lobby: table, rematchOf } }: { invitation: Invitation }) {
  function decline() {
    dropInvitation(table?.id);
    matchmaking.declineInvitation({ lobbyId: table?.id }).catch(reportRefusal);
  }
  function view() {
    dropInvitation(table?.id);
    dismissMatch();
  }
  return (
    <div class="notice invitation">
      <p class="grow">
        <strong>
          <Name player={table?.members[0]} />
        </strong>{" "}
        {rematchOf ? "wants a rematch" : "invites you"}
        <small>
          {formatName(table?.format)} · {feeName(table?.format)}
        </small>
      </p>
      <Link to={`/join/${table?.code}`} class="button small primary" onGo={view}>
        View
      </Link>
      <Button kind="small quiet" onClick={decline}>
        Decline
      </Button>
    </div>
  );
}
