import type { Player } from "@v1/common_pb";
import type { ComponentChildren } from "preact";
import { Link, Name } from "../../ui/parts";
import { signed } from "../../ui/words";

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="stack part" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** Those with no value are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts panel">
      {Object.entries(of).map(
        ([name, value]) =>
          !!value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Amount({ of }: { of: bigint | number }) {
  return <strong class={of > 0 ? "gain" : of < 0 ? "loss" : ""}>{signed(of)}</strong>;
}

export function PlayerLink({ player }: { player: Player }) {
  const name = <Name player={player} />;
  return player.id ? <Link to={`/players/${player.id}`}>{name}</Link> : name;
}

export function MatchLink({ id }: { id: string }) {
  return <Link to={`/matches/${id}`}>Match {id.slice(-8)}</Link>;
}
