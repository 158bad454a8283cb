import { outage } from "../state/connection";
import { useDelayed } from "./hooks";

const OUTAGE_SHOWN_AFTER_MS = 600;

/** The outage, once it has lasted. Most are over sooner than anyone could read about them. */
export function useOutage(): string {
  return useDelayed(outage.value, OUTAGE_SHOWN_AFTER_MS) && outage.value;
}
