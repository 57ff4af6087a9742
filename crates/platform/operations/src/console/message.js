// One message: its payload, its error, what blocks it and who has handled it.

import { call, sections } from "./api.js";
import { el, link, status, table, time } from "./dom.js";
import { repairOne } from "./repair.js";

function details(service, services, side, row) {
  const facts = [
    ["Event", row.eventType || "not an event"],
    ["Status", status(row.status)],
    ["Event id", row.eventId],
    ["Aggregate", row.aggregateId && link("messages", { service: service.name, side, aggregateId: row.aggregateId }, row.aggregateId)],
    ["Flow", row.correlationId && link("flow", { id: row.correlationId }, row.correlationId)],
    ["Tenant", row.tenantId],
    ["Producer", side === "inbox" && row.sourceService && link("message", { service: row.sourceService, id: row.eventId }, row.sourceService)],
    ["Occurred", time(row.occurredAtUtc)],
    ["Confirmed", time(row.processedOnUtc)],
    ["Outcome reached", time(row.changedAtUtc)],
    ["Failed attempts", row.retryCount ?? row.failedAttempts],
    ["Next attempt", time(row.nextAttemptAt)],
    ["Error", row.errorMessage && el("span", { class: "bad" }, row.errorMessage)],
    ["Bypassed", row.bypassed && "An outside queue refused it, and lacks it until it is replayed"],
    ["Blocked by", row.blockedBy && link("message", { service: service.name, id: row.blockedBy }, row.blockedBy)],
  ];
  const consumer = ({ consumer, status }) => status !== "Awaiting" && services.some((known) => known.name === consumer)
    ? link("message", { service: consumer, side: "inbox", id: row.eventId }, consumer) : consumer;
  const deliveries = row.deliveries?.map((delivery) => [consumer(delivery), status(delivery.status), time(delivery.atUtc), delivery.resends, delivery.error]);
  return [
    el("dl", {}, facts.filter(([, value]) => value).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)])),
    deliveries?.length > 0 && table(["Consumer", "Outcome", "When", "Resends", "Error"], deliveries),
    el("p", {}, repairOne(service, side, row)),
    row.payload !== undefined && el("pre", {}, JSON.stringify(row.payload, null, 2)),
  ];
}

export const message = {
  title: "Message",
  async load(values, services) {
    const [side, service] = [values.side === "inbox" ? "inbox" : "outbox", services.find(({ name }) => name === values.service)];
    if (!service) return el("p", { class: "bad" }, `The service ${values.service} cannot be reached from here.`);
    return sections([service], async () => details(service, services, side, await call(service, `${side}/messages/${encodeURIComponent(values.id)}`)));
  },
};
