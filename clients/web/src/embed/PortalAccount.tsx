import { ChangeName } from "../account/Changes";
import { DownloadData } from "../account/OwnData";
import { session } from "../api/session";
import { Ratings } from "../ratings/Ratings";
import { SpectatingSetting } from "../spectating/parts";
import { Person, Title } from "../ui/parts";
import { GetCoins } from "./Shop";

/** Passwords and logging out are the portal's business. */
export function PortalAccount() {
  return (
    <div class="panel stack narrow">
      <Title>Your account</Title>
      <p class="host">
        <Person player={session.value?.profile?.player} />
      </p>
      <p class="muted">You play with your account on this site. To leave, sign out of the site.</p>
      <GetCoins />
      <Ratings />
      <ChangeName />
      <DownloadData />
      <SpectatingSetting />
    </div>
  );
}
