import { type Ticket, TicketState } from "@v1/queue_pb";
import { sentenceFor } from "../api/errors";
import { config } from "../state/player";
import { useServerNow } from "../ui/hooks";
import { useOutage } from "../ui/outage";
import { Title } from "../ui/parts";
import { feeName, formatName, plural } from "../ui/words";
import { Exit } from "./Exit";
import { Fan } from "./Welcome";

export function Queue({ ticket }: { ticket: Ticket }) {
  const outage = useOutage();
  const waitedS = Math.max(0, Math.floor((useServerNow(250) - Number(ticket.queuedAtMs)) / 1000));
  const houseS = Math.round((config.value?.houseWaitMs ?? 0) / 1000);
  const queued = ticket.state === TicketState.QUEUED;

  function outlook(): string {
    if (outage) return "You lose your place if the connection stays down.";
    if (ticket.reason) return sentenceFor(ticket.reason);
    const wait = config.value ? `in ${plural(houseS, "second")}` : "soon";
    return `If nobody comes ${wait}, the house’s bot plays you.`;
  }

  return (
    <div class="panel stack narrow centred searching">
      <Fan codes={["?", "?", "?"]} />
      <Title>{queued ? "Finding a match" : "Your match is starting"}</Title>
      <p>
        {formatName(ticket.format)} · {feeName(ticket.format)}
      </p>
      {queued && (
        <>
          <p class="code" role="timer">
            {Math.floor(waitedS / 60)}:{String(waitedS % 60).padStart(2, "0")}
          </p>
          <p class="muted">{outlook()} You pay only when the match starts.</p>
          <Exit from={{ ticketId: ticket.id }}>Cancel</Exit>
        </>
      )}
    </div>
  );
}
