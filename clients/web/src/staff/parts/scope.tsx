// A game and a fee, either of which may be left open.

import { GAME_NAMES } from "../../ui/words";
import { Field, Select } from "./fields";

export function ScopeFields() {
  return (
    <>
      <Select label="Game" name="game" options={[["", "Any"], ...Object.entries(GAME_NAMES)]} />
      <Field
        label="Fee"
        name="fee"
        placeholder="Any"
        inputMode="numeric"
        pattern="[0-9]{1,9}"
        title="A whole number of coins, in figures alone"
      />
    </>
  );
}

export function scopeOf(field: (name: string) => string) {
  const read = (name: string) => (field(name) ? Number(field(name)) : undefined);
  return { game: read("game"), fee: read("fee") };
}
