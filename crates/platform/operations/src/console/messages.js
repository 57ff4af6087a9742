// The lists: messages by filter, dead letters, and the audit trail.

import { call, sections, selectServices } from "./api.js";
import { el, flowLink, link, searchForm, status, table, time } from "./dom.js";
import { repairAll, repairOne } from "./repair.js";

const PAGE_SIZE = 25;
const SIDES = ["outbox", "inbox"];
const STATUSES = [
  "Pending",
  "Processing",
  "Failed",
  "Processed",
  "DeadLettered",
  "Discarded",
  "Handled",
];

// The empty option is shown as "any".
const FILTERS = [
  { name: "side", label: "Side", options: SIDES },
  { name: "status", label: "Status", options: ["", ...STATUSES] },
  { name: "eventType", label: "Event type" },
  { name: "correlationId", label: "Correlation id" },
  { name: "aggregateId", label: "Aggregate id" },
  { name: "tenantId", label: "Tenant" },
  { name: "from", label: "From (2026-03-02, or 2026-03-02T09:00:00Z)" },
  { name: "to", label: "To" },
  { name: "awaitingReceipt", label: "Awaiting a receipt", options: ["", "true", "false"] },
  { name: "bypassed", label: "Bypassed", options: ["", "true", "false"] },
];

const DEAD_LETTER_INTRODUCTIONS = {
  outbox: "The broker refused these. Each holds up its own aggregate. ",
  inbox: "This service could not handle these. ",
};

const none = () => el("p", { class: "quiet" }, "None.");

function outcome(service, row) {
  const blockingRow = { service: service.name, id: row.blockedBy };
  const deliveryLine = (delivery) =>
    el("div", {}, `${delivery.consumer}: `, status(delivery.status));
  return [
    row.errorMessage && el("div", { class: "bad" }, row.errorMessage),
    row.bypassed && el("div", { class: "wait" }, "An outside queue refused it"),
    row.blockedBy && el("div", {}, "Waits for ", link("message", blockingRow, "an earlier event")),
    row.deliveries?.map(deliveryLine),
  ];
}

function messageCells(service, side, row) {
  const name = row.eventType || "not an event";
  return [
    time(row.occurredAtUtc ?? row.changedAtUtc),
    link("message", { service: service.name, side, id: row.eventId }, name),
    status(row.status),
    row.tenantId,
    flowLink(row),
    outcome(service, row),
    row.status !== "Processed" && repairOne(service, side, row),
  ];
}

// A page of messages with a link to the next, or null if none match.
async function messageList(service, side, filters) {
  const query = { ...filters, limit: PAGE_SIZE };
  const { items, nextCursor } = await call(service, `${side}/messages`, { query });
  if (items.length === 0) return null;

  const rows = items.map((row) => messageCells(service, side, row));
  const nextPage = { ...filters, service: service.name, side, cursor: nextCursor };
  return [
    table(["When", "Event", "Status", "Tenant", "Flow", "Outcome", ""], rows),
    nextCursor && link("messages", nextPage, "Older"),
  ];
}

export const messages = {
  title: "Messages",

  controls(values, services) {
    const names = services.map((service) => service.name);
    const serviceField = { name: "service", label: "Service", options: ["", ...names] };
    return searchForm("messages", values, [serviceField, ...FILTERS], "Search");
  },

  load({ service: name, side, ...filters }, services) {
    return sections(selectServices(services, name), async (service) => {
      const list = await messageList(service, side === "inbox" ? "inbox" : "outbox", filters);
      return list ?? none();
    });
  },
};

async function deadLetters(service, side) {
  const list = await messageList(service, side, { status: "DeadLettered" });
  return list && [el("p", {}, DEAD_LETTER_INTRODUCTIONS[side], repairAll(service, side)), list];
}

export const dead = {
  title: "Dead letters",

  load(values, services) {
    return sections(selectServices(services, values.service), async (service) => {
      const lists = await Promise.all(SIDES.map((side) => deadLetters(service, side)));
      return lists.some(Boolean) ? lists : none();
    });
  },
};

function auditCells(service, record) {
  const { eventId, side } = record;
  const subject = eventId
    ? link("message", { service: service.name, side, id: eventId }, eventId)
    : JSON.stringify(record.filter);
  return [
    time(record.atUtc),
    record.userId,
    `${record.action} in the ${side}`,
    subject,
    record.matched,
    record.reason,
  ];
}

export const audit = {
  title: "Audit trail",

  load(values, services) {
    return sections(selectServices(services, values.service), async (service) => {
      const query = { limit: PAGE_SIZE, cursor: values.cursor };
      const { items, nextCursor } = await call(service, "audit", { query });
      if (items.length === 0) return none();

      const rows = items.map((record) => auditCells(service, record));
      return [
        table(["When", "Who", "Did", "To", "Rows", "Why"], rows),
        nextCursor && link("audit", { service: service.name, cursor: nextCursor }, "Older"),
      ];
    });
  },
};
