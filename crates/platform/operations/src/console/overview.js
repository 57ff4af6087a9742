// How each service stands, now and over the last quarter of an hour.

import { call, sections } from "./api.js";
import { duration, el, link, number } from "./dom.js";
import { acknowledgeDisagreement } from "./repair.js";
import { openRewinds } from "./rewinds.js";
import { failingTasks } from "./tasks.js";

const SHOWN_DISAGREEMENTS = 5;
const RELAY = {
  Running: ["good", "Connected to the broker, and sending."],
  BrokerUnavailable: ["bad", "The broker cannot be reached. Events wait safely in the database."],
  BrokerBlocked: ["bad", "The broker is short of memory or disk. Events wait safely in the database."],
  Disabled: ["wait", "The relay is switched off in this replica."],
};
const CONSUMER = {
  BrokerUnavailable: ["bad", "Not receiving: the broker cannot be reached."],
  BrokerBlocked: ["bad", "Not receiving: the broker is short of memory or disk."],
  Disabled: ["wait", "The consumer is switched off in this replica."],
};

// The failing tasks are shown above, with their errors.
function state(words, { state, lastError }) {
  const [tone, sentence] = words[state] ?? [];
  return sentence && !(tone === "good" && lastError) && el("p", { class: tone }, sentence);
}

function chart(title, samples, field, format) {
  const values = samples.map((sample) => sample[field]);
  const peak = Math.max(0, ...values);
  const points = values.map((value, place) => `${(100 * place) / Math.max(1, values.length - 1)},${29 - (28 * value) / (peak || 1)}`);
  const summary = `now ${format(values.at(-1) ?? 0)}, peak ${format(peak)}`;
  const drawing = { viewBox: "0 0 100 30", preserveAspectRatio: "none", role: "img", "aria-label": `${title}: ${summary}` };
  return el("figure", {}, el("figcaption", {}, el("span", {}, title), summary), el("svg", drawing, el("polyline", { points: points.join(" ") })));
}

async function disagreements(service, { consumers }) {
  const count = consumers.reduce((sum, { disagreements }) => sum + disagreements, 0);
  const { items } = count > 0 ? await call(service, "disagreements", { query: { limit: SHOWN_DISAGREEMENTS } }) : { items: [] };
  return [
    items.map((open) => el("p", { class: "bad" }, `${open.consumer} lacks a discarded ${open.eventType} of ${open.aggregateId}. `,
      open.status === "Mending" ? "The present state is being sent." : acknowledgeDisagreement(service, open))),
    count > items.length && el("p", { class: "bad" }, `There are ${number(count - items.length)} more such events.`),
  ];
}

// The tasks need no database, so they can say why the figures are missing.
async function card(service) {
  const missing = (error) => el("p", { class: "bad" }, `Not available: ${error.message}`);
  return Promise.all([failingTasks(service), figures(service).catch(missing)]);
}

async function figures(service) {
  const [outbox, inbox, { items }] = await Promise.all(["outbox", "inbox", "outbox/history"].map((path) => call(service, path)));
  const figure = (label, count, view, values, isEstimate) => el("div", { class: view === "dead" && count > 0 && "bad" },
    link(view, { service: service.name, ...values }, el("b", {}, isEstimate && "≈", number(count)), label));
  const { Pending, Processing, Failed, Processed, DeadLettered } = outbox.counts;
  const span = items.length > 1 ? (Date.parse(items.at(-1).atUtc) - Date.parse(items[0].atUtc)) / 1000 : 0;
  return [
    await openRewinds(service),
    await disagreements(service, outbox),
    state(RELAY, outbox.relay),
    state(CONSUMER, inbox.consumer),
    el("div", { class: "figures" },
      figure("waiting to be sent", Pending + Processing + Failed, "messages", { status: Failed > 0 ? "Failed" : "Pending" }),
      figure("sent", Processed, "messages", { status: "Processed" }, outbox.processedIsEstimate),
      figure("awaiting a receipt", outbox.awaitingReceipt, "messages", { awaitingReceipt: "true" }),
      el("div", {}, el("b", {}, inbox.queueDepth == null ? "–" : number(inbox.queueDepth)), "in its queue"),
      figure("handled", inbox.counts.Handled, "messages", { side: "inbox" }, inbox.handledIsEstimate),
      figure("dead letters", DeadLettered + inbox.counts.DeadLettered, "dead", {})),
    outbox.consumers.filter(({ overdue, deadLettered }) => overdue + deadLettered > 0).map(({ consumer, overdue, deadLettered }) =>
      el("p", { class: "wait" }, `${consumer}: ${number(overdue)} overdue, ${number(deadLettered)} dead-lettered`)),
    chart("Backlog", items, "backlog", number),
    chart("Oldest unsent", items, "oldestUnsentAgeSeconds", duration),
    chart("Sent per second", items, "sentPerSecond", number),
    span > 0 && el("p", { class: "quiet" }, `Over the last ${duration(span)}`),
  ];
}

export const overview = {
  title: "Overview",
  load: async (_, services) => el("div", { class: "cards" }, await sections(services, card)),
};
