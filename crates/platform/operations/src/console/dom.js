// Builds elements. Whatever is not already an element becomes a text node, so data can never become markup.

const SVG_TAGS = ["svg", "polyline"];
const TONES = { Processed: "good", Handled: "good", Failed: "bad", DeadLettered: "bad", Discarded: "quiet", Working: "good", Failing: "bad", Idle: "quiet",
  Healed: "good", Foreign: "bad" };

export function el(tag, attributes, ...children) {
  const node = SVG_TAGS.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const given = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value));
export const route = (view, values) => `#${view}?${new URLSearchParams(given(values))}`;
export const link = (view, values, ...text) => el("a", { href: route(view, values) }, text);
export const status = (name) => el("span", { class: TONES[name] ?? "wait" }, name);
export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });
export const time = (instant) => instant && el("time", { datetime: instant }, instant.slice(0, 19).replace("T", " "));

export function duration(seconds) {
  const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
  const [unit, size] = units.find(([, size]) => seconds >= size) ?? ["ms", 0.001];
  return `${number(unit === "ms" ? Math.round(seconds / size) : seconds / size)} ${unit}`;
}

export function table(headers, rows) {
  const head = el("tr", {}, headers.map((header) => el("th", { scope: "col" }, header)));
  return el("table", {}, el("thead", {}, head), el("tbody", {}, rows.map((cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell))))));
}

// A form whose values live in the URL. A field is [name, label] or, for a choice, [name, label, options].
export function searchForm(view, values, fields, action) {
  const control = (name, options) => options
    ? el("select", { name }, options.map((option) => el("option", { value: option, selected: option === values[name] }, option || "any")))
    : el("input", { name, value: values[name] });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = route(view, Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, value.trim()])));
  };
  return el("form", { onsubmit }, fields.map(([name, label, options]) => el("label", {}, label, control(name, options))), el("button", {}, action));
}
