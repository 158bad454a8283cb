import type { RatingChange } from "@v1/ratings_pb";
import { points } from "./pieces";

// About the size that it has on a phone, so that the labels are not scaled down there.
const [WIDTH, HEIGHT] = [280, 140];
const [LEFT, EDGE] = [40, 10];
const MOST_DOTS = 30;

const day = (ms = 0n) =>
  new Date(Number(ms)).toLocaleDateString([], { day: "numeric", month: "short" });

/** Three to five round values that span these. */
function gridFor(low: number, high: number): number[] {
  const step = [10, 25, 50, 100, 250, 500].find((size) => high - low <= 3 * size) ?? 1000;
  const first = Math.floor(low / step);
  const count = Math.max(2, Math.ceil(high / step) - first) + 1;
  return Array.from({ length: count }, (_, i) => (first + i) * step);
}

/** One step to the right for each match, from the rating before the first. */
export function Graph({ oldestFirst }: { oldestFirst: RatingChange[] }) {
  const [first] = oldestFirst;
  const after = oldestFirst.map((change) => change.rating?.value ?? 0);
  const values = [(after[0] ?? 0) - (first?.change ?? 0), ...after];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const grid = gridFor(low, high);
  const [bottom, top] = [Math.min(...grid), Math.max(...grid)];
  const x = (index: number) => LEFT + (index * (WIDTH - LEFT - EDGE)) / after.length;
  const y = (value: number) => EDGE + ((top - value) * (HEIGHT - 2 * EDGE)) / (top - bottom);
  const [from, to] = [points(values[0] ?? 0), points(after.at(-1) ?? 0)];
  const matches = `${after.length} ${after.length === 1 ? "match" : "matches"}`;
  return (
    <figure class="rating-graph">
      <svg
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        role="img"
        aria-label={`From ${from} to ${to} in ${matches}. Lowest ${points(low)}, highest ${points(high)}.`}
      >
        {grid.map((value) => (
          <g key={value}>
            <line x1={LEFT} x2={WIDTH - EDGE} y1={y(value)} y2={y(value)} />
            <text x={LEFT - 7} y={y(value)}>
              {points(value)}
            </text>
          </g>
        ))}
        <polyline points={values.map((value, i) => `${x(i)},${y(value)}`).join(" ")} />
        {values.map(
          (value, i) =>
            (values.length <= MOST_DOTS || i === after.length) && (
              <circle key={i} cx={x(i)} cy={y(value)} r="3" />
            ),
        )}
      </svg>
      <figcaption>
        {matches} since {day(first?.endedAtMs)}
        {oldestFirst.at(-1)?.rating?.provisional && ". Still settling"}
      </figcaption>
    </figure>
  );
}
