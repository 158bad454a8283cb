import type { MatchRecord } from "@v1/admin_pb";
import type { MatchReview as Review } from "@v1/console_pb";
import { EndReason, Outcome } from "@v1/match_pb";
import { TransferKind } from "@v1/wallet_pb";
import { useLoad } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Loaded, Title } from "../../ui/parts";
import { number, OUTCOME_NAMES } from "../../ui/words";
import { Refund, Void } from "../actions/match";
import { admin, changes } from "../api";
import { Amount, Facts, PlayerLink, Section } from "../parts/facts";
import { Playback } from "../parts/Playback";
import { useStaffNames } from "../parts/staff";
import { inWords, matchFormat, seconds, utc } from "../words";

export function MatchReview({ id }: { id: string }) {
  const loading = useLoad(() => admin.reviewMatch({ matchId: id }), changes.value);
  const { record, review } = loading.value ?? {};
  return (
    <div class="stack">
      <div class="heading wrapped">
        <Title>Match</Title>
        <div class="actions">
          {record?.live && <Void matchId={id} />}
          {record && isRefundable(record) && <Refund matchId={id} />}
        </div>
      </div>
      <Loaded from={loading}>{() => record && <Shown record={record} review={review} />}</Loaded>
    </div>
  );
}

function isRefundable({ result, pot }: MatchRecord): boolean {
  const { players, ending } = result?.summary ?? {};
  const hasLostFee = ending?.seats.some(
    ({ outcome, coins }, seat) => outcome === Outcome.LOSS && !coins && players?.[seat]?.id,
  );
  return !!(result?.fee && hasLostFee && !pot?.refund);
}

function Shown({ record, review }: { record: MatchRecord; review?: Review }) {
  const { summary } = record.result ?? {};
  const ending = summary?.ending;
  const unfinished = record.live
    ? "This match is live. Its log stays secret until it has ended."
    : "This match has no result. If its pot stays open, it is listed as stuck.";
  return (
    <>
      {review ? <Verdict review={review} /> : <p class="panel">{unfinished}</p>}
      <Refunded record={record} />
      {review && <Playback review={review} />}
      <div class="halves">
        <Section title="Result">
          <Facts
            of={{
              Id: <code>{record.matchId}</code>,
              Format: summary && matchFormat(summary),
              Began: summary && utc(summary.startedAtMs),
              Lasted: ending && seconds(Number(ending.endedAtMs - summary.startedAtMs)),
              Ending: ending && inWords(EndReason, ending.reason),
              ...Object.fromEntries(
                summary?.players.map((player, seat) => [
                  `Seat ${seat}`,
                  <>
                    <PlayerLink player={player} /> ·{" "}
                    {OUTCOME_NAMES[ending?.seats[seat]?.outcome ?? 0]}
                  </>,
                ]) ?? [],
              ),
            }}
          />
          {!!review?.explanation.length && (
            <div class="panel stack part">
              <h3>For the player</h3>
              <p class="lines">{review.explanation.join("\n")}</p>
            </div>
          )}
        </Section>
        <Section title="Ledger">
          <Ledger record={record} />
        </Section>
      </div>
    </>
  );
}

function Verdict({ review }: { review: Review }) {
  if (!review.flaws.length)
    return (
      <p class="checked">
        <Icon name="shield" /> Verified: the log keeps to the rules, and its result and coins agree
        with it.
      </p>
    );
  return (
    <div class="problem" role="alert">
      <p>
        <strong>This match does not verify.</strong> Tell an auditor.
      </p>
      {review.flaws.map(({ code, detail }) => (
        <p key={code + detail}>
          <code>{code}</code> {detail}
        </p>
      ))}
    </div>
  );
}

function Refunded({ record }: { record: MatchRecord }) {
  const refund = record.pot?.refund;
  const nameOf = useStaffNames(!!refund);
  return refund ? (
    <p class="panel">
      Refunded {number(refund.coins)} coins on {utc(refund.atMs)} by <bdi>{nameOf(refund.by)}</bdi>:{" "}
      <bdi>{refund.reason}</bdi>
    </p>
  ) : null;
}

function Ledger({ record: { pot, result } }: { record: MatchRecord }) {
  if (!pot?.entries.length) return <p class="empty">No coins moved.</p>;
  function holder(account: string) {
    const player = result?.summary?.players.find(({ id }) => account === `player:${id}`);
    return player ? <PlayerLink player={player} /> : account.replace(/^pot:.*/, "pot");
  }
  return (
    <>
      {pot.open && <p class="muted">The pot is still open.</p>}
      <ol class="rows">
        {pot.entries.map((entry) => (
          <li key={`${entry.transferId} ${entry.account}`}>
            <span class="grow">
              <strong class="sentence">{inWords(TransferKind, entry.kind)}</strong> ·{" "}
              {holder(entry.account)}
              <small>
                {utc(entry.atMs)} · transfer {entry.transferId.toString()}
              </small>
            </span>
            <Amount of={entry.amount} />
          </li>
        ))}
      </ol>
    </>
  );
}
