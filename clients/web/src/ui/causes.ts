import { ReportCause } from "@v1/reports_pb";

export const CAUSES: [ReportCause, string][] = [
  [ReportCause.CHEATING, "Cheating"],
  [ReportCause.LOSING_ON_PURPOSE, "Losing on purpose"],
  [ReportCause.NAME, "Offensive name"],
  [ReportCause.STALLING, "Stalling or walking out"],
  [ReportCause.OTHER, "Something else"],
];
