// Everything that followed from one request, as a tree of causes.

import { THIS_SERVICE, call } from "./api.js";
import { duration, el, link, searchForm, secondsBetween, status, time } from "./dom.js";

const elapsed = (from, to) => duration(Math.max(0, secondsBetween(from, to)));

function deliveryLine(event, delivery) {
  const delay = delivery.atUtc && `, after ${elapsed(event.occurredAtUtc, delivery.atUtc)}`;
  return el("p", {}, status(delivery.status), ` · ${delivery.consumer}`, delay);
}

function eventSummary(event, flowStart) {
  const offset = elapsed(flowStart, event.occurredAtUtc);
  return el(
    "div",
    {},
    link("message", { service: event.sourceService, id: event.eventId }, event.eventType),
    el("span", { class: "quiet" }, ` from ${event.sourceService} at +${offset} · `),
    status(event.status),
    event.processedOnUtc && ` after ${elapsed(event.occurredAtUtc, event.processedOnUtc)}`,
    event.deliveries.map((delivery) => deliveryLine(event, delivery)),
  );
}

// The list item of an event, with the events that it caused below it.
function branch(events, event) {
  const effects = events.filter((other) => other.causationId === event.eventId);
  const branches = effects.map((effect) => branch(events, effect));
  const summary = eventSummary(event, events[0].occurredAtUtc);
  return el("li", {}, summary, branches.length > 0 && el("ul", {}, branches));
}

// An event whose cause is at a peer that is down still shows, as a root.
function tree(events) {
  const isKnown = (id) => events.some((event) => event.eventId === id);
  const roots = events.filter((event) => !isKnown(event.causationId));
  const branches = roots.map((root) => branch(events, root));
  return branches.length > 0 && el("ul", { class: "tree" }, branches);
}

export const flow = {
  title: "Flow",

  controls(values) {
    return searchForm("flow", values, [{ name: "id", label: "Correlation id" }], "Show");
  },

  async load({ id }) {
    if (!id) {
      const hint =
        "Every answer has an X-Correlation-Id header, and every message links to its flow.";
      return el("p", { class: "quiet" }, hint);
    }

    const path = `flows/${encodeURIComponent(id)}`;
    const { events, unreachable, truncated } = await call(THIS_SERVICE, path);
    const missingPeer = (peer) =>
      el("p", { class: "bad" }, `${peer} does not answer, so its events are missing.`);
    const start =
      events.length > 0
        ? ["Began ", time(events[0].occurredAtUtc)]
        : "No event has this correlation id.";

    return el(
      "section",
      {},
      unreachable.map(missingPeer),
      truncated && el("p", { class: "wait" }, "Only each service's newest 500 events are shown."),
      el("p", { class: "quiet" }, start),
      tree(events),
    );
  },
};
