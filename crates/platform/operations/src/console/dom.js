// Builds elements. Whatever is not already an element becomes a text node, so data can never become
// markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const SVG_TAGS = ["svg", "polyline"];

// Any other status has the class "wait".
const STATUS_CLASSES = {
  Processed: "good",
  Handled: "good",
  Working: "good",
  Healed: "good",
  Failed: "bad",
  DeadLettered: "bad",
  Failing: "bad",
  Foreign: "bad",
  Discarded: "quiet",
  Idle: "quiet",
};

const TIME_UNITS = [
  { name: "d", seconds: 86400 },
  { name: "h", seconds: 3600 },
  { name: "min", seconds: 60 },
  { name: "s", seconds: 1 },
];
const MILLISECOND = 0.001;

const isPresent = (value) => value != null && value !== false;

// Children may be nested arrays. Attributes and children that are null, undefined or false are left
// out, so `condition && el(...)` is an optional child. A function becomes an event handler.
export function el(tag, attributes, ...children) {
  const node = SVG_TAGS.includes(tag)
    ? document.createElementNS(SVG_NAMESPACE, tag)
    : document.createElement(tag);

  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      node[name] = value;
    } else if (isPresent(value)) {
      node.setAttribute(name, value);
    }
  }
  node.append(...children.flat(Infinity).filter(isPresent));
  return node;
}

export function withoutEmpty(values) {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value));
}

function route(view, values) {
  return `#${view}?${new URLSearchParams(withoutEmpty(values))}`;
}

export function link(view, values, ...text) {
  return el("a", { href: route(view, values) }, text);
}

// A link to the flow of an outbox or inbox row, if it has one.
export function flowLink({ correlationId }) {
  return correlationId && link("flow", { id: correlationId }, correlationId);
}

export function status(name) {
  return el("span", { class: STATUS_CLASSES[name] ?? "wait" }, name);
}

export function number(value) {
  return value.toLocaleString("en", { maximumFractionDigits: 1 });
}

export function time(instant) {
  if (!instant) return instant;
  const toTheSecond = instant.slice(0, "2026-03-02T09:15:00".length);
  return el("time", { datetime: instant }, toTheSecond.replace("T", " "));
}

export function duration(seconds) {
  const unit = TIME_UNITS.find((unit) => seconds >= unit.seconds);
  if (!unit) return `${number(Math.round(seconds / MILLISECOND))} ms`;
  return `${number(seconds / unit.seconds)} ${unit.name}`;
}

export function secondsBetween(from, to) {
  return (Date.parse(to) - Date.parse(from)) / 1000;
}

export function table(headers, rows) {
  const headerCell = (header) => el("th", { scope: "col" }, header);
  const cell = (content) => el("td", {}, content);
  const row = (cells) => el("tr", {}, cells.map(cell));

  const head = el("thead", {}, el("tr", {}, headers.map(headerCell)));
  return el("table", {}, head, el("tbody", {}, rows.map(row)));
}

function formControl({ name, options }, value) {
  if (!options) return el("input", { name, value });
  const option = (text) => el("option", { value: text, selected: text === value }, text || "any");
  return el("select", { name }, options.map(option));
}

// A form whose values live in the URL. A field is { name, label }, with `options` for a choice.
export function searchForm(view, values, fields, buttonLabel) {
  const onsubmit = (event) => {
    event.preventDefault();
    const entered = {};
    for (const [name, value] of new FormData(event.target)) {
      entered[name] = value.trim();
    }
    location.hash = route(view, entered);
  };
  const labelled = (field) => el("label", {}, field.label, formControl(field, values[field.name]));
  return el("form", { onsubmit }, fields.map(labelled), el("button", {}, buttonLabel));
}
