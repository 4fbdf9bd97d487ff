// The dialog that reads a pasted note, with POST /v1/read-note.
// Nothing in the note counts until it is confirmed.

import { LatestRequest } from "./api.js";
import { byId, element, fill, small } from "./dom.js";
import { valueText } from "./inputs.js";
import { noState, yesState } from "./network.js";

const ADVICE = "Check each finding. Add any that was missed afterwards.";
const LEFT_OUT = {
  uncertain: "uncertain: left out",
  past: "past: left out",
  hypothetical: "hypothetical: left out",
  relative: "someone else’s: left out",
  wrong: "misread: left out",
};

export class NoteDialog {
  #dialog = byId("note-dialog");
  #input = byId("note");
  #request;
  #listener;
  #mentions = [];

  /** The listener has `network()` and `onConfirm(pairs)`, which takes ids with their values. */
  constructor(api, listener) {
    this.#request = new LatestRequest(api);
    this.#listener = listener;
    this.#input.oninput = () => this.#read();
    this.#dialog.onclose = () => this.#forget();
    byId("note-cancel").onclick = () => this.#dialog.close();
    byId("note-confirm").onclick = () => this.#confirm();
  }

  open() {
    this.#dialog.showModal();
  }

  #read() {
    this.#show([], "Reading…");
    this.#request.send("read-note", {
      body: { network: this.#listener.network().revision, text: this.#input.value },
      onAnswer: (note) => this.#show(withSettledValues(note), note.warnings.join(" ") || ADVICE),
      onError: (error) => this.#show([], error.message),
    });
  }

  #confirm() {
    this.#listener.onConfirm(this.#findings());
    this.#dialog.close();
  }

  #forget() {
    this.#request.cancel();
    this.#input.value = "";
    this.#show([], "");
  }

  /** Return pairs of id and value. A later pair replaces an earlier, so the denials go first. */
  #findings() {
    const network = this.#listener.network();
    const denied = this.#mentions.filter((mention) => mention.status === "absent");
    const affirmed = this.#mentions.filter((mention) => mention.status === "present");
    return [...denied, ...affirmed].map(({ id, status, value }) => [
      id,
      value ?? network.valueFor(id, status === "present"),
    ]);
  }

  #show(mentions, message) {
    this.#mentions = mentions;
    byId("note-status").textContent = message;
    const network = this.#listener.network();
    const rows = mentions.map((mention) =>
      mentionRow(mention, network.variable(mention.id), () => this.#mark()),
    );
    fill(byId("mentions"), rows);
    this.#mark();
  }

  #mark() {
    const marked = byId("marked");
    marked.hidden = this.#mentions.length === 0;
    fill(marked, markedText(this.#input.value, this.#mentions));
    byId("note-confirm").disabled = this.#findings().length === 0;
  }
}

/** Return the mentions, each that counts with the one value that the whole note gives its finding. */
function withSettledValues({ mentions, findings }) {
  return mentions.map((mention) =>
    mention.value == null ? mention : { ...mention, value: findings[mention.id] },
  );
}

/** Return the ways to read a mention, each with its `status`, its `value` if it has one, and a `label`. */
function readingsOf(mention, variable) {
  const readings = [];
  if (mention.value != null) {
    const label = `${valueText(mention.value)} ${variable.unit ?? ""}`.trim();
    readings.push({ status: mention.status, value: mention.value, label });
  }
  const isYesOrNo = yesState(variable) !== undefined;
  if (isYesOrNo || (mention.value == null && ["present", "absent"].includes(mention.status))) {
    readings.push({ status: "present", label: "present" }, { status: "absent", label: "absent" });
  } else {
    for (const state of variable.states.filter((other) => other !== mention.value)) {
      readings.push({
        status: state === noState(variable) ? "absent" : "present",
        value: state,
        label: state,
      });
    }
  }
  const leftOut = Object.entries(LEFT_OUT).map(([status, label]) => ({ status, label }));
  return [...readings, ...leftOut];
}

/** Make a row with a menu that corrects the mention. */
function mentionRow(mention, variable, onCorrect) {
  const readings = readingsOf(mention, variable);
  const current = readings.find((reading) => reading.status === mention.status);
  const options = readings.map((reading) =>
    element(
      "option",
      { value: reading.value ?? reading.status, selected: reading === current },
      reading.label,
    ),
  );
  const menu = element("select", { "aria-label": mention.name }, options);
  menu.onchange = () => {
    const chosen = readings[menu.selectedIndex];
    mention.status = chosen.status;
    mention.value = chosen.value;
    onCorrect();
  };
  const name = element(
    "span",
    { className: "name" },
    mention.name,
    small(`“${mention.text}” · ${mention.cue}`),
  );
  return element("li", {}, name, menu);
}

/** Split the text into plain parts and marks. Mentions can overlap, and marks cannot. */
function markedText(text, mentions) {
  const characters = [...text]; // the server counts code points, which a string's indices do not
  const between = (start, end) => characters.slice(start, end).join("");
  const parts = [];
  let markedUpTo = 0;
  for (const { start, end, name, status } of mentions) {
    if (end <= markedUpTo) {
      continue;
    }
    const from = Math.max(start, markedUpTo);
    const properties = { className: status, title: `${name}: ${status}` };
    parts.push(between(markedUpTo, from), element("mark", properties, between(from, end)));
    markedUpTo = end;
  }
  parts.push(between(markedUpTo));
  return parts;
}
