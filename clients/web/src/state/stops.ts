// The words for a player's own break from paid play.

import type { SelfExclusion } from "@v1/care_pb";
import { purse } from "./player";

export function howLong({ forGood, untilMs }: SelfExclusion): string {
  // With the year, since a break may last several.
  const end = new Date(Number(untilMs)).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return forGood ? "for good" : `until ${end}`;
}

/** The words that follow "You have" in a refusal. */
export function ownBreak(): string {
  const exclusion = purse.value?.selfExclusion;
  return `shut off paid play${exclusion ? ` ${howLong(exclusion)}` : ""}`;
}
