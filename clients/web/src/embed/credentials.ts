// What a portal hands over to sign its user in.

import { fromJson, type JsonValue } from "@bufbuild/protobuf";
import { type Session, SessionSchema } from "@v1/account_pb";
import { anonymous, newRequestId } from "../api/clients";
import { claimsOf } from "../signin/claims";
import type { Fields } from "./messages";

export interface Credential {
  /** Whom it claims to be for, unchecked. It only tells a renewal from a change of user. */
  user: string;
  redeem(): Promise<Session | undefined>;
}

export function credentialIn({ session, idToken }: Fields): Credential | undefined {
  try {
    if (!session && typeof idToken === "string") return ofIdToken(idToken);
    return ofSession(fromJson(SessionSchema, session as JsonValue, { ignoreUnknownFields: true }));
  } catch {
    return undefined;
  }
}

function ofSession({ refreshToken, profile }: Session): Credential | undefined {
  if (!refreshToken) return undefined;
  return {
    user: profile?.player?.id ?? refreshToken,
    redeem: async () => (await anonymous.refresh({ refreshToken })).session,
  };
}

function ofIdToken(idToken: string): Credential {
  const { iss, sub } = claimsOf(idToken);
  return {
    user: JSON.stringify([iss, sub]),
    redeem: async () =>
      (await anonymous.signInWithIdToken({ requestId: newRequestId(), idToken })).session,
  };
}
