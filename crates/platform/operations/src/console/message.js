// One message: its payload, its error, what blocks it and who has handled it.

import { call, sections } from "./api.js";
import { el, flowLink, link, status, table, time } from "./dom.js";
import { repairOne } from "./repair.js";

// Outbox and inbox rows have different fields. A fact with no value is left out.
function factList(service, side, row) {
  const { eventId, aggregateId, sourceService, blockedBy } = row;
  const aggregateMessages = { service: service.name, side, aggregateId };
  const producerRow = { service: sourceService, id: eventId };
  const blockingRow = { service: service.name, id: blockedBy };

  const facts = {
    Event: row.eventType || "not an event",
    Status: status(row.status),
    "Event id": eventId,
    Aggregate: aggregateId && link("messages", aggregateMessages, aggregateId),
    Flow: flowLink(row),
    Tenant: row.tenantId,
    Producer: side === "inbox" && sourceService && link("message", producerRow, sourceService),
    Occurred: time(row.occurredAtUtc),
    Confirmed: time(row.processedOnUtc),
    "Outcome reached": time(row.changedAtUtc),
    "Failed attempts": row.retryCount ?? row.failedAttempts,
    "Next attempt": time(row.nextAttemptAt),
    Error: row.errorMessage && el("span", { class: "bad" }, row.errorMessage),
    Bypassed: row.bypassed && "An outside queue refused it, and lacks it until it is replayed",
    "Blocked by": blockedBy && link("message", blockingRow, blockedBy),
  };
  const entries = Object.entries(facts)
    .filter(([, value]) => value)
    .map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  return el("dl", {}, entries);
}

// A consumer's name links to its inbox row, if it has one that this page can reach.
function consumerCell(services, eventId, { consumer, status }) {
  const isReachable = services.some((service) => service.name === consumer);
  if (status === "Awaiting" || !isReachable) return consumer;
  return link("message", { service: consumer, side: "inbox", id: eventId }, consumer);
}

function deliveryTable(services, { eventId, deliveries }) {
  const rows = deliveries.map((delivery) => [
    consumerCell(services, eventId, delivery),
    status(delivery.status),
    time(delivery.atUtc),
    delivery.resends,
    delivery.error,
  ]);
  return table(["Consumer", "Outcome", "When", "Resends", "Error"], rows);
}

export const message = {
  title: "Message",

  async load(values, services) {
    const side = values.side === "inbox" ? "inbox" : "outbox";
    const service = services.find(({ name }) => name === values.service);
    if (!service) {
      const problem = `The service ${values.service} cannot be reached from here.`;
      return el("p", { class: "bad" }, problem);
    }

    return sections([service], async () => {
      const row = await call(service, `${side}/messages/${encodeURIComponent(values.id)}`);
      return [
        factList(service, side, row),
        row.deliveries?.length > 0 && deliveryTable(services, row),
        el("p", {}, repairOne(service, side, row)),
        row.payload !== undefined && el("pre", {}, JSON.stringify(row.payload, null, 2)),
      ];
    });
  },
};
