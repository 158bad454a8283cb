import { base64Decode } from "@bufbuild/protobuf/wire";

/** Unverified. Throws if the token is no JWT. */
export function claimsOf(idToken: string): Record<string, unknown> {
  return JSON.parse(new TextDecoder().decode(base64Decode(idToken.split(".")[1] ?? "")));
}
