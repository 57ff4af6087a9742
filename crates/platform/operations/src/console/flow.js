// Everything that followed from one request, as a tree of causes.

import { call } from "./api.js";
import { duration, el, link, searchForm, status, time } from "./dom.js";

const between = (from, to) => duration(Math.max(0, Date.parse(to) - Date.parse(from)) / 1000);

function branches(events, causeId) {
  const isKnown = (id) => events.some((event) => event.eventId === id);
  // An event whose cause is at a peer that is down still shows, as a root.
  const caused = events.filter((event) => causeId ? event.causationId === causeId : !isKnown(event.causationId));
  return caused.length > 0 && el("ul", { class: !causeId && "tree" }, caused.map((event) => el("li", {},
    el("div", {},
      link("message", { service: event.sourceService, id: event.eventId }, event.eventType),
      el("span", { class: "quiet" }, ` from ${event.sourceService} at +${between(events[0].occurredAtUtc, event.occurredAtUtc)} · `),
      status(event.status),
      event.processedOnUtc && ` after ${between(event.occurredAtUtc, event.processedOnUtc)}`,
      event.deliveries.map((delivery) => el("p", {}, status(delivery.status), ` · ${delivery.consumer}`,
        delivery.atUtc && `, after ${between(event.occurredAtUtc, delivery.atUtc)}`))),
    branches(events, event.eventId))));
}

export const flow = {
  title: "Flow",
  controls: (values) => searchForm("flow", values, [["id", "Correlation id"]], "Show"),
  async load({ id }) {
    if (!id) return el("p", { class: "quiet" }, "Every answer has an X-Correlation-Id header, and every message links to its flow.");
    const { events, unreachable, truncated } = await call({}, `flows/${encodeURIComponent(id)}`);
    return el("section", {},
      unreachable.map((peer) => el("p", { class: "bad" }, `${peer} does not answer, so its events are missing.`)),
      truncated && el("p", { class: "wait" }, "Only each service's newest 500 events are shown."),
      el("p", { class: "quiet" }, events.length > 0 ? ["Began ", time(events[0].occurredAtUtc)] : "No event has this correlation id."),
      branches(events, null));
  },
};
