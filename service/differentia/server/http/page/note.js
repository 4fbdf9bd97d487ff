// The dialog that reads a pasted note, with POST /v1/read-note.
// Nothing in the note counts until it is confirmed.

import { LatestWork, withoutAdvice } from "./api.js";
import { byId, element, fill, small } from "./dom.js";
import { valueText } from "./inputs.js";
import { labelOf, noState, yesState } from "./network.js";

const ADVICE = "Check each finding. Add any that was missed afterwards.";
const LEFT_OUT = {
  uncertain: "uncertain: left out",
  past: "past: left out",
  hypothetical: "hypothetical: left out",
  relative: "someone else’s: left out",
  wrong: "misread: left out",
};
const KEPT = "kept"; // the status of a mention that gives way to what the case already has

export class NoteDialog {
  #dialog = byId("note-dialog");
  #input = byId("note");
  #reading;
  #listener;
  #mentions = [];
  #corrections = new Map(); // the user's readings, by the mention's `key`

  /**
   * The listener has `network()`, `given(id)`, which returns the case's `status` and `value` of a
   * finding, and `onConfirm(pairs)`, which takes ids with their values.
   */
  constructor(api, listener) {
    this.#reading = new LatestWork(api);
    this.#listener = listener;
    this.#input.oninput = () => this.#read();
    this.#dialog.onclose = () => this.#forget();
    byId("note-cancel").onclick = () => this.#dialog.close();
    byId("note-confirm").onclick = () => this.#confirm();
  }

  open(text = "") {
    this.#dialog.showModal();
    if (text) {
      this.#input.value = text;
      this.#read();
    }
  }

  #read() {
    this.#show([], "Reading…");
    const body = { network: this.#listener.network().revision, text: this.#input.value };
    const work = async (call) => {
      const note = await call("read-note", body);
      this.#show(mentionsOf(note), withoutAdvice(note.warnings.join(" ")) || ADVICE);
    };
    this.#reading.run(work, (error) => this.#show([], withoutAdvice(error.message)));
  }

  #confirm() {
    const findings = this.#findings();
    if (findings.length > 0) {
      this.#listener.onConfirm(findings);
    }
    this.#dialog.close();
  }

  #forget() {
    this.#reading.cancel();
    this.#corrections.clear();
    this.#input.value = "";
    this.#show([], "");
  }

  /** Return pairs of id and value. A later pair replaces an earlier, so the denials go first. */
  #findings() {
    const denied = this.#mentions.filter((mention) => mention.status === "absent");
    const affirmed = this.#mentions.filter((mention) => mention.status === "present");
    const isNews = ({ id, status, value }) =>
      value != null || this.#listener.given(id).status !== status;
    return [...denied, ...affirmed]
      .filter(isNews)
      .map(({ id, status, value }) => [id, value ?? status === "present"]);
  }

  #show(mentions, message) {
    this.#mentions = mentions;
    byId("note-status").textContent = message;
    fill(
      byId("mentions"),
      mentions.map((mention) => this.#row(mention)),
    );
    this.#mark();
  }

  /** Make a row with a menu that corrects the mention. One that contradicts the case gives way. */
  #row(mention) {
    const network = this.#listener.network();
    const variable = network.variable(mention.id);
    const given = this.#listener.given(mention.id);
    const readings = readingsOf(mention, variable);
    let current = readings.find((reading) => reading.status === mention.status);
    const conflict = contradicts(mention, given) && valueText(variable, given.value);
    if (conflict) {
      current = { status: KEPT, label: `keep “${conflict}”` };
      readings.unshift(current);
    }
    const corrected = this.#corrections.get(mention.key);
    current = readings.find((reading) => reading.label === corrected) ?? current;

    const options = readings.map((reading) => {
      const properties = { value: reading.value ?? reading.status, selected: reading === current };
      return element("option", properties, reading.label);
    });
    const menu = element("select", { "aria-label": network.titleOf(mention.id) }, options);
    const apply = ({ status, value }) => Object.assign(mention, { status, value });
    apply(current);
    menu.onchange = () => {
      const chosen = readings[menu.selectedIndex];
      this.#corrections.set(mention.key, chosen.label);
      apply(chosen);
      this.#mark();
    };
    const name = element(
      "span",
      { className: "name" },
      network.titleOf(mention.id),
      small([`“${mention.text}”`, mention.cue].filter(Boolean).join(" · ")),
      conflict && element("p", { className: "problem" }, `The case already says “${conflict}”.`),
    );
    return element("li", {}, name, menu);
  }

  #mark() {
    const marked = byId("marked");
    marked.hidden = this.#mentions.length === 0;
    fill(marked, markedText(this.#input.value, this.#mentions));
    byId("note-confirm").disabled = this.#mentions.length === 0;
  }
}

/**
 * Return the mentions, each with the one value that the whole note gives its finding. Its `key`
 * holds through edits to the rest of the note, but not if the mention is then read differently.
 */
function mentionsOf({ mentions, findings }) {
  const counts = new Map();
  return mentions.map((mention) => {
    const value = mention.value == null ? undefined : findings[mention.id];
    const kind = JSON.stringify([mention.id, mention.text, mention.status, value]);
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return { ...mention, value, key: `${kind} ${counts.get(kind)}` };
  });
}

function contradicts(mention, given) {
  const counts = ["present", "absent"].includes(mention.status);
  if (!counts || given.value == null) {
    return false;
  }
  if (mention.value == null) {
    return given.status !== mention.status;
  }
  const isOnlyYesOrNo = [true, false, "present", "absent"].includes(given.value);
  const addsDetail = isOnlyYesOrNo && given.status === mention.status;
  return !addsDetail && String(mention.value) !== String(given.value);
}

/** Return the ways to read a mention, each with its `status`, its `value` if it has one, and a `label`. */
function readingsOf(mention, variable) {
  const readings = [];
  if (mention.value != null) {
    const label = `${valueText(variable, mention.value)} ${variable.unit ?? ""}`.trim();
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
        label: labelOf(variable, state),
      });
    }
  }
  const leftOut = Object.entries(LEFT_OUT).map(([status, label]) => ({ status, label }));
  return [...readings, ...leftOut];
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
