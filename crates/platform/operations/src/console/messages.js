// The lists: messages by filter, dead letters, and the audit trail.

import { call, sections } from "./api.js";
import { el, link, searchForm, status, table, time } from "./dom.js";
import { repairAll, repairOne } from "./repair.js";

const PAGE = 25;
const STATUSES = ["", "Pending", "Processing", "Failed", "Processed", "DeadLettered", "Discarded", "Handled"];
const FILTERS = [["eventType", "Event type"], ["correlationId", "Correlation id"], ["aggregateId", "Aggregate id"], ["tenantId", "Tenant"],
  ["from", "From (2026-03-02, or 2026-03-02T09:00:00Z)"], ["to", "To"],
  ["awaitingReceipt", "Awaiting a receipt", ["", "true", "false"]], ["bypassed", "Bypassed", ["", "true", "false"]]];

const chosen = (services, name) => services.filter((service) => !name || service.name === name);

function rowsTable(service, side, rows) {
  const outcome = (row) => [
    row.errorMessage && el("div", { class: "bad" }, row.errorMessage),
    row.bypassed && el("div", { class: "wait" }, "An outside queue refused it"),
    row.blockedBy && el("div", {}, "Waits for ", link("message", { service: service.name, id: row.blockedBy }, "an earlier event")),
    row.deliveries?.map((delivery) => el("div", {}, `${delivery.consumer}: `, status(delivery.status))),
  ];
  return table(["When", "Event", "Status", "Tenant", "Flow", "Outcome", ""], rows.map((row) => [
    time(row.occurredAtUtc ?? row.changedAtUtc),
    link("message", { service: service.name, side, id: row.eventId }, row.eventType || "not an event"),
    status(row.status),
    row.tenantId,
    row.correlationId && link("flow", { id: row.correlationId }, row.correlationId),
    outcome(row),
    row.status !== "Processed" && repairOne(service, side, row),
  ]));
}

async function list(service, side, filters) {
  const { items, nextCursor } = await call(service, `${side}/messages`, { query: { ...filters, limit: PAGE } });
  const older = nextCursor && link("messages", { ...filters, service: service.name, side, cursor: nextCursor }, "Older");
  return items.length > 0 && [rowsTable(service, side, items), older];
}

const orNone = (content) => content || el("p", { class: "quiet" }, "None.");

export const messages = {
  title: "Messages",
  controls: (values, services) => searchForm("messages", values, [
    ["service", "Service", ["", ...services.map((service) => service.name)]], ["side", "Side", ["outbox", "inbox"]], ["status", "Status", STATUSES], ...FILTERS,
  ], "Search"),
  load: ({ service, side, ...filters }, services) =>
    sections(chosen(services, service), async (service) => orNone(await list(service, side === "inbox" ? side : "outbox", filters))),
};

export const dead = {
  title: "Dead letters",
  load: ({ service }, services) => sections(chosen(services, service), async (service) => {
    const sides = [["outbox", "The broker refused these. Each holds up its own aggregate. "], ["inbox", "This service could not handle these. "]];
    const parts = await Promise.all(sides.map(async ([side, words]) => {
      const rows = await list(service, side, { status: "DeadLettered" });
      return rows && [el("p", {}, words, repairAll(service, side)), rows];
    }));
    return orNone(parts.some(Boolean) && parts);
  }),
};

export const audit = {
  title: "Audit trail",
  load: ({ service, cursor }, services) => sections(chosen(services, service), async (service) => {
    const { items, nextCursor } = await call(service, "audit", { query: { limit: PAGE, cursor } });
    const what = ({ eventId, side, filter }) => eventId ? link("message", { service: service.name, side, id: eventId }, eventId) : JSON.stringify(filter);
    const rows = items.map((record) => [time(record.atUtc), record.userId, `${record.action} in the ${record.side}`, what(record), record.matched, record.reason]);
    const older = nextCursor && link("audit", { service: service.name, cursor: nextCursor }, "Older");
    return orNone(rows.length > 0 && [table(["When", "Who", "Did", "To", "Rows", "Why"], rows), older]);
  }),
};
