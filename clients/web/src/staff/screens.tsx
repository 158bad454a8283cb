// Every screen of the console. A new one needs only its line here.

import type { ComponentType } from "preact";
import type { Call } from "./api";
import { Calls } from "./screens/Calls";
import { FindMatches } from "./screens/FindMatches";
import { FindPlayers } from "./screens/FindPlayers";
import { MatchReview } from "./screens/MatchReview";
import { Pauses } from "./screens/Pauses";
import { Player } from "./screens/Player";
import { Reports } from "./screens/Reports";
import { Stuck } from "./screens/Stuck";

export interface Screen {
  /** It is at `/staff/SECTION`. */
  section: string;
  label: string;
  /** Only a role that may make this call sees it. */
  needs: Call;
  List: ComponentType;
  /** At `/staff/SECTION/ID`. */
  One?: ComponentType<{ id: string }>;
}

export const SCREENS: Screen[] = [
  { section: "players", label: "Players", needs: "findPlayers", List: FindPlayers, One: Player },
  {
    section: "matches",
    label: "Matches",
    needs: "findMatches",
    List: FindMatches,
    One: MatchReview,
  },
  { section: "reports", label: "Reports", needs: "listReports", List: Reports },
  { section: "stuck", label: "Stuck", needs: "listStuck", List: Stuck },
  { section: "pauses", label: "Pauses", needs: "getPauses", List: Pauses },
  { section: "calls", label: "Calls", needs: "listAdminCalls", List: Calls },
];
