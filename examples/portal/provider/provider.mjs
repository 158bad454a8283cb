// A real OpenID provider, for trying sign-in on one machine. It asks for a name and no password.
//
//   node provider.mjs [--port PORT] [--client ID]...
//
// Its first line of output is its issuer. A user's subject is the name that was typed, in lower
// case. Each start makes a new signing key, so restarting it on the same port rotates the key.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import Provider from "oidc-provider";

const HOUR_S = 3600;
const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Example provider</title>
<body style="font: 1.1rem system-ui; max-width: 22rem; margin: 4rem auto; padding: 0 1rem">
<main>
<h1>Example provider</h1>
<form method="post">
<p><label>Name <input name="name" required autofocus></label></p>
<p><button>Sign in</button> <button name="cancel" value="yes" formnovalidate>Cancel</button></p>
</form>
</main>`;

const { values: options } = parseArgs({
  options: {
    port: { type: "string", default: "0" },
    client: { type: "string", multiple: true, default: ["cardclash"] },
  },
});

const server = createServer().listen(Number(options.port), "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const names = new Map();
const isLocal = (url) => URL.canParse(url) && /^(127\.0\.0\.1|localhost)$/.test(new URL(url).hostname);
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

const provider = new Provider(issuer, {
  clients: options.client.map((client_id) => ({
    client_id,
    token_endpoint_auth_method: "none",
    redirect_uris: ["http://127.0.0.1/"],
  })),
  clientBasedCORS: (_, origin) => isLocal(origin),
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  claims: { openid: ["sub"], profile: ["name"] },
  // Puts the name in the ID token, as most providers do.
  conformIdTokenClaims: false,
  features: { devInteractions: { enabled: false }, rpInitiatedLogout: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: names.get(sub) }) }),
  ttl: { AccessToken: HOUR_S, Grant: HOUR_S, IdToken: HOUR_S, Interaction: HOUR_S, Session: HOUR_S },
  // Asks for no consent: its clients are the portal's own.
  async loadExistingGrant({ oidc }) {
    const grant = new provider.Grant({
      accountId: oidc.session.accountId,
      clientId: oidc.client.clientId,
    });
    grant.addOIDCScope("openid profile");
    await grant.save();
    return grant;
  },
});
// Local stacks take any free port. A provider on a network must list each address exactly.
provider.Client.prototype.redirectUriAllowed = isLocal;

async function signIn(request, response) {
  if (request.method !== "POST") return response.setHeader("content-type", "text/html").end(PAGE);
  const form = new URLSearchParams(await text(request));
  const name = form.get("name")?.trim();
  if (!name || form.has("cancel"))
    return provider.interactionFinished(request, response, { error: "access_denied" });
  const accountId = name.toLowerCase();
  names.set(accountId, name);
  return provider.interactionFinished(request, response, { login: { accountId } });
}

const answer = provider.callback();
server.on("request", (request, response) => {
  if (!request.url.startsWith("/interaction/")) return answer(request, response);
  signIn(request, response).catch(() => response.writeHead(400).end("This sign-in has expired."));
});
console.log(issuer);
