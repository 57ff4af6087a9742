// How each service stands, now and over the last quarter of an hour.

import { call, sections, unavailable } from "./api.js";
import { duration, el, link, number, secondsBetween } from "./dom.js";
import { acknowledgeDisagreement } from "./repair.js";
import { openRewinds } from "./rewinds.js";
import { failingTasks } from "./tasks.js";

const MAX_DISAGREEMENTS = 5;
const CHART_WIDTH = 100;
const CHART_HEIGHT = 30;

const RELAY_NOTICES = {
  Running: { tone: "good", text: "Connected to the broker, and sending." },
  BrokerUnavailable: {
    tone: "bad",
    text: "The broker cannot be reached. Events wait safely in the database.",
  },
  BrokerBlocked: {
    tone: "bad",
    text: "The broker is short of memory or disk. Events wait safely in the database.",
  },
  Disabled: { tone: "wait", text: "The relay is switched off in this replica." },
};
const CONSUMER_NOTICES = {
  BrokerUnavailable: { tone: "bad", text: "Not receiving: the broker cannot be reached." },
  BrokerBlocked: { tone: "bad", text: "Not receiving: the broker is short of memory or disk." },
  Disabled: { tone: "wait", text: "The consumer is switched off in this replica." },
};

function stateNotice(notices, { state, lastError }) {
  const notice = notices[state];
  if (!notice) return null;
  // The error is shown above with its failing task, and good news would contradict it.
  if (notice.tone === "good" && lastError) return null;
  return el("p", { class: notice.tone }, notice.text);
}

function chart(title, samples, field, format) {
  const values = samples.map((sample) => sample[field]);
  const peak = Math.max(0, ...values);
  const summary = `now ${format(values.at(-1) ?? 0)}, peak ${format(peak)}`;

  // The line keeps a margin of 1 at the top and at the bottom.
  const points = values.map((value, index) => {
    const x = (CHART_WIDTH * index) / Math.max(1, values.length - 1);
    const y = CHART_HEIGHT - 1 - ((CHART_HEIGHT - 2) * value) / (peak || 1);
    return `${x},${y}`;
  });
  const svgAttributes = {
    viewBox: `0 0 ${CHART_WIDTH} ${CHART_HEIGHT}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `${title}: ${summary}`,
  };

  const caption = el("figcaption", {}, el("span", {}, title), summary);
  const line = el("polyline", { points: points.join(" ") });
  return el("figure", {}, caption, el("svg", svgAttributes, line));
}

function charts(samples) {
  const seconds = samples.length > 1 ? secondsBetween(samples[0].atUtc, samples.at(-1).atUtc) : 0;
  return [
    chart("Backlog", samples, "backlog", number),
    chart("Oldest unsent", samples, "oldestUnsentAgeSeconds", duration),
    chart("Sent per second", samples, "sentPerSecond", number),
    seconds > 0 && el("p", { class: "quiet" }, `Over the last ${duration(seconds)}`),
  ];
}

function disagreementNotice(service, disagreement) {
  const { consumer, eventType, aggregateId, status } = disagreement;
  const problem = `${consumer} lacks a discarded ${eventType} of ${aggregateId}. `;
  const remedy =
    status === "Mending"
      ? "The present state is being sent."
      : acknowledgeDisagreement(service, disagreement);
  return el("p", { class: "bad" }, problem, remedy);
}

async function disagreements(service, backlogs) {
  const count = backlogs.reduce((sum, backlog) => sum + backlog.disagreements, 0);
  if (count === 0) return null;

  const { items } = await call(service, "disagreements", { query: { limit: MAX_DISAGREEMENTS } });
  const unlisted = count - items.length;
  return [
    items.map((disagreement) => disagreementNotice(service, disagreement)),
    unlisted > 0 && el("p", { class: "bad" }, `There are ${number(unlisted)} more such events.`),
  ];
}

function backlogNotice({ consumer, overdue, deadLettered }) {
  if (overdue + deadLettered === 0) return null;
  const text = `${consumer}: ${number(overdue)} overdue, ${number(deadLettered)} dead-lettered`;
  return el("p", { class: "wait" }, text);
}

// A count that links to the messages that it counts.
function figure(service, { label, count, isEstimate, isBad, view = "messages", filters }) {
  const value = el("b", {}, isEstimate && "≈", number(count));
  const target = { service: service.name, ...filters };
  return el("div", { class: isBad && "bad" }, link(view, target, value, label));
}

function figures(service, outbox, inbox) {
  const { Pending, Processing, Failed, Processed, DeadLettered } = outbox.counts;
  const dead = DeadLettered + inbox.counts.DeadLettered;
  const queueDepth = inbox.queueDepth == null ? "–" : number(inbox.queueDepth);

  return el(
    "div",
    { class: "figures" },
    figure(service, {
      label: "waiting to be sent",
      count: Pending + Processing + Failed,
      filters: { status: Failed > 0 ? "Failed" : "Pending" },
    }),
    figure(service, {
      label: "sent",
      count: Processed,
      isEstimate: outbox.processedIsEstimate,
      filters: { status: "Processed" },
    }),
    figure(service, {
      label: "awaiting a receipt",
      count: outbox.awaitingReceipt,
      filters: { awaitingReceipt: "true" },
    }),
    el("div", {}, el("b", {}, queueDepth), "in its queue"),
    figure(service, {
      label: "handled",
      count: inbox.counts.Handled,
      isEstimate: inbox.handledIsEstimate,
      filters: { side: "inbox" },
    }),
    figure(service, { label: "dead letters", count: dead, isBad: dead > 0, view: "dead" }),
  );
}

async function summary(service) {
  const [outbox, inbox, history] = await Promise.all([
    call(service, "outbox"),
    call(service, "inbox"),
    call(service, "outbox/history"),
  ]);
  return [
    await openRewinds(service),
    await disagreements(service, outbox.consumers),
    stateNotice(RELAY_NOTICES, outbox.relay),
    stateNotice(CONSUMER_NOTICES, inbox.consumer),
    figures(service, outbox, inbox),
    outbox.consumers.map(backlogNotice),
    charts(history.items),
  ];
}

// The tasks need no database, so they can say why the summary is missing.
function card(service) {
  return Promise.all([failingTasks(service), summary(service).catch(unavailable)]);
}

export const overview = {
  title: "Overview",

  async load(_values, services) {
    return el("div", { class: "cards" }, await sections(services, card));
  },
};
