// Portraits for cards and players, drawn from a hash so that any card set gets art of its own.

import type { Player } from "@v1/common_pb";

const INK = "#1b1240";
const CREAM = "#fff8e7";
const GOLD = "#ffcb3d";

export type Family = "bandit" | "robot" | "ghost" | "fish" | "beast";
export const FAMILIES: Family[] = ["bandit", "robot", "ghost", "fish", "beast"];

export function hash(text: string): number {
  let value = 2166136261;
  for (const character of text)
    value = Math.imul(value ^ (character.codePointAt(0) ?? 0), 16777619);
  value = Math.imul(value ^ (value >>> 15), 2246822507);
  return (value ^ (value >>> 13)) >>> 0;
}

// Each family has three of what goes behind the head, in the darker shade.
const BEHIND: Record<Family, string[]> = {
  bandit: [
    "M74 46l22-9-5 13 6 11-23-6z",
    "M12 102C8 50 22 14 50 8c28 6 42 42 38 94z",
    "M26 46 4 38l6 13-5 11 21-7z",
  ],
  robot: [
    "M47 30V18a7 7 0 1 1 6 0v12zM10 48h80v20H10z",
    "M28 32V12h12v20zM58 32V19h12v13zM12 52h76v14H12z",
    "M8 34l9-4 8 24h50l8-24 9 4-10 36H18z",
  ],
  ghost: [
    "M50 2c12 11 10 22 0 24-10-2-10-12 0-24z",
    "M26 56C10 54 6 44 6 34c9 8 16 6 24 8zM74 56c16-2 20-12 20-22-9 8-16 6-24 8z",
    "M30 32 27 10l13 9 10-14 10 14 13-9-3 22z",
  ],
  fish: [
    "M34 34c0-16 12-26 30-28-4 10-2 18 4 28zM22 54 2 44l5 17-5 16 20-7zM78 54l20-10-5 17 5 16-20-7z",
    "M22 66C0 60 0 30 14 24l1 15 11-10c6 10 4 18 0 24zM78 66c22-6 22-36 8-42l-1 15-11-10c-6 10-4 18 0 24z",
    "M16 60 4 46l16-2-4-20 18 6 4-20 12 14 12-14 4 20 18-6-4 20 16 2-12 14z",
  ],
  beast: [
    "M22 48 18 12l26 20zM78 48l4-36-26 20z",
    "M32 38C18 14 26 2 34 4c8 4 12 18 11 30zM68 38C82 14 74 2 66 4c-8 4-12 18-11 30z",
    "M30 46C10 44 4 28 10 14c6 12 14 16 28 18zM70 46c20-2 26-18 20-32-6 12-14 16-28 18z",
  ],
};

const HEADS: Record<Family, string> = {
  bandit: "M22 56a28 30 0 0 1 56 0v6c0 14-12 24-28 24S22 76 22 62z",
  robot: "M28 28h44a8 8 0 0 1 8 8v40a8 8 0 0 1-8 8H28a8 8 0 0 1-8-8V36a8 8 0 0 1 8-8z",
  ghost: "M21 54a29 30 0 0 1 58 0v40l-10-8-9 9-10-9-10 9-9-9-10 8z",
  fish: "M16 62c0-20 15-33 34-33s34 13 34 33c0 16-15 25-34 25s-34-9-34-25z",
  beast:
    "M50 28c20 0 29 12 30 26l7 10-8 2c-3 14-15 21-29 21s-26-7-29-21l-8-2 7-10c1-14 10-26 30-26z",
};

const MOUTHS = [
  <path key="smile" d="M41 72q9 8 18 0" fill="none" />,
  <path key="grin" d="M38 70h24c0 12-24 12-24 0z" fill={CREAM} />,
  <ellipse key="oh" cx="50" cy="74" rx="4" ry="5" fill={INK} />,
  <path key="fangs" d="M38 71h24M42 71l3 6 3-6M52 71l3 6 3-6" fill={CREAM} stroke-width="2" />,
  <path key="smirk" d="M42 75q12 2 17-5" fill="none" />,
];

const BROWS = ["", "M29 44l16 6M71 44l-16 6", "M30 46l13-4M70 46l-13-4", "M30 47h15M56 43l14 2"];

function Eyes({ style, look }: { style: number; look: number }) {
  const xs = style === 0 ? [50] : [38, 62];
  const radius = style === 0 ? 11 : 6.5 + (style % 3);
  return (
    <>
      {xs.map((x) => (
        <g key={x}>
          <circle cx={x} cy="56" r={radius} fill={CREAM} stroke-width="2" />
          <circle cx={x + look} cy="57" r={radius / 2} fill={INK} stroke="none" />
          <circle cx={x + look + 1.5} cy="55" r="1.3" fill="#fff" stroke="none" />
        </g>
      ))}
    </>
  );
}

export function Creature({ seed, family, hue }: { seed: string; family: Family; hue: number }) {
  const pick = (trait: string, count: number) => hash(`${seed}/${trait}`) % count;
  const own = hue + pick("hue", 30) - 15;
  const skin = `hsl(${own} ${family === "robot" ? 45 : 80}% ${family === "ghost" ? 86 : 68}%)`;
  const shade = `hsl(${own} 62% 42%)`;
  const eyes = family === "bandit" ? 1 : pick("eyes", 6);
  return (
    <svg class="creature" viewBox="0 0 100 100" aria-hidden="true">
      <g stroke={INK} stroke-width="3" stroke-linejoin="round" stroke-linecap="round">
        <path d={BEHIND[family][pick("behind", 3)]} fill={pick("gilt", 4) ? shade : GOLD} />
        {family !== "ghost" && <path d="M20 104c0-30 60-30 60 0z" fill={shade} />}
        <path d={HEADS[family]} fill={skin} />
        {family === "bandit" && (
          <>
            <path d="M22 48h56v14l-22 3-6-4-6 4-22-3z" fill={INK} />
            <path d="M22 42c0-28 56-28 56 0z" fill={pick("hat", 2) ? shade : GOLD} />
          </>
        )}
        {family === "robot" && <path d="M27 35h.1M73 35h.1M27 77h.1M73 77h.1M42 36h16" />}
        <Eyes style={eyes} look={pick("look", 5) - 2} />
        {family !== "bandit" && eyes > 0 && <path d={BROWS[pick("brows", BROWS.length)]} />}
        {MOUTHS[pick("mouth", MOUTHS.length)]}
      </g>
    </svg>
  );
}

export function Avatar({ player }: { player?: Player }) {
  const seed = player?.id || player?.name || "";
  const hue = hash(seed) % 360;
  const people = FAMILIES.filter((family) => family !== "robot");
  const family = player?.bot
    ? "robot"
    : (people[hash(`${seed}/family`) % people.length] ?? "beast");
  return (
    <span class="avatar" style={{ "--hue": hue }}>
      <Creature seed={seed} family={family} hue={hue} />
    </span>
  );
}
