// The background tasks of the replica that answers for each service.

import { call, sections } from "./api.js";
import { el, link, number, status, table, time } from "./dom.js";

const HEADERS = ["Task", "State", "Last success", "Last error", "Errors", "What went wrong"];

async function listTasks(service) {
  const { items } = await call(service, "tasks");
  return items;
}

const isFailing = (task) => task.state === "Failing";

// The overview's notices of the tasks that fail.
export async function failingTasks(service) {
  const all = await listTasks(service);
  return all.filter(isFailing).map((task) => {
    const name = link("tasks", {}, `The ${task.name} task`);
    return el("p", { class: "bad" }, name, ` is failing: ${task.lastError}`);
  });
}

function taskCells(task) {
  return [
    task.name,
    status(task.state),
    time(task.lastSuccessAtUtc),
    time(task.lastErrorAtUtc),
    number(task.failures),
    task.lastError && el("span", { class: isFailing(task) ? "bad" : "quiet" }, task.lastError),
  ];
}

export const tasks = {
  title: "Background tasks",

  load(_values, services) {
    return sections(services, async (service) => {
      const all = await listTasks(service);
      return table(HEADERS, all.map(taskCells));
    });
  },
};
