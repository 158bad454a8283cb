import type { Mode } from "@v1/common_pb";
import type { Rating } from "@v1/ratings_pb";
import { useState } from "preact/hooks";
import { history } from "../api/clients";
import { useLoad } from "../ui/hooks";
import { Choice, Loaded } from "../ui/parts";
import { formatName, MODE_NAMES } from "../ui/words";
import { Graph } from "./Graph";
import { Value } from "./pieces";

const GRAPHED_MATCHES = 100;

export function Ratings() {
  const found = useLoad(() => history.getRatings({}));
  return (
    <section class="stack ratings" aria-labelledby="ratings">
      <h2 id="ratings">Ratings</h2>
      <Loaded from={found}>{({ ratings }) => <ByMode ratings={ratings} />}</Loaded>
    </section>
  );
}

function ByMode({ ratings }: { ratings: Rating[] }) {
  const [chosen, choose] = useState<Mode>();
  const [mostPlayed] = [...ratings].sort((a, b) => b.matches - a.matches);
  const shown = ratings.find((rating) => rating.mode === chosen) ?? mostPlayed;
  if (!shown) return null;
  return (
    <>
      <Choice
        legend={formatName(shown)}
        class="described"
        value={shown.mode}
        onChange={choose}
        options={ratings.map((rating) => [
          rating.mode,
          <>
            <small>{MODE_NAMES[rating.mode]}</small> <Value rating={rating} />
          </>,
        ])}
      />
      {shown.matches ? (
        <Course key={shown.mode} mode={shown.mode} />
      ) : (
        <p class="empty">
          Quick and tournament matches against people will draw a graph here. The question mark goes
          once a rating has settled.
        </p>
      )}
    </>
  );
}

function Course({ mode }: { mode: Mode }) {
  const found = useLoad(() => history.listRatingChanges({ mode, pageSize: GRAPHED_MATCHES }));
  return (
    <Loaded from={found}>
      {({ changes }) => !!changes.length && <Graph oldestFirst={[...changes].reverse()} />}
    </Loaded>
  );
}
