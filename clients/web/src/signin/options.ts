import { create } from "@bufbuild/protobuf";
import {
  type GetServerConfigResponse,
  type SignInOptions,
  SignInOptionsSchema,
} from "@v1/account_pb";

/** In an upgrade, the gateway that answers may be from before there was a choice. */
export function optionsIn(config: GetServerConfigResponse): SignInOptions {
  return config.signIn ?? create(SignInOptionsSchema, { guests: true, passwords: true });
}
