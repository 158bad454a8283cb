const $ = (selector) => document.querySelector(selector);
const frame = $("#game");
const gameOrigin = new URL(frame.dataset.url).origin;
const buttons = document.querySelectorAll("[data-item]");

const send = (message) => frame.contentWindow.postMessage(message, gameOrigin);
const say = (text) => ($("#notice").textContent = text);

/** Tries again while there is no answer, so whatever it asks for must be safe to repeat. */
async function post(path, fields) {
  const headers = { "X-CSRFToken": $("meta[name=csrf-token]").content };
  for (let tries = 0; tries < 3; tries++) {
    try {
      return await fetch(path, { method: "POST", headers, body: new URLSearchParams(fields) });
    } catch {
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
  return Response.error();
}

async function handOverSession() {
  const answer = await post("/game-session");
  if (!answer.ok) {
    say("The game could not be opened. Try again in a moment.");
    return send({ type: "cardclash:sign-out" });
  }
  const { session } = await answer.json();
  send({ type: "cardclash:session", session, shop: true });
}

// These come from the user's browser. They are shown, and nothing is paid or stored on their word.
addEventListener("message", ({ origin, source, data }) => {
  if (origin !== gameOrigin || source !== frame.contentWindow) return;
  switch (data.type) {
    case "cardclash:ready":
    case "cardclash:session-needed":
      return handOverSession();
    case "cardclash:signed-in":
      for (const button of buttons) button.disabled = false;
      return say("");
    case "cardclash:balance":
      $("#balance").textContent = `${data.balance.toLocaleString("en")} coins`;
      return;
    case "cardclash:match-ended":
      return say(`Your last match: ${data.outcome.toLowerCase()}.`);
    case "cardclash:shop":
      say("Choose how many coins to buy.");
      return $("#shop").focus();
    case "cardclash:error":
      return say(data.message);
  }
});
frame.src = frame.dataset.url;

for (const button of buttons) {
  button.addEventListener("click", async ({ detail }) => {
    if (detail > 1) return; // the second half of a double click
    const answer = await post("/orders", { item: button.dataset.item, click: crypto.randomUUID() });
    say(answer.ok ? "" : "That may not have gone through. Look at your orders first.");
    showActivity();
  });
}

async function showActivity() {
  const answer = await fetch("/activity").catch(() => Response.error());
  // The user has signed out in another tab, or the log-in has expired.
  if (answer.status === 401) {
    send({ type: "cardclash:sign-out" });
    return location.reload();
  }
  // The portal's own template has escaped it.
  if (answer.ok) $("#activity").innerHTML = await answer.text();
}
showActivity();
setInterval(() => document.hidden || showActivity(), 2000);
