// Signs in, picks the page that the address names, and keeps it up to date while it can be seen.

import { alertPage } from "./alert.js";
import { h, update } from "./dom.js";
import { overviewPage } from "./overview.js";
import { streamPage } from "./stream.js";

const REFRESH_SECONDS = 2;
const PATIENCE_SECONDS = 20;
const TOAST_SECONDS = 8;
const [main, agent, link, offline, toast] = ["main", "#agent", "#link", "#offline", "#toast"].map(
  (selector) => document.querySelector(selector),
);

// A page is {path, query(), render(data), title(data)}, and may have pause() in seconds.
let page, data, timer, toastTimer;
let latest = 0; // the number of the only request whose answer is still wanted

async function call(path, options) {
  const response = await fetch(`api/${path}`, {
    headers: { Authorization: `Bearer ${encodeURIComponent(localStorage.token ?? "")}` },
    signal: AbortSignal.timeout(PATIENCE_SECONDS * 1000),
    ...options,
  });
  const content = await response.json();
  if (!response.ok) throw Object.assign(new Error(content.problem), { status: response.status });
  return content;
}

async function refresh() {
  const number = ++latest;
  clearTimeout(timer);
  const answer = await call(`${page.path}?${new URLSearchParams(page.query())}`).catch((error) => error);
  if (number !== latest) return;
  const isDown = answer instanceof Error && !(answer.status < 500);
  offline.hidden = !isDown;
  offline.textContent = `The agent is not answering.${data ? " What you see is out of date." : ""}`;
  document.body.classList.toggle("stale", isDown);
  if (isDown) showLink("alerting", "offline");
  else if (answer.status === 401) return showSignIn();
  else if (answer instanceof Error) showProblem(answer);
  else show((data = answer));
  timer = setTimeout(() => document.hidden || refresh(), 1000 * (page.pause?.() ?? REFRESH_SECONDS));
}

function show() {
  agent.textContent = data.agent;
  document.title = `${page.title(data)} · ${data.agent}`;
  if (data.connected) showLink("ok", "live");
  else showLink("alerting", "no broker");
  update(main, page.render(data));
}

function showLink(state, text) {
  link.className = `state ${state}`;
  link.textContent = text;
}

function showProblem(error) {
  const back = h("a", { href: "#/" }, "Back to the overview");
  update(main, h("section.card.empty", h("h1", "Nothing to show"), h("p", error.message), back));
}

function showSignIn() {
  const submit = (event) => {
    event.preventDefault();
    localStorage.token = event.target.elements.token.value.trim().split("#token=").pop();
    refresh();
  };
  const field = {
    name: "token",
    type: "password",
    required: "",
    autocomplete: "off",
    "aria-label": "Link or token",
  };
  const card = h(
    "section.card.empty",
    h("h1", "Sign in"),
    h("p", "Run ", h("code", "edgeagent web"), " on the gateway, and open the link that it prints."),
    h(
      "form.controls",
      { on: { submit } },
      h("input", { ...field, placeholder: "Or paste the link here" }),
      h("button.primary", "Sign in"),
    ),
    localStorage.token && h("p.bad", "This browser's token is not the agent's."),
  );
  agent.textContent = link.textContent = "";
  update(main, card);
}

// Returns whether the agent obeyed.
async function order(command, undo) {
  const answer = await call("order", { method: "POST", body: JSON.stringify(command) }).catch(
    (error) => error,
  );
  const failed = answer instanceof Error;
  const button = !failed && undo && h("button", { on: { click: () => order(undo) } }, "Undo");
  update(toast, h("span", failed ? `Not done: ${answer.message}` : answer.news), button);
  toast.hidden = false;
  toast.classList.toggle("bad", failed);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), TOAST_SECONDS * 1000);
  refresh();
  return !failed;
}

function navigate() {
  const given = new URLSearchParams(location.hash.replace(/^#\/?/, ""));
  if (given.has("token")) {
    localStorage.token = given.get("token");
    history.replaceState(null, "", "#/");
  }
  const shell = { order, refresh, redraw: () => data && show() };
  if (given.has("stream")) page = streamPage(shell, given.get("stream"));
  else if (given.has("alert")) page = alertPage(shell, given.get("alert"));
  else page = overviewPage(shell);
  data = undefined;
  update(main);
  refresh();
}

addEventListener("hashchange", navigate);
addEventListener("resize", () => data && show());
document.addEventListener("visibilitychange", () => document.hidden || refresh());
navigate();
