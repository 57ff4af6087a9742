// Shows the view that the URL names, keeps it fresh, and asks for a token when one is needed.
//
// The URL's fragment is "#view?values". A view has a `title` and `load(values, services)`, which is
// called at each refresh. It may also have `controls(values, services)`, which is called once.

import { listServices } from "./api.js";
import { flow } from "./flow.js";
import { message } from "./message.js";
import { audit, dead, messages } from "./messages.js";
import { overview } from "./overview.js";
import { rewinds } from "./rewinds.js";
import { tasks } from "./tasks.js";

const REFRESH_MS = 2000;
const VIEWS = new Map(
  Object.entries({ overview, messages, message, dead, flow, tasks, rewinds, audit }),
);

const byId = (id) => document.getElementById(id);

// Refreshes are numbered, so that a slow one cannot overwrite a newer one.
let refreshCount = 0;
let refreshTimer;
let shownHash = null;

// The links or buttons in the view that do the same as this one.
function controlsLike(control) {
  const identity = (node) => node.getAttribute("href") ?? node.dataset.key;
  const controls = [...byId("view").querySelectorAll("a, button")];
  return controls.filter((node) => identity(node) === identity(control));
}

// Replaces the view only if it differs, and keeps the keyboard's focus in it.
function show(nodes) {
  const view = byId("view");
  const fresh = document.createElement("div");
  fresh.append(...[nodes].flat());
  if (fresh.innerHTML === view.innerHTML) return;

  const focused = document.activeElement;
  const index = view.contains(focused) ? controlsLike(focused).indexOf(focused) : -1;
  view.replaceChildren(...fresh.childNodes);
  if (index >= 0) controlsLike(focused)[index]?.focus({ preventScroll: true });
}

function enterView(name, view, values, services) {
  document.title = `${view.title} · StaffRelay`;
  byId("title").textContent = view.title;
  byId("controls").replaceChildren(view.controls?.(values, services) ?? "");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  show([]);

  if (shownHash !== null) byId("title").focus();
  shownHash = location.hash;
}

async function refresh() {
  clearTimeout(refreshTimer);
  refreshCount += 1;
  const thisRefresh = refreshCount;
  const isOvertaken = () => thisRefresh !== refreshCount;

  const [name, query] = (location.hash.slice(1) || "overview").split("?");
  const view = VIEWS.get(name) ?? overview;
  const values = Object.fromEntries(new URLSearchParams(query));

  try {
    const services = await listServices();
    if (isOvertaken()) return;
    if (shownHash !== location.hash) enterView(name, view, values, services);

    const nodes = await view.load(values, services);
    if (isOvertaken()) return;
    show(nodes);
    byId("notice").textContent = "Live; times are UTC";
    byId("sign-in").hidden = true;
  } catch (error) {
    if (isOvertaken()) return;
    if (error.status === 401 || error.status === 403) {
      askForToken(error.message);
      return;
    }
    byId("notice").textContent = `Out of date: ${error.message}`;
  }

  // A hidden page stops refreshing. "visibilitychange" starts it again.
  refreshTimer = setTimeout(() => {
    if (!document.hidden) refresh();
  }, REFRESH_MS);
}

function askForToken(reason) {
  show([]);
  byId("notice").textContent = "";
  byId("sign-in-reason").textContent = sessionStorage.getItem("token")
    ? `That token was refused: ${reason}`
    : "These services need a token.";
  byId("sign-in").hidden = false;
  byId("sign-in").elements.token.focus();
}

function useToken(token) {
  sessionStorage.setItem("token", token);
  byId("sign-out").hidden = !token;
  refresh();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  const form = event.target;
  useToken(form.elements.token.value.trim().replace(/^Bearer /i, ""));
  form.reset();
};
byId("sign-out").onclick = () => useToken("");
for (const event of ["hashchange", "visibilitychange", "repaired"]) {
  addEventListener(event, refresh);
}

useToken(sessionStorage.getItem("token") ?? "");
