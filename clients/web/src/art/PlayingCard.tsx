// Card Clash's cards, on a 100 by 140 grid.

const INK = "#1b1240";
const RED = "#d61f4c";
const GOLD = "#ffcb3d";
const CREAM = "#fff8e7";

// Each is drawn around the origin, 20 units across.
const SUITS: Record<string, { name: string; path: string }> = {
  C: {
    name: "clubs",
    path: "M0-10a4.8 4.8 0 0 1 3.6 8A4.8 4.8 0 1 1 1.2 4.5L3.5 10h-7l2.3-5.5A4.8 4.8 0 1 1-3.6-2 4.8 4.8 0 0 1 0-10z",
  },
  D: {
    name: "diamonds",
    path: "M0-10.5Q3.5-4.5 8.5 0 3.5 4.5 0 10.5-3.5 4.5-8.5 0-3.5-4.5 0-10.5z",
  },
  H: {
    name: "hearts",
    path: "M0 10C-5 4-10 1-10-4c0-6 8-7.5 10-1.5C2-11.5 10-10 10-4 10 1 5 4 0 10z",
  },
  S: {
    name: "spades",
    path: "M0-10.5C4-5 9.5-3 9.5 2c0 5-6 6-8.5 2.5L3.5 10h-7L-1 4.5C-3.5 8-9.5 7-9.5 2-9.5-3-4-5 0-10.5z",
  },
};

const RANK_NAMES: Record<string, string> = { J: "Jack", Q: "Queen", K: "King", A: "Ace" };

// The pips of each number, as rows from top to bottom: how many in each.
const PIP_ROWS: Record<string, number[]> = {
  2: [1, 1],
  3: [1, 1, 1],
  4: [2, 2],
  5: [2, 1, 2],
  6: [2, 2, 2],
  7: [2, 3, 2],
  8: [3, 2, 3],
  9: [3, 3, 3],
  10: [2, 3, 3, 2],
};

export function cardName(code: string): string {
  if (code === "?") return "Face-down card";
  if (code === "Joker") return code;
  const rank = code.slice(0, -1);
  return `${RANK_NAMES[rank] ?? rank} of ${SUITS[code.slice(-1)]?.name}`;
}

function Pip({ suit, x, y, size }: { suit: string; x: number; y: number; size: number }) {
  return <path d={SUITS[suit]?.path} transform={`translate(${x} ${y}) scale(${size / 20})`} />;
}

function Pips({ suit, rows }: { suit: string; rows: number[] }) {
  const size = [30, rows.includes(3) ? 21 : 23, 18][rows.length - 2] ?? 18;
  const step = [38, 27, 21][rows.length - 2] ?? 21;
  return (
    <>
      {rows.flatMap((count, row) =>
        Array.from({ length: count }, (_, column) => {
          const x = 50 + (column - (count - 1) / 2) * (rows.includes(3) ? 25 : 38);
          const y = 87 + (row - (rows.length - 1) / 2) * step;
          return <Pip key={`${x} ${y}`} suit={suit} x={x} y={y} size={size} />;
        }),
      )}
    </>
  );
}

function Portrait({ rank, colour }: { rank: string; colour: string }) {
  const robe = colour === RED ? "#ff6584" : "#6d5ae6";
  return (
    <g stroke={INK} stroke-width="2" stroke-linejoin="round" stroke-linecap="round">
      <rect
        x="10"
        y="45"
        width="80"
        height="85"
        rx="6"
        fill={colour === RED ? "#ffe0dc" : "#dfdcff"}
        stroke="none"
      />
      {rank === "Q" && <path d="M33 76c-10 16-8 26-10 36h54c-2-10 0-20-10-36z" fill="#8a3d1f" />}
      <path d="M19 129c2-28 60-28 62 0z" fill={robe} />
      <path d="M36 110l14 13 14-13" fill={GOLD} />
      <rect x="33" y="68" width="34" height="41" rx="16" fill="#ffd9b0" />
      {rank === "K" && (
        <>
          <path
            d="M33 90c5 6 10 5 17 3 7 2 12 3 17-3 2 16-8 24-17 28-9-4-19-12-17-28z"
            fill={CREAM}
          />
          <path d="M32 76 28 54l13 10 9-14 9 14 13-10-4 22z" fill={GOLD} />
          <circle cx="50" cy="68" r="3" fill={robe} />
        </>
      )}
      {rank === "Q" && (
        <>
          <path d="M34 76l-3-14 10 5 9-11 9 11 10-5-3 14q-16-4-32 0z" fill={GOLD} />
          <circle cx="50" cy="53" r="3" fill={robe} />
        </>
      )}
      {rank === "J" && (
        <>
          <path d="M58 68c2-12 10-18 22-18-2 12-8 18-18 22z" fill={GOLD} />
          <path d="M27 78c0-20 36-22 43-2z" fill={robe} />
        </>
      )}
      {rank === "Joker" && (
        <>
          <path
            d="M33 78c-2-8-8-10-16-4 2-16 16-18 24-10 0-8 4-12 9-14 5 2 9 6 9 14 8-8 22-6 24 10-8-6-14-4-16 4z"
            fill="#12b5a6"
          />
          <path d="M17 73a3 3 0 1 0 .1 0M83 73a3 3 0 1 0 .1 0M50 47a3 3 0 1 0 .1 0" fill={GOLD} />
          <path d="M40 95h20c-2 11-18 11-20 0z" fill={CREAM} />
        </>
      )}
      <path d="M43 85v2M57 85v2" stroke-width="3.5" />
      {rank !== "Joker" && <path d="M45 99q5 4 10 0" fill="none" />}
    </g>
  );
}

function Face({ code }: { code: string }) {
  const joker = code === "Joker";
  const [rank, suit] = joker ? [code, ""] : [code.slice(0, -1), code.slice(-1)];
  const colour = suit === "H" || suit === "D" ? RED : INK;
  const rows = PIP_ROWS[rank];
  return (
    <g fill={colour}>
      <rect width="100" height="140" rx="10" fill={CREAM} />
      {joker ? (
        <text x="50" y="34" font-size="27" text-anchor="middle" fill="#5b34d6">
          JOKER
        </text>
      ) : (
        <>
          <text x="9" y="37" font-size="38">
            {rank}
          </text>
          <Pip suit={suit} x={80} y={23} size={20} />
        </>
      )}
      {rows ? (
        <>
          <rect x="8" y="44" width="84" height="87" rx="6" fill="#f5e9cb" />
          <Pips suit={suit} rows={rows} />
        </>
      ) : rank === "A" ? (
        <>
          <circle cx="50" cy="87" r="39" fill={GOLD} />
          <circle
            cx="50"
            cy="87"
            r="34"
            fill="none"
            stroke={CREAM}
            stroke-width="2"
            stroke-dasharray="1 5"
            stroke-linecap="round"
          />
          <Pip suit={suit} x={50} y={87} size={48} />
        </>
      ) : (
        <Portrait rank={rank} colour={colour} />
      )}
    </g>
  );
}

function Back() {
  return (
    <>
      <rect width="100" height="140" rx="10" fill={CREAM} />
      <rect x="5" y="5" width="90" height="130" rx="6" fill="#4a2fc4" />
      <path d="M72 5h17a6 6 0 0 1 6 6v118a6 6 0 0 1-6 6H28z" fill="#35209b" />
      <rect
        x="11"
        y="11"
        width="78"
        height="118"
        rx="3"
        fill="none"
        stroke={GOLD}
        stroke-opacity=".6"
      />
      <path d="M50 28 80 70 50 112 20 70z" fill={INK} stroke={GOLD} stroke-width="2" />
      <path d="M55 48 38 74h11l-4 18 17-26H51z" fill={GOLD} />
      <path
        d="M21 17l3 5-3 5-3-5zM79 113l3 5-3 5-3-5zM79 17l3 5-3 5-3-5zM21 113l3 5-3 5-3-5z"
        fill={GOLD}
      />
    </>
  );
}

/** Only a picture: whoever shows it also names it. */
export function PlayingCard({ code }: { code: string }) {
  return (
    <svg class="playing-card" viewBox="0 0 100 140" aria-hidden="true">
      {code === "?" ? <Back /> : <Face code={code} />}
    </svg>
  );
}
