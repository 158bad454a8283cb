import { useLoad } from "../../ui/hooks";
import { admin } from "../api";

/** Names a caller by its username. One who is staff no more keeps its id. */
export function useStaffNames(isNeeded = true): (caller: string) => string {
  const staff = useLoad(
    async () => (isNeeded ? admin.findPlayers({ pageSize: 100 }) : undefined),
    isNeeded,
  );
  return (caller) => staff.value?.players.find(({ id }) => id === caller)?.username ?? caller;
}
