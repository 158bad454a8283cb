// The API's values in the words of staff.

import { type PlayerAccount, Role } from "@v1/admin_pb";
import { MatchKind } from "@v1/common_pb";
import type { MatchSummary } from "@v1/history_pb";
import { feeName, formatName } from "../ui/words";

export const isId = (text: string) => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);

/** In UTC, as in the logs and the command line, so that two desks mean the same moment. */
export const utc = (ms: bigint | number) =>
  `${new Date(Number(ms)).toISOString().slice(0, 19).replace("T", " ")} UTC`;

export const seconds = (ms: number) => `${(ms / 1000).toFixed(3)} s`;

/** An enum's member, as in "server restarted". */
export const inWords = (names: Record<number, string>, value = 0) =>
  (names[value] ?? "unknown").toLowerCase().replaceAll("_", " ");

export const matchFormat = ({ format, kind }: MatchSummary) =>
  `${formatName(format)} · ${feeName(format)} · ${inWords(MatchKind, kind)}`;

export function accountKind({ erasedAtMs, issuer, username, role }: PlayerAccount): string {
  if (erasedAtMs) return "erased";
  if (role > Role.PLAYER) return inWords(Role, role);
  return issuer ? "linked" : username ? "registered" : "guest";
}
