// OpenID Connect's authorization code flow, with PKCE. The gateway verifies the token that it gives.

import { base64Encode } from "@bufbuild/protobuf/wire";
import { sha256 } from "@noble/hashes/sha2.js";
import { randomBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { anonymous } from "../api/clients";
import { Trouble } from "../api/errors";
import { rootUrl } from "../embed/site";
import { claimsOf } from "./claims";

export const RETURN_PATH = "/signed-in";

const REDIRECT_URI = rootUrl + RETURN_PATH;
// In sessionStorage, so that only the tab which set out can come back.
const KEY = "cardclash.sign-in";
const EXCHANGE_TIMEOUT_MS = 15_000;

export interface Attempt {
  name: string;
  issuer: string;
  clientId: string;
  tokenEndpoint: string;
  state: string;
  nonce: string;
  verifier: string;
  /** The screen to go on to. */
  next: string;
}

const secret = () => base64Encode(randomBytes(32), "url");

/** With `askWho`, the provider does not just wave its last user through. */
export async function leaveForProvider(next: string, askWho: boolean): Promise<void> {
  const provider = (await anonymous.getServerConfig({})).signIn?.provider;
  if (!provider) throw new Trouble("This way to sign in is no longer offered. Reload the page.");
  const { name, issuer, clientId, tokenEndpoint, authorizationEndpoint } = provider;
  if (!authorizationEndpoint) throw unreachable(name);
  const [state, nonce, verifier] = [secret(), secret(), secret()];
  keep({ name, issuer, clientId, tokenEndpoint, state, nonce, verifier, next });
  const url = new URL(authorizationEndpoint);
  const query = {
    response_type: "code",
    scope: "openid profile",
    client_id: clientId,
    redirect_uri: REDIRECT_URI,
    state,
    nonce,
    code_challenge: base64Encode(sha256(utf8ToBytes(verifier)), "url"),
    code_challenge_method: "S256",
    ...(askWho && { prompt: "login" }),
  };
  for (const [key, value] of Object.entries(query)) url.searchParams.set(key, value);
  location.assign(url);
}

function keep(attempt: Attempt): void {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(attempt));
  } catch {
    throw new Trouble("To sign in, let this site store data in your browser.");
  }
}

/** An attempt can be finished once. */
export function takeAttempt(): Attempt | undefined {
  try {
    const kept = sessionStorage.getItem(KEY);
    sessionStorage.removeItem(KEY);
    return JSON.parse(kept ?? "");
  } catch {
    return undefined;
  }
}

export async function idTokenFrom(answer: URLSearchParams, attempt?: Attempt): Promise<string> {
  if (!attempt || answer.get("state") !== attempt.state)
    throw new Trouble("This sign-in didn’t start in this tab, or is already over.");
  if ((answer.get("iss") ?? attempt.issuer) !== attempt.issuer)
    throw new Trouble(`This answer didn’t come from ${attempt.name}.`);
  const code = answer.get("code");
  if (!code) throw refused(attempt.name, answer.get("error"));
  const { id_token: idToken, error } = await exchange(code, attempt);
  if (typeof idToken !== "string") throw refused(attempt.name, error);
  if (nonceOf(idToken) !== attempt.nonce)
    throw new Trouble(`${attempt.name} answered another sign-in than this one.`);
  return idToken;
}

async function exchange(code: string, attempt: Attempt): Promise<Record<string, unknown>> {
  try {
    const response = await fetch(attempt.tokenEndpoint, {
      method: "POST",
      credentials: "omit",
      signal: AbortSignal.timeout(EXCHANGE_TIMEOUT_MS),
      body: new URLSearchParams({
        grant_type: "authorization_code",
        client_id: attempt.clientId,
        redirect_uri: REDIRECT_URI,
        code,
        code_verifier: attempt.verifier,
      }),
    });
    return { ...(await response.json()) };
  } catch {
    throw unreachable(attempt.name);
  }
}

function nonceOf(idToken: string): unknown {
  try {
    return claimsOf(idToken).nonce;
  } catch {
    return undefined;
  }
}

const unreachable = (name: string) =>
  new Trouble(`We can’t reach ${name} just now. Try again in a moment.`);

function refused(name: string, error: unknown): Trouble {
  if (error === "access_denied") return new Trouble(`The sign-in was cancelled at ${name}.`);
  return new Trouble(`${name} didn’t sign you in (${String(error ?? "no token").slice(0, 40)}).`);
}
