// The background tasks of the replica that answers for each service.

import { call, sections } from "./api.js";
import { el, link, number, status, table, time } from "./dom.js";

const list = (service) => call(service, "tasks").then(({ items }) => items);

export async function failingTasks(service) {
  const failing = (await list(service)).filter((task) => task.state === "Failing");
  return failing.map((task) => el("p", { class: "bad" }, link("tasks", {}, `The ${task.name} task`), ` is failing: ${task.lastError}`));
}

const row = (task) => [
  task.name,
  status(task.state),
  time(task.lastSuccessAtUtc),
  time(task.lastErrorAtUtc),
  number(task.failures),
  task.lastError && el("span", { class: task.state === "Failing" ? "bad" : "quiet" }, task.lastError),
];

export const tasks = {
  title: "Background tasks",
  load: (_, services) => sections(services, async (service) =>
    table(["Task", "State", "Last success", "Last error", "Errors", "What went wrong"], (await list(service)).map(row))),
};
