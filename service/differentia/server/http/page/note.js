// The dialog that reads a pasted note, with POST /v1/read-note.
// Nothing in the note counts until it is confirmed.

import { LatestRequest } from "./api.js";
import { byId, element, fill, small } from "./dom.js";

const ADVICE = "Check each finding. Add any that was missed afterwards.";
const STATUSES = {
  present: "present",
  absent: "absent",
  uncertain: "uncertain: left out",
  relative: "a relative’s: left out",
  wrong: "misread: left out",
};

export class NoteDialog {
  #dialog = byId("note-dialog");
  #input = byId("note");
  #request;
  #listener;
  #mentions = [];

  /** The listener has `network()` and `onConfirm(presentIds, absentIds)`. */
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
      onAnswer: (note) => this.#show(note.mentions, note.warnings.join(" ") || ADVICE),
      onError: (error) => this.#show([], error.message),
    });
  }

  #confirm() {
    this.#listener.onConfirm(this.#idsWith("present"), this.#idsWith("absent"));
    this.#dialog.close();
  }

  #forget() {
    this.#request.cancel();
    this.#input.value = "";
    this.#show([], "");
  }

  #idsWith(status) {
    const mentions = this.#mentions.filter((mention) => mention.status === status);
    return mentions.map((mention) => mention.id);
  }

  #show(mentions, message) {
    this.#mentions = mentions;
    byId("note-status").textContent = message;
    const rows = mentions.map((mention) => mentionRow(mention, () => this.#mark()));
    fill(byId("mentions"), rows);
    this.#mark();
  }

  #mark() {
    const marked = byId("marked");
    marked.hidden = this.#mentions.length === 0;
    fill(marked, markedText(this.#input.value, this.#mentions));
    const counted = [...this.#idsWith("present"), ...this.#idsWith("absent")];
    byId("note-confirm").disabled = counted.length === 0;
  }
}

/** Make a row with a menu that corrects the mention's status. */
function mentionRow(mention, onCorrect) {
  const options = Object.entries(STATUSES).map(([status, label]) =>
    element("option", { value: status, selected: status === mention.status }, label),
  );
  const menu = element("select", { "aria-label": mention.name }, options);
  menu.onchange = () => {
    mention.status = menu.value;
    onCorrect();
  };
  const name = element("span", { className: "name" }, mention.name, small(`“${mention.text}”`));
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
