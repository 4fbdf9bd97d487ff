// The box that finds a finding as it is typed, with POST /v1/search. It is an ARIA combobox.

import { LatestRequest } from "./api.js";
import { byId, element, fill, small } from "./dom.js";
import { valueText } from "./inputs.js";

const MATCHES_SHOWN = 8;
const STATUS_LABELS = {
  absent: "Absent: ",
  uncertain: "For you to answer: ",
  past: "Past, so for you to answer: ",
  hypothetical: "For you to answer: ",
  relative: "Someone else’s, so for you to answer: ",
};

export class SearchBox {
  #input = byId("search");
  #list = byId("matches");
  #request;
  #listener;

  #matches = [];
  #matchedText = ""; // what had been typed when they were asked for
  #activeIndex = 0;
  #wantsFirst = false; // Enter was pressed before the matches came

  /** The listener has `network()`, `onChoose(match)` and `onError(error)`. */
  constructor(api, listener) {
    this.#request = new LatestRequest(api);
    this.#listener = listener;
    this.#input.addEventListener("input", () => this.#search());
    this.#input.addEventListener("blur", () => this.#close());
    this.#input.addEventListener("keydown", (event) => this.#onKey(event));
  }

  setEnabled(isEnabled) {
    this.#input.disabled = !isEnabled;
  }

  focus() {
    this.#input.focus();
  }

  #search() {
    const typed = this.#input.value.trim();
    this.#wantsFirst = false;
    if (!typed) {
      this.#close();
      return;
    }
    this.#request.send("search", {
      body: {
        network: this.#listener.network().revision,
        text: typed,
        kind: "finding",
        top: MATCHES_SHOWN,
      },
      onAnswer: ({ matches }) => this.#receive(matches, typed),
      onError: this.#listener.onError,
    });
  }

  #receive(matches, typed) {
    this.#matches = matches;
    this.#matchedText = typed;
    this.#activeIndex = 0;
    byId("no-match").textContent = matches.length > 0 ? "" : "This network has no such finding.";
    if (this.#wantsFirst && matches.length > 0) {
      this.#choose(0);
    } else {
      this.#draw();
    }
  }

  #onKey(event) {
    const hasMatches = this.#matches.length > 0;
    const isWaiting = this.#matchedText !== this.#input.value.trim();
    if (event.key === "Escape") {
      this.#close();
    } else if (event.key === "Enter" && isWaiting) {
      this.#wantsFirst = true;
    } else if (event.key === "Enter" && hasMatches) {
      this.#choose(this.#activeIndex);
    } else if (event.key === "ArrowDown" && hasMatches) {
      this.#move(1);
    } else if (event.key === "ArrowUp" && hasMatches) {
      this.#move(-1);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** Move through the matches, and from either end round to the other. */
  #move(step) {
    const count = this.#matches.length;
    this.#activeIndex = (this.#activeIndex + step + count) % count;
    this.#draw();
  }

  #choose(index) {
    const match = this.#matches[index];
    this.#input.value = "";
    this.#close();
    this.#listener.onChoose(match);
  }

  #close() {
    this.#request.cancel();
    this.#matches = [];
    this.#matchedText = "";
    this.#wantsFirst = false;
    byId("no-match").textContent = "";
    this.#draw();
  }

  #draw() {
    const isOpen = this.#matches.length > 0;
    const options = this.#matches.map((match, index) => this.#option(match, index));
    fill(this.#list, options);
    this.#list.hidden = !isOpen;
    this.#input.setAttribute("aria-expanded", isOpen);
    if (isOpen) {
      this.#input.setAttribute("aria-activedescendant", options[this.#activeIndex].id);
    } else {
      this.#input.removeAttribute("aria-activedescendant");
    }
  }

  #option(match, index) {
    const name = this.#listener.network().titleOf(match.id);
    const option = element(
      "li",
      { id: `match-${index}`, role: "option", "aria-selected": index === this.#activeIndex },
      STATUS_LABELS[match.status] && element("em", {}, STATUS_LABELS[match.status]),
      name,
      match.value != null && `: ${valueText(match.value)}`,
      name !== match.matched && small(match.matched),
    );
    option.onmousedown = (event) => {
      event.preventDefault(); // or the box would lose the focus, and close
      this.#choose(index);
    };
    return option;
  }
}
