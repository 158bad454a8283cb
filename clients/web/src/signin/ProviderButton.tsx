import type { OpenIdProvider } from "@v1/account_pb";
import { path } from "../state/route";
import { useAction } from "../ui/hooks";
import { Button, Problem } from "../ui/parts";
import { signInAtProvider } from "./arrival";

export function ProviderButton({ provider, kind }: { provider: OpenIdProvider; kind: string }) {
  const action = useAction();
  return (
    <>
      <Problem failure={action.failure} />
      <Button
        kind={kind}
        disabled={action.busy}
        onClick={() => action.run(() => signInAtProvider(path.value))}
      >
        Sign in with {provider.name}
      </Button>
    </>
  );
}
