// The times that a service's database went back, and what each lost.

import { call, sections, selectServices } from "./api.js";
import { el, link, number, status, table, time } from "./dom.js";
import { acknowledgeRewind } from "./repair.js";

const PAGE_SIZE = 50;

async function listRewinds(service) {
  const { items } = await call(service, "rewinds");
  return items;
}

const isOpen = (rewind) => !rewind.acknowledged || rewind.status !== "Healed";

function headline({ status, lostAfterUtc, lostEventCount }) {
  if (status === "Foreign") {
    return "This is not the database that the other services know. Check DATABASE_URL.";
  }
  const losses = `. Lost events: ${number(lostEventCount)}.`;
  return ["The database went back to ", time(lostAfterUtc), losses];
}

// The overview's notices of the rewinds that need attention.
export async function openRewinds(service) {
  const all = await listRewinds(service);
  return all.filter(isOpen).map((rewind) => {
    const details = link("rewinds", { service: service.name }, `Rewind: ${rewind.status}`);
    return el("p", { class: "bad" }, headline(rewind), " ", details);
  });
}

async function lostEvents(service, { id }, cursor) {
  const query = { limit: PAGE_SIZE, cursor };
  const { items, nextCursor } = await call(service, `rewinds/${id}/lost-events`, { query });
  if (items.length === 0) return null;

  const explanation =
    "Other services heard of these changes, and this one has forgotten them. " +
    "Users must make them again.";
  const rows = items.map((event) => [
    event.eventType,
    event.tenantId,
    event.aggregateId,
    time(event.occurredAtUtc),
  ]);
  return [
    el("p", {}, explanation),
    table(["Lost event", "Tenant", "Aggregate", "When"], rows),
    nextCursor && link("rewinds", { service: service.name, id, cursor: nextCursor }, "More"),
  ];
}

async function details(service, rewind, cursor) {
  const { detectedAtUtc, acknowledgedAtUtc, waitingFor, unhealedEventCount, gaps } = rewind;
  const warning = (text) => el("p", { class: "wait" }, text);
  const acknowledgement = rewind.acknowledged
    ? ["Acknowledged ", time(acknowledgedAtUtc)]
    : acknowledgeRewind(service, rewind);

  return [
    el("h3", {}, "Noticed ", time(detectedAtUtc), ": ", status(rewind.status)),
    el("p", { class: isOpen(rewind) && "bad" }, headline(rewind)),
    waitingFor.length > 0 && warning(`Waiting for ${waitingFor.join(" and ")}.`),
    unhealedEventCount > 0 &&
      warning(`Lost events still to be healed: ${number(unhealedEventCount)}.`),
    gaps.map(warning),
    el("p", {}, acknowledgement),
    await lostEvents(service, rewind, cursor),
  ];
}

export const rewinds = {
  title: "Rewinds",

  load({ service: name, id, cursor }, services) {
    return sections(selectServices(services, name), async (service) => {
      const all = await listRewinds(service);
      const shown = all.filter((rewind) => !id || rewind.id === id);
      if (shown.length === 0) {
        const text = "None. Its database has not been found to go back in time.";
        return el("p", { class: "quiet" }, text);
      }
      return Promise.all(shown.map((rewind) => details(service, rewind, cursor)));
    });
  },
};
