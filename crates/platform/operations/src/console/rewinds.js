// The times that a service's database went back, and what each lost.

import { call, sections } from "./api.js";
import { el, link, number, status, table, time } from "./dom.js";
import { acknowledge } from "./repair.js";

const PAGE = 50;

const list = (service) => call(service, "rewinds").then(({ items }) => items);
const isOpen = (rewind) => !rewind.acknowledged || rewind.status !== "Healed";

function headline({ status, lostAfterUtc, lostEventCount }) {
  return status === "Foreign"
    ? "This is not the database that the other services know. Check DATABASE_URL."
    : ["The database went back to ", time(lostAfterUtc), `. Lost events: ${number(lostEventCount)}.`];
}

export async function openRewinds(service) {
  return (await list(service)).filter(isOpen).map((rewind) =>
    el("p", { class: "bad" }, headline(rewind), " ", link("rewinds", { service: service.name }, `Rewind: ${rewind.status}`)));
}

async function lostEvents(service, { id }, cursor) {
  const { items, nextCursor } = await call(service, `rewinds/${id}/lost-events`, { query: { limit: PAGE, cursor } });
  const rows = items.map((event) => [event.eventType, event.tenantId, event.aggregateId, time(event.occurredAtUtc)]);
  return rows.length > 0 && [
    el("p", {}, "Other services heard of these changes, and this one has forgotten them. Users must make them again."),
    table(["Lost event", "Tenant", "Aggregate", "When"], rows),
    nextCursor && link("rewinds", { service: service.name, id, cursor: nextCursor }, "More"),
  ];
}

async function details(service, rewind, cursor) {
  const { detectedAtUtc, acknowledgedAtUtc, waitingFor, unhealedEventCount, gaps } = rewind;
  return [
    el("h3", {}, "Noticed ", time(detectedAtUtc), ": ", status(rewind.status)),
    el("p", { class: isOpen(rewind) && "bad" }, headline(rewind)),
    waitingFor.length > 0 && el("p", { class: "wait" }, `Waiting for ${waitingFor.join(" and ")}.`),
    unhealedEventCount > 0 && el("p", { class: "wait" }, `Lost events still to be healed: ${number(unhealedEventCount)}.`),
    gaps.map((gap) => el("p", { class: "wait" }, gap)),
    el("p", {}, rewind.acknowledged ? ["Acknowledged ", time(acknowledgedAtUtc)] : acknowledge(service, rewind)),
    await lostEvents(service, rewind, cursor),
  ];
}

export const rewinds = {
  title: "Rewinds",
  load: ({ service, id, cursor }, services) => sections(services.filter(({ name }) => !service || name === service), async (service) => {
    const chosen = (await list(service)).filter((rewind) => !id || rewind.id === id);
    return chosen.length > 0
      ? Promise.all(chosen.map((rewind) => details(service, rewind, cursor)))
      : el("p", { class: "quiet" }, "None. Its database has not been found to go back in time.");
  }),
};
