// What surrounds the screens: the header, the navigation, invitations and notices.

import type { ComponentChildren } from "preact";
import { session } from "../api/session";
import { Avatar } from "../art/Creature";
import { Wordmark } from "../embed/Wordmark";
import { lobby, ticket } from "../state/activity";
import { newInvitations } from "../state/invitations";
import { dismissMatch, isAtTable, isPlaying } from "../state/match";
import { notice, tell } from "../state/notices";
import { purse } from "../state/player";
import { path } from "../state/route";
import { NextMatch, TournamentEndings, TournamentReminder } from "../tournaments/Notices";
import { Icon, type IconName } from "../ui/Icon";
import { useOutage } from "../ui/outage";
import { Coins, Link } from "../ui/parts";
import { UnheardExit } from "./Exit";
import { Invited, TabMark } from "./Invitations";

const TABS: [string, IconName, string][] = [
  ["/", "play", "Play"],
  ["/decks", "decks", "Decks"],
  ["/friends", "friends", "Friends"],
  ["/history", "history", "History"],
  ["/leaders", "trophy", "Leaders"],
];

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
              <TabMark tab={to} />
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
        {isPlaying.value && (
          <p class="reminder">
            You have left a match that is still going on. You can start another when it ends.
          </p>
        )}
        <TournamentReminder />
        <TournamentEndings />
        {children}
      </main>
    </div>
  );
}

export function Notices() {
  const outage = useOutage();
  const [invitation] = isPlaying.value ? [] : newInvitations.value;
  return (
    <aside class="notices" aria-label="Notices" aria-live="polite">
      {outage && !isAtTable.value && <p class="notice outage">{outage}</p>}
      {!isAtTable.value && <UnheardExit />}
      {!isAtTable.value && <NextMatch />}
      {notice.value && !isAtTable.value && (
        <button type="button" class="notice" onClick={() => tell("")}>
          {notice.value}
        </button>
      )}
      {invitation && (
        <div key={invitation.lobby?.id} class="notice invitation">
          <Invited invitation={invitation} onView={dismissMatch} />
        </div>
      )}
    </aside>
  );
}
