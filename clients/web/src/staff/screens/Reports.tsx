import { type PlayerReport, ReportOutcome } from "@v1/reports_pb";
import { useState } from "preact/hooks";
import { CAUSES } from "../../ui/causes";
import { usePaged } from "../../ui/hooks";
import { Choice, Name, PagedList, Title } from "../../ui/parts";
import { Act } from "../actions/Act";
import { admin, changes } from "../api";
import { MatchLink, PlayerLink } from "../parts/facts";
import { useStaffNames } from "../parts/staff";
import { inWords, utc } from "../words";

const LISTS: [string, string][] = [
  ["open", "Open"],
  ["closed", "Closed"],
];

export function Reports() {
  const [list, setList] = useState("open");
  const pages = usePaged(
    (page) => admin.listReports({ closed: list === "closed", ...page }),
    `${list} ${changes.value}`,
  );
  const nameOf = useStaffNames();
  return (
    <div class="stack column">
      <Title>Reports</Title>
      <Choice legend="Show" options={LISTS} value={list} onChange={setList} />
      <PagedList from={pages} items={(page) => page.reports} empty={`No ${list} reports.`}>
        {(report) => <Row key={report.id} report={report} nameOf={nameOf} />}
      </PagedList>
    </div>
  );
}

function Row({ report, nameOf }: { report: PlayerReport; nameOf(id: string): string }) {
  const { reported, reporter, outcome } = report;
  return (
    <li>
      <div class="grow">
        <strong>{reported && <PlayerLink player={reported} />}</strong>
        <span class="tag">{CAUSES.find(([cause]) => cause === report.cause)?.[1]}</span>
        {!!report.note && (
          <p>
            <bdi>{report.note}</bdi>
          </p>
        )}
        <small>
          {utc(report.atMs)} · <MatchLink id={report.matchId} /> · from{" "}
          {reporter && <PlayerLink player={reporter} />}
        </small>
        {!!outcome && (
          <small>
            {utc(report.closedAtMs)} · {inWords(ReportOutcome, outcome)} by{" "}
            <bdi>{nameOf(report.closedBy)}</bdi>: <bdi>{report.reason}</bdi>
          </small>
        )}
      </div>
      {!outcome && (
        <div class="actions">
          <Close report={report} outcome={ReportOutcome.UPHELD} label="Uphold" />
          <Close report={report} outcome={ReportOutcome.DISMISSED} label="Dismiss" />
        </div>
      )}
    </li>
  );
}

function Close(props: { report: PlayerReport; outcome: ReportOutcome; label: string }) {
  const { report, outcome, label } = props;
  return (
    <Act
      needs="closeReport"
      label={label}
      subject={<Name player={report.reported} />}
      run={async ({ reason }) => {
        const done = await admin.closeReport({ reportId: report.id, outcome, reason });
        const how = inWords(ReportOutcome, done.report?.outcome ?? outcome);
        return done.isRepeat ? `It had already been ${how}.` : `The report is ${how}.`;
      }}
    >
      <p>This closes the report for good. To act on the account, open the player’s page.</p>
    </Act>
  );
}
