// Line icons on a 24-unit grid. They are decoration: whatever they mean is also said in words.

const PATHS = {
  play: "M9 3h10a1 1 0 0 1 1 1v14a1 1 0 0 1-1 1H9a1 1 0 0 1-1-1V4a1 1 0 0 1 1-1zM5 7l-2 1 3 14 9-1",
  decks: "m12 3 9 5-9 5-9-5zM3 12.5l9 5 9-5M3 16.5l9 5 9-5",
  friends:
    "M9 11a4 4 0 1 0 0-8 4 4 0 0 0 0 8zM2 21c0-8 14-8 14 0M16 3c5 1 5 7 0 8M19 15c2 1 3 3 3 6",
  history: "M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18zM12 7v5l3 3",
  trophy: "M7 3h10v7a5 5 0 0 1-10 0zM7 5H3c0 4 1 6 4 6M17 5h4c0 4-1 6-4 6M12 15v6M8 21h8",
  bolt: "M14 2 5 14h6l-1 8 9-12h-6z",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  check: "m4 13 5 5L20 6",
  cross: "M6 6l12 12M18 6 6 18",
  equal: "M6 9h12M6 15h12",
  question: "M8 8c0-5 8-5 8 0 0 3-4 3-4 7M12 20v.01",
  shield: "M12 2l8 3v6c0 6-4 9-8 11-4-2-8-5-8-11V5zM8.5 12l2.5 2.5 4.5-5",
  back: "m15 5-7 7 7 7",
  next: "m9 5 7 7-7 7",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  sword: "M20 4l-1 5-9 9-4-4 9-9zM4 12l8 8M8 16l-4 4",
  heart: "M12 21C-4 10 6-1 12 7c6-8 16 3 0 14z",
  leaf: "M20 4C7 3 2 10 6 18c8 4 15-1 14-14zM3 21 14 10",
  drop: "M12 2c4 6 7 9 7 13a7 7 0 0 1-14 0c0-4 3-7 7-13z",
  flame: "M13 2c0 6 7 7 7 13a8 7 0 0 1-16 0c0-3 2-5 3-7 1 2 1 3 3 3 0-4 0-6 3-9z",
  sound: "M3 9h4l5-4v14l-5-4H3zM16 9c2 2 2 4 0 6M19 6c4 4 4 8 0 12",
  muted: "M3 9h4l5-4v14l-5-4H3zM16 9l6 6M22 9l-6 6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Coin() {
  return (
    <svg class="coin" viewBox="0 0 24 24" aria-hidden="true">
      <circle cx="12" cy="12" r="11" fill="#ffcb3d" stroke="#b9770e" stroke-width="2" />
      <path d="M13.5 5 8 13h3.5l-1 6 5.5-8h-3.5z" fill="#8a5400" />
    </svg>
  );
}
