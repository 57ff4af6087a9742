// Shows the view that the URL names, keeps it fresh, and asks for a token when one is needed.

import { services } from "./api.js";
import { flow } from "./flow.js";
import { message } from "./message.js";
import { audit, dead, messages } from "./messages.js";
import { overview } from "./overview.js";
import { rewinds } from "./rewinds.js";
import { tasks } from "./tasks.js";

const REFRESH_MS = 2000;
const VIEWS = new Map(Object.entries({ overview, messages, message, dead, flow, tasks, rewinds, audit }));
const byId = (id) => document.getElementById(id);
let latest = 0;
let timer;
let shownHash = null;

// Replaces the view only if it differs, and keeps the keyboard's place in it.
function show(nodes) {
  const [view, fresh] = [byId("view"), document.createElement("div")];
  fresh.append(...[nodes].flat());
  if (fresh.innerHTML === view.innerHTML) return;
  const identity = (node) => node.getAttribute("href") ?? node.dataset.key;
  const twins = (of) => [...view.querySelectorAll("a, button")].filter((node) => identity(node) === identity(of));
  const focused = document.activeElement;
  const place = view.contains(focused) ? twins(focused).indexOf(focused) : -1;
  view.replaceChildren(...fresh.childNodes);
  if (place >= 0) twins(focused)[place]?.focus({ preventScroll: true });
}

function enter(name, view, values, all) {
  document.title = `${view.title} · StaffRelay`;
  byId("title").textContent = view.title;
  byId("controls").replaceChildren(view.controls?.(values, all) ?? "");
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  show([]);
  if (shownHash !== null) byId("title").focus();
  shownHash = location.hash;
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const [name, query] = (location.hash.slice(1) || "overview").split("?");
  const [view, values] = [VIEWS.get(name) ?? overview, Object.fromEntries(new URLSearchParams(query))];
  try {
    const all = await services();
    if (turn !== latest) return;
    if (shownHash !== location.hash) enter(name, view, values, all);
    const nodes = await view.load(values, all);
    if (turn !== latest) return;
    show(nodes);
    byId("notice").textContent = "Live; times are UTC";
    byId("sign-in").hidden = true;
  } catch (error) {
    if (turn !== latest) return;
    if (error.status === 401 || error.status === 403) return askForToken(error.message);
    byId("notice").textContent = `Out of date: ${error.message}`;
  }
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MS);
}

function askForToken(reason) {
  show([]);
  byId("notice").textContent = "";
  byId("sign-in-reason").textContent = sessionStorage.getItem("token") ? `That token was refused: ${reason}` : "These services need a token.";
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
  useToken(event.target.elements.token.value.trim().replace(/^Bearer /i, ""));
  event.target.reset();
};
byId("sign-out").onclick = () => useToken("");
for (const event of ["hashchange", "visibilitychange", "repaired"]) addEventListener(event, refresh);
useToken(sessionStorage.getItem("token") ?? "");
