import type { NetResult } from "@v1/care_pb";
import { useState } from "preact/hooks";
import { wallet } from "../api/clients";
import { useLoad } from "../ui/hooks";
import { Choice, Loaded } from "../ui/parts";
import { number } from "../ui/words";
import { Change } from "./History";

type By = "days" | "weeks";

function periodName({ fromMs }: NetResult, by: By, index: number): string {
  const day = new Date(Number(fromMs)).toLocaleDateString([], {
    timeZone: "UTC",
    weekday: by === "days" ? "short" : undefined,
    day: "numeric",
    month: "short",
  });
  if (by === "days") return index ? day : "Today";
  return index ? `From ${day}` : "This week";
}

export function Results({ version }: { version: unknown }) {
  const [by, setBy] = useState<By>("days");
  const results = useLoad(() => wallet.getNetResults({}), version);
  return (
    <section class="panel stack" aria-labelledby="results">
      <div>
        <h2 id="results">Won and lost</h2>
        <p class="muted">
          What came back to you, less your fees and tournament entries. Days begin at midnight UTC.
        </p>
      </div>
      <Choice
        legend="Add up by"
        value={by}
        onChange={setBy}
        options={[
          ["days", "Day"],
          ["weeks", "Week"],
        ]}
      />
      <Loaded from={results}>
        {(found) => (
          <table class="results">
            <thead>
              <tr>
                <th scope="col">{by === "days" ? "Day" : "Week"}</th>
                <th scope="col">Matches</th>
                <th scope="col">Fees</th>
                <th scope="col">Net</th>
              </tr>
            </thead>
            <tbody>
              {found[by].map((result, index) => (
                <tr key={result.fromMs.toString()}>
                  <th scope="row">{periodName(result, by, index)}</th>
                  <td>{number(result.matches)}</td>
                  <td>{number(result.fees + result.entries)}</td>
                  <td>
                    <Change amount={result.net} />
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </Loaded>
    </section>
  );
}
