import { account, everyPage } from "../api/clients";
import { playerId, session } from "../api/session";
import { purse } from "../state/player";
import { download } from "../ui/download";
import { useAction } from "../ui/hooks";
import { Button, Problem } from "../ui/parts";
import { plural } from "../ui/words";
import { PasswordField } from "./Changes";
import { FormDialog } from "./FormDialog";
import { leaveAccount } from "./leave";

export function DownloadData() {
  const action = useAction();
  async function save() {
    const pages = await everyPage(({ pageToken }) => account.exportMyData({ pageToken }));
    const parts = pages.map((page) => page.lines);
    download(`cardclash-data-${playerId.peek()}.jsonl`, parts, "application/jsonl");
  }
  return (
    <>
      <Button disabled={action.busy} onClick={() => action.run(save)}>
        {action.busy ? "Gathering your data…" : "Download my data"}
      </Button>
      <Problem failure={action.failure} />
    </>
  );
}

export function DeleteAccount() {
  const profile = session.value?.profile;
  const coins = Number(purse.value?.balance ?? 0);
  const erase = (field: (name: string) => string) =>
    leaveAccount(
      () => account.deleteAccount({ password: field("password") }),
      "This account has been deleted.",
    );
  return (
    <FormDialog title="Delete my account" yes="Delete for good" kind="danger" onSubmit={erase}>
      <p>
        This can’t be undone. You lose {coins ? `your ${plural(coins, "coin")}, and ` : ""}your XP,
        friends and decks. Your past matches stay, without your name.
      </p>
      {profile?.username && <PasswordField label="Password" name="password" />}
      <label class="tick">
        <input type="checkbox" required /> I understand
      </label>
    </FormDialog>
  );
}
