// What staff can do to an account.

import { type GetPlayerResponse, type PlayerAccount, Role } from "@v1/admin_pb";
import { useState } from "preact/hooks";
import { readCoins } from "../../ui/amounts";
import { Choice } from "../../ui/parts";
import { number } from "../../ui/words";
import { admin, rights, serverTimeMs } from "../api";
import { Field, Select, Tick } from "../parts/fields";
import { utc } from "../words";
import { Act } from "./Act";

const DAY_MS = 86_400_000;

interface About {
  player: GetPlayerResponse;
  account: PlayerAccount;
}

const subjectOf = ({ name, username, id }: PlayerAccount) => (
  <>
    <bdi>{name}</bdi> (<bdi>{username || id}</bdi>)
  </>
);

export function AccountActions(about: About) {
  const { account, player } = about;
  const isOperator = rights.value?.role === "operator";
  const mayTouch = !account.erasedAtMs && (isOperator || account.role <= Role.PLAYER);
  return (
    <div class="actions">
      {mayTouch && (
        <>
          <Rename {...about} />
          {account.username && <ResetCode {...about} />}
        </>
      )}
      {(!account.erasedAtMs || player.hold) && <Hold {...about} />}
      {mayTouch && (
        <>
          <Suspend {...about} mayBeEndless={isOperator} />
          {(!!account.suspendedAtMs || player.suspension) && <LiftSuspension {...about} />}
        </>
      )}
      <Adjust {...about} />
      {!account.erasedAtMs && <Erase {...about} />}
    </div>
  );
}

function Rename({ account }: About) {
  return (
    <Act
      needs="renamePlayer"
      label="Rename"
      subject={subjectOf(account)}
      run={async ({ reason, field }) => {
        const saved = await admin.renamePlayer({
          playerId: account.id,
          name: field("name"),
          reason,
        });
        return (
          <>
            The name is now <bdi>{saved.name}</bdi>.
          </>
        );
      }}
    >
      <Field label="New name" name="name" placeholder="Empty for a made-up one" />
    </Act>
  );
}

function ResetCode({ account }: About) {
  return (
    <Act
      needs="issueResetCode"
      label="Issue a reset code"
      subject={subjectOf(account)}
      run={async ({ reason }) => {
        const { code, expiresAtMs } = await admin.issueResetCode({ playerId: account.id, reason });
        return (
          <div class="stack">
            <code class="secret">{code}</code>
            <p>It sets the password once, until {utc(expiresAtMs)}. It is shown only here.</p>
          </div>
        );
      }}
    >
      <p>Whoever has the code can take the account. Be sure that you are talking to its owner.</p>
    </Act>
  );
}

function Hold({ account, player }: About) {
  const held = !player.hold;
  return (
    <Act
      needs="setHold"
      label={held ? "Hold" : "Lift the hold"}
      subject={subjectOf(account)}
      run={async ({ reason }) => {
        await admin.setHold({ playerId: account.id, held, reason });
        return held ? "The account is on hold." : "The hold is lifted.";
      }}
    >
      <p>
        {held
          ? "Paid play and withdrawals stop. The player can still log in and play for free."
          : "Paid play and withdrawals can go on."}
      </p>
    </Act>
  );
}

function Length({ mayBeEndless }: { mayBeEndless: boolean }) {
  const [length, setLength] = useState("1");
  const options: [string, string][] = [
    ["1", "1 day"],
    ["7", "7 days"],
    ["date", "To a date"],
  ];
  if (mayBeEndless) options.push(["none", "No end"]);
  return (
    <>
      <Choice legend="For how long" options={options} value={length} onChange={setLength} />
      <input type="hidden" name="length" value={length} />
      {length === "date" && (
        <Field label="Ends at 00:00 UTC on" name="date" type="date" max="9999-12-31" required />
      )}
    </>
  );
}

async function endOf(length: string, date: string): Promise<bigint> {
  if (length === "none") return 0n;
  // The API reads 0 as never, and refuses any other moment that has passed.
  if (length === "date") return BigInt(Date.parse(date) || 1);
  return BigInt((await serverTimeMs()) + Number(length) * DAY_MS);
}

function Suspend({ account, player, mayBeEndless }: About & { mayBeEndless: boolean }) {
  const isChange = !!(account.suspendedAtMs || player.suspension);
  return (
    <Act
      needs="setSuspended"
      label={isChange ? "Change the suspension" : "Suspend"}
      subject={subjectOf(account)}
      danger
      run={async ({ reason, field }) => {
        const { suspension } = await admin.setSuspended({
          playerId: account.id,
          suspended: true,
          untilMs: await endOf(field("length"), field("date")),
          afterMatch: !!field("wait"),
          reason,
        });
        const from = suspension?.waitsForMatchId ? " from the end of its live match," : "";
        const end = suspension?.untilMs ? `until ${utc(suspension.untilMs)}` : "with no end";
        return `The account is suspended${from} ${end}.`;
      }}
    >
      <Length mayBeEndless={mayBeEndless} />
      <Tick name="wait" defaultChecked>
        Let a live match finish first. Otherwise the player may forfeit it.
      </Tick>
      {account.suspensionLocksOut && !account.suspendedAtMs && (
        <div class="problem">
          <p>
            This is a guest, with no password. A suspension locks them out of this account and its{" "}
            {number(player.coins?.balance ?? 0)} coins for good, even after it ends. A hold does
            not.
          </p>
          <Tick name="understood" required>
            Lock this guest out for good
          </Tick>
        </div>
      )}
    </Act>
  );
}

function LiftSuspension({ account }: About) {
  return (
    <Act
      needs="setSuspended"
      label="Lift the suspension"
      subject={subjectOf(account)}
      run={async ({ reason }) => {
        await admin.setSuspended({ playerId: account.id, suspended: false, reason });
        return "The suspension is lifted.";
      }}
    >
      <p>
        {account.suspensionLocksOut && account.suspendedAtMs
          ? "This guest has no password, and so still has no way back in."
          : "The player can log in and play."}
      </p>
    </Act>
  );
}

function Adjust({ account }: About) {
  return (
    <Act
      needs="adjustBalance"
      label="Adjust coins"
      subject={subjectOf(account)}
      check={(field) => {
        const coins = readCoins(field("coins"));
        return typeof coins === "string" ? coins : coins ? undefined : "Give at least one coin.";
      }}
      run={async ({ reason, field, key }) => {
        const { balance } = await admin.adjustBalance({
          key: `console-${key}`,
          account: `player:${account.id}`,
          amount: BigInt(readCoins(field("coins"))) * BigInt(field("sign")),
          reason,
        });
        return `The balance is now ${number(balance)}.`;
      }}
    >
      <p>The player reads the reason in their statement. For a lost fee, refund the match.</p>
      <Select
        label="Direction"
        name="sign"
        options={[
          [1, "Add to the balance"],
          [-1, "Take from the balance"],
        ]}
      />
      <Field label="Coins" name="coins" inputMode="numeric" />
    </Act>
  );
}

function Erase({ account, player }: About) {
  return (
    <Act
      needs="erasePlayer"
      label="Erase"
      subject={subjectOf(account)}
      danger
      run={async ({ reason }) => {
        await admin.erasePlayer({ playerId: account.id, reason });
        return "The account is erased.";
      }}
    >
      <p>
        Its name, log-in, friends and decks are removed. Its {number(player.coins?.balance ?? 0)}{" "}
        coins stay in the account, where nobody can use them.
      </p>
      <Tick name="understood" required>
        Erase it for good
      </Tick>
    </Act>
  );
}
