// Calls the diagnostics routes of this service and, through it, of its peers.
//
// A service is { name, peer }. `peer` is its index for the X-Peer header, and is absent for the
// service that serves this page.

import { el, withoutEmpty } from "./dom.js";

const READ_TIMEOUT_MS = 8000;
export const THIS_SERVICE = {};

let knownServices = null;

// With a body it posts, and otherwise it gets. An error that it throws has the answer's `status`.
export async function call(service, path, { query = {}, body } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = withoutEmpty({
    Authorization: token && `Bearer ${token}`,
    "X-Peer": service.peer,
    "Content-Type": body && "application/json",
  });
  const request = body
    ? { headers, method: "POST", body: JSON.stringify(body) }
    : { headers, signal: AbortSignal.timeout(READ_TIMEOUT_MS) };

  const parameters = new URLSearchParams(withoutEmpty(query));
  const response = await fetch(`/diagnostics/${path}?${parameters}`, request);
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) {
    const error = new Error(answer.detail ?? response.statusText);
    error.status = response.status;
    throw error;
  }
  return answer;
}

async function fetchName(peer) {
  const answer = await call(peer, "peers");
  peer.name = answer.service;
  peer.isNamed = true;
}

// A peer goes by its address until it has answered once.
export async function listServices() {
  const { service, peers } = await call(THIS_SERVICE, "peers");
  knownServices ??= [
    { name: service, isNamed: true },
    ...peers.map((address, index) => ({ name: address, peer: String(index) })),
  ];

  const unnamed = knownServices.filter((peer) => !peer.isNamed);
  await Promise.allSettled(unnamed.map(fetchName));

  // Services may share one PEER_URLS that names them all, so a service can be its own peer.
  const firstIndexOf = (name) => knownServices.findIndex((other) => other.name === name);
  return knownServices.filter(({ name }, index) => firstIndexOf(name) === index);
}

// The service with this name, or all of them if no name is given.
export function selectServices(services, name) {
  return services.filter((service) => !name || service.name === name);
}

export function unavailable(error) {
  return el("p", { class: "bad" }, `Not available: ${error.message}`);
}

// One section for each service. A service that fails says so in its own, and spoils no other.
export function sections(services, loadContent) {
  const section = async (service) => {
    const content = await loadContent(service).catch(unavailable);
    return el("section", { "data-service": service.name }, el("h2", {}, service.name), content);
  };
  return Promise.all(services.map(section));
}
