import type { PauseScope } from "@v1/admin_pb";
import { useLoad } from "../../ui/hooks";
import { Loaded, Title } from "../../ui/parts";
import { GAME_NAMES, number } from "../../ui/words";
import { Act } from "../actions/Act";
import { admin, changes } from "../api";
import { ScopeFields, scopeOf } from "../parts/scope";

const covered = ({ game, fee }: PauseScope) =>
  `${game ? GAME_NAMES[game] : "Every game"}, at ${fee === undefined ? "any fee" : `a fee of ${number(fee)}`}`;

export function Pauses() {
  const loading = useLoad(() => admin.getPauses({}), changes.value);
  return (
    <div class="stack column">
      <div class="heading">
        <Title>Pauses</Title>
        <Act
          needs="setPaused"
          label="Pause play"
          danger
          run={async ({ reason, field }) => {
            await admin.setPaused({ scope: scopeOf(field), paused: true, reason });
            return "Those matches are paused.";
          }}
        >
          <p>No new match of this game and fee will start. Those in play go on.</p>
          <ScopeFields />
        </Act>
      </div>
      <Loaded from={loading}>
        {({ pauses }) =>
          pauses.length ? (
            <ol class="rows">
              {pauses.map((scope) => (
                <li key={covered(scope)}>
                  <strong class="grow">{covered(scope)}</strong>
                  <Resume scope={scope} />
                </li>
              ))}
            </ol>
          ) : (
            <p class="empty">Nothing is paused.</p>
          )
        }
      </Loaded>
    </div>
  );
}

function Resume({ scope }: { scope: PauseScope }) {
  return (
    <Act
      needs="setPaused"
      label="Resume"
      subject={covered(scope)}
      run={async ({ reason }) => {
        await admin.setPaused({ scope, paused: false, reason });
        return "That pause is lifted.";
      }}
    >
      <p>This also lifts any narrower pause that it covers.</p>
    </Act>
  );
}
