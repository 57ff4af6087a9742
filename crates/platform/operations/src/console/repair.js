// The buttons that replay, discard and acknowledge, and the dialog that asks why.

import { call } from "./api.js";
import { el } from "./dom.js";

const REPLACED = "The present state is sent in its place, where there is one.";
const EFFECTS = {
  outbox: { replay: "It is sent again, and then the later events of its aggregate.", discard: `It is never sent. The later events of its aggregate go out without it. ${REPLACED}` },
  inbox: { replay: "Its handler runs again.", discard: `It is never handled. ${REPLACED}` },
};

function ask(title, effect, needsQueue, send) {
  const [dialog, part] = [document.getElementById("repair"), (name) => document.getElementById(`repair-${name}`)];
  const form = dialog.querySelector("form");
  form.reset();
  [part("title").textContent, part("effect").textContent, part("error").textContent] = [title, effect, ""];
  [part("queue").hidden, form.elements.queue.required] = [!needsQueue, needsQueue];
  part("cancel").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await send({ reason: form.elements.reason.value, queue: needsQueue ? form.elements.queue.value : undefined });
      dialog.close();
      dispatchEvent(new Event("repaired"));
    } catch (error) {
      part("error").textContent = error.message;
    }
  };
  dialog.showModal();
}

const button = (label, key, onclick) => el("button", { type: "button", "data-key": `${label} ${key}`, onclick }, label);

export function repairOne(service, side, row) {
  const send = (action) => (body) => call(service, `${side}/messages/${row.eventId}/${action}`, { body });
  const offer = (label, action, effect, needsQueue) =>
    button(label, row.eventId, () => ask(`${label}: ${row.eventType || "message"}`, effect, needsQueue, send(action)));
  if (row.status === "Processed") return offer("Send again", "replay", "It goes to this one queue. Its status stays.", true);
  return ["Failed", "DeadLettered"].includes(row.status)
    && [offer("Replay", "replay", EFFECTS[side].replay, false), offer("Discard", "discard", EFFECTS[side].discard, false)];
}

export function repairAll(service, side) {
  return [["Replay all", "replay"], ["Discard all", "discard"]].map(([label, action]) => button(label, `${service.name} ${side}`, async () => {
    const send = (body) => call(service, `${side}/${action}`, { body: { status: "DeadLettered", ...body } });
    const effect = await send({ reason: "count", dryRun: true })
      .then(({ matched }) => `Dead letters: ${matched}. For each: ${EFFECTS[side][action]}`, (error) => error.message);
    ask(`${label} in the ${side} of ${service.name}`, effect, false, send);
  }));
}

export function acknowledge(service, { id, status }) {
  const effect = status === "Foreign"
    ? "This database takes the place of the one that the other services know. Employees that it lacks are voided everywhere."
    : "The alerts end. Do this once the lost changes have been made again.";
  const send = (body) => call(service, `rewinds/${id}/acknowledge`, { body });
  return button("Acknowledge", id, () => ask(`Acknowledge the rewind of ${service.name}`, effect, false, send));
}

export function acknowledgeDisagreement(service, { eventId, eventType, consumer }) {
  const effect = `The alert ends, though ${consumer} may know less than ${service.name}. Do this once that has been put right.`;
  const send = (body) => call(service, "disagreements/acknowledge", { body: { eventId, consumer, ...body } });
  return button("Acknowledge", `${eventId} ${consumer}`, () => ask(`Acknowledge the discarded ${eventType}`, effect, false, send));
}
