// Calls the diagnostics routes of this service and, through it, of its peers.

import { el, given } from "./dom.js";

const READ_TIMEOUT_MS = 8000;
let known = null;

export async function call(service, path, { query = {}, body } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = given({ Authorization: token && `Bearer ${token}`, "X-Peer": service.peer, "Content-Type": body && "application/json" });
  const request = body ? { method: "POST", body: JSON.stringify(body) } : { signal: AbortSignal.timeout(READ_TIMEOUT_MS) };
  const response = await fetch(`/diagnostics/${path}?${new URLSearchParams(given(query))}`, { headers, ...request });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw Object.assign(new Error(answer.detail ?? response.statusText), { status: response.status });
  return answer;
}

// A peer goes by its address until it has answered once.
export async function services() {
  const { service, peers } = await call({}, "peers");
  known ??= [{ name: service, isNamed: true }, ...peers.map((name, place) => ({ name, peer: String(place) }))];
  const learnName = async (peer) => Object.assign(peer, { name: (await call(peer, "peers")).service, isNamed: true });
  await Promise.allSettled(known.filter((peer) => !peer.isNamed).map(learnName));
  return known.filter((service, place) => known.findIndex((other) => other.name === service.name) === place);
}

// One section for each service. A service that fails says so in its own, and spoils no other.
export function sections(services, content) {
  return Promise.all(services.map(async (service) => {
    const body = await content(service).catch((error) => el("p", { class: "bad" }, `Not available: ${error.message}`));
    return el("section", { "data-service": service.name }, el("h2", {}, service.name), body);
  }));
}
