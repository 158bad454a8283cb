// How other players stand to this one, as far as the page has heard.

import { signal } from "@preact/signals";
import { type Friend, Relation } from "@v1/friends_pb";
import { everyPage, matchmaking } from "../api/clients";

/** Grows whenever the list of friends may have changed. */
export const friendsVersion = signal(0);
/** The players who have asked to be friends, and have had no answer. */
export const askingIds = signal<string[]>([]);
/** Friends, and the players whom this one has asked or blocked. */
export const listedIds = signal<string[]>([]);

function note(friends: Friend[], asking: string[], listed: string[]): void {
  const idsOf = (some: Friend[]) => some.map(({ player }) => player?.id ?? "");
  const known = friends.filter(({ relation }) => relation);
  const isAsking = ({ relation }: Friend) => relation === Relation.REQUEST_RECEIVED;
  askingIds.value = [...asking, ...idsOf(known.filter(isAsking))];
  listedIds.value = [...listed, ...idsOf(known.filter((each) => !isAsking(each)))];
}

export async function listFriends(): Promise<Friend[]> {
  const version = friendsVersion.peek();
  const all = (await everyPage(matchmaking.listFriends)).flatMap((page) => page.friends);
  if (version === friendsVersion.peek()) note(all, [], []);
  return all;
}

export function resetFriends(asking: string[] = [], listed: string[] = []): void {
  note([], asking, listed);
  friendsVersion.value++;
}

export function noteFriend(friend: Friend): void {
  const isOther = (id: string) => id !== friend.player?.id;
  note([friend], askingIds.peek().filter(isOther), listedIds.peek().filter(isOther));
  friendsVersion.value++;
}

/** The player has changed something, perhaps on another device. */
export function doubtFriends(): void {
  friendsVersion.value++;
  listFriends().catch(() => {});
}
