// The buttons that replay, discard and acknowledge, and the dialog that asks why.

import { call } from "./api.js";
import { el } from "./dom.js";

const REPLACED = "The present state is sent in its place, where there is one.";
const EFFECTS = {
  outbox: {
    replay: "It is sent again, and then the later events of its aggregate.",
    discard: `It is never sent. The later events of its aggregate go out without it. ${REPLACED}`,
  },
  inbox: {
    replay: "Its handler runs again.",
    discard: `It is never handled. ${REPLACED}`,
  },
};

const dialogPart = (name) => document.getElementById(`repair-${name}`);

// Opens the dialog. When the operator confirms, `send` gets the reason and the queue.
function openDialog({ title, effect, needsQueue = false, send }) {
  const dialog = document.getElementById("repair");
  const form = dialog.querySelector("form");
  const { reason, queue } = form.elements;

  form.reset();
  dialogPart("title").textContent = title;
  dialogPart("effect").textContent = effect;
  dialogPart("error").textContent = "";
  dialogPart("queue").hidden = !needsQueue;
  queue.required = needsQueue;

  dialogPart("cancel").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await send({ reason: reason.value, queue: needsQueue ? queue.value : undefined });
      dialog.close();
      dispatchEvent(new Event("repaired"));
    } catch (error) {
      dialogPart("error").textContent = error.message;
    }
  };
  dialog.showModal();
}

// The key identifies the button across refreshes, so that it keeps the focus.
function button(label, key, onclick) {
  return el("button", { type: "button", "data-key": `${label} ${key}`, onclick }, label);
}

// The buttons that this row's status allows.
export function repairOne(service, side, row) {
  const repairButton = ({ label, action, effect = EFFECTS[side][action], needsQueue }) => {
    const title = `${label}: ${row.eventType || "message"}`;
    const send = (body) => call(service, `${side}/messages/${row.eventId}/${action}`, { body });
    return button(label, row.eventId, () => openDialog({ title, effect, needsQueue, send }));
  };

  if (row.status === "Processed") {
    const effect = "It goes to this one queue. Its status stays.";
    return repairButton({ label: "Send again", action: "replay", effect, needsQueue: true });
  }
  if (row.status === "Failed" || row.status === "DeadLettered") {
    return [
      repairButton({ label: "Replay", action: "replay" }),
      repairButton({ label: "Discard", action: "discard" }),
    ];
  }
  return null;
}

function repairAllButton(service, side, label, action) {
  const send = (body) =>
    call(service, `${side}/${action}`, { body: { status: "DeadLettered", ...body } });

  return button(label, `${service.name} ${side}`, async () => {
    let effect;
    try {
      const { matched } = await send({ reason: "count", dryRun: true });
      effect = `Dead letters: ${matched}. For each: ${EFFECTS[side][action]}`;
    } catch (error) {
      effect = error.message;
    }
    openDialog({ title: `${label} in the ${side} of ${service.name}`, effect, send });
  });
}

export function repairAll(service, side) {
  return [
    repairAllButton(service, side, "Replay all", "replay"),
    repairAllButton(service, side, "Discard all", "discard"),
  ];
}

export function acknowledgeRewind(service, { id, status }) {
  const title = `Acknowledge the rewind of ${service.name}`;
  const effect =
    status === "Foreign"
      ? "This database takes the place of the one that the other services know. " +
        "Employees that it lacks are voided everywhere."
      : "The alerts end. Do this once the lost changes have been made again.";
  const send = (body) => call(service, `rewinds/${id}/acknowledge`, { body });
  return button("Acknowledge", id, () => openDialog({ title, effect, send }));
}

export function acknowledgeDisagreement(service, { eventId, eventType, consumer }) {
  const title = `Acknowledge the discarded ${eventType}`;
  const effect =
    `The alert ends, though ${consumer} may know less than ${service.name}. ` +
    "Do this once that has been put right.";
  const send = (body) =>
    call(service, "disagreements/acknowledge", { body: { eventId, consumer, ...body } });
  return button("Acknowledge", `${eventId} ${consumer}`, () => openDialog({ title, effect, send }));
}
