// The box that finds a finding as it is typed, with POST /v1/search. It is an ARIA combobox.
//
// Enter takes the best match only if it is plainly what was meant. Otherwise the user chooses, or
// a sentence is read as a note.

import { LatestWork } from "./api.js";
import { byId, element, fill, small } from "./dom.js";
import { valueText } from "./inputs.js";

const MATCHES_SHOWN = 8;
const NONE = -1; // in place of a match's index
const CLEAR_LEAD = 0.05; // in score, over the next match
const SCORE_WITH_EVERY_WORD = 0.7;
const SEVERAL = /[,;.] |\b(and|but|with)\b/i;
const WORDS_IN_A_SENTENCE = 5;
const SOMEONE_ELSE = /\b(family|relatives?|mother|father|parents?|anyone|someone|contact)\b/i;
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
  #suggesting; // the matches for what is being typed
  #entering; // those for what was entered before they came
  #listener;

  #matches = [];
  #matchedText = ""; // what had been typed when they were asked for
  #activeIndex = NONE;
  #entered = []; // texts that wait for their matches, in order
  #notAdded = []; // and those that turned out to have no plain one

  /** The listener has `network()`, `onChoose(match)`, `onSentence(text)` and `onError(error, retry)`. */
  constructor(api, listener) {
    this.#suggesting = new LatestWork(api);
    this.#entering = new LatestWork(api);
    this.#listener = listener;
    this.#input.addEventListener("input", () => this.#suggest());
    this.#input.addEventListener("blur", () => this.#close());
    this.#input.addEventListener("keydown", (event) => this.#onKey(event));
  }

  setEnabled(isEnabled) {
    this.#input.disabled = !isEnabled;
  }

  focus() {
    this.#input.focus();
  }

  /** Forget what was typed, since it was for another case. */
  reset() {
    this.#entering.cancel();
    this.#entered = [];
    this.#notAdded = [];
    this.#input.value = "";
    this.#close();
  }

  get #typed() {
    return this.#input.value.trim();
  }

  async #matchesFor(call, text) {
    const network = this.#listener.network().revision;
    const { matches } = await call("search", {
      network,
      text,
      kind: "finding",
      top: MATCHES_SHOWN,
    });
    return matches;
  }

  /** The old matches go at once, so that none can be chosen for words that have changed. */
  #suggest() {
    const typed = this.#typed;
    this.#close();
    if (typed) {
      this.#suggesting.run(
        async (call) => this.#show(await this.#matchesFor(call, typed), typed),
        (error) => this.#listener.onError(error, () => this.#suggest()),
      );
    }
  }

  #show(matches, typed) {
    this.#matches = matches;
    this.#matchedText = typed;
    this.#activeIndex = isPlainlyMeant(matches, typed) ? 0 : NONE;
    this.#draw(matches.length > 0 ? "" : "This network has no such finding.");
  }

  #onKey(event) {
    const hasMatches = this.#matches.length > 0;
    if (event.key === "Escape") {
      this.#close();
    } else if (event.key === "Enter" && this.#typed) {
      this.#enter();
    } else if (event.key === "ArrowDown" && hasMatches) {
      this.#moveTo(this.#activeIndex + 1);
    } else if (event.key === "ArrowUp" && hasMatches) {
      this.#moveTo(Math.max(this.#activeIndex, 0) - 1);
    } else {
      return;
    }
    event.preventDefault();
  }

  #enter() {
    if (this.#matchedText !== this.#typed) {
      this.#entered.push(this.#typed);
      this.#input.value = ""; // so that the next can be typed meanwhile
      this.#close();
      this.#addEntered();
    } else if (this.#activeIndex !== NONE) {
      this.#choose(this.#activeIndex);
    } else {
      this.#askWhatIsMeant();
    }
  }

  #askWhatIsMeant() {
    const typed = this.#typed;
    if (SEVERAL.test(typed) || typed.split(/\s+/).length >= WORDS_IN_A_SENTENCE) {
      this.#input.value = "";
      this.#close();
      this.#listener.onSentence(typed);
    } else if (this.#matches.length > 0) {
      this.#draw("Choose one of these, if any is what you mean.");
    }
  }

  #addEntered() {
    const work = async (call) => {
      while (this.#entered.length > 0) {
        const [text] = this.#entered;
        const matches = await this.#matchesFor(call, text);
        this.#entered.shift();
        this.#settle(text, matches);
      }
    };
    this.#entering.run(work, (error) => this.#listener.onError(error, () => this.#addEntered()));
  }

  /** Add an entered text's match. If that is unclear, put the text back, or say that it is lost. */
  #settle(text, matches) {
    const isBoxFree = !this.#typed && this.#entered.length === 0;
    if (isPlainlyMeant(matches, text)) {
      this.#add(matches[0]);
    } else if (isBoxFree) {
      this.#input.value = text;
      this.#show(matches, text);
      this.#askWhatIsMeant();
    } else {
      this.#notAdded.push(text);
      this.#draw();
    }
  }

  /** Move through the matches, and from either end round to the other. */
  #moveTo(index) {
    const count = this.#matches.length;
    this.#activeIndex = (index + count) % count;
    this.#draw();
  }

  #choose(index) {
    const match = this.#matches[index];
    this.#notAdded = this.#notAdded.filter((text) => text !== this.#matchedText);
    this.#input.value = "";
    this.#close();
    this.#add(match);
  }

  /** On a phone the list of findings is out of view, so say what was added. */
  #add(match) {
    this.#listener.onChoose(match);
    const name = this.#listener.network().titleOf(match.id);
    this.#draw(`Added “${match.status === "absent" ? "No: " : ""}${name}”.`);
  }

  #close() {
    this.#suggesting.cancel();
    this.#matches = [];
    this.#matchedText = "";
    this.#activeIndex = NONE;
    this.#draw();
  }

  #draw(message = "") {
    const options = this.#matches.map((match, index) => this.#option(match, index));
    fill(this.#list, options);
    this.#list.hidden = options.length === 0;
    this.#input.setAttribute("aria-expanded", options.length > 0);
    if (this.#activeIndex === NONE) {
      this.#input.removeAttribute("aria-activedescendant");
    } else {
      this.#input.setAttribute("aria-activedescendant", options[this.#activeIndex].id);
    }
    const lost = this.#notAdded.map(
      (text) => `“${text}” was not added, since no one finding fits.`,
    );
    byId("search-status").textContent = [message, ...lost].join(" ").trim();
  }

  #option(match, index) {
    const network = this.#listener.network();
    const name = network.titleOf(match.id);
    const option = element(
      "li",
      { id: `match-${index}`, role: "option", "aria-selected": index === this.#activeIndex },
      STATUS_LABELS[match.status] && element("em", {}, STATUS_LABELS[match.status]),
      name,
      match.value != null && `: ${valueText(network.variable(match.id), match.value)}`,
      name !== match.matched && small(match.matched),
    );
    option.onmousedown = (event) => event.preventDefault(); // or the box would blur, and close
    option.onclick = () => this.#choose(index);
    return option;
  }
}

function isPlainlyMeant([best, next], typed) {
  if (!best || (SOMEONE_ELSE.test(best.matched) && !SOMEONE_ELSE.test(typed))) {
    return false;
  }
  if (best.score === 1) {
    return true;
  }
  const leavesWordsOut = best.score < SCORE_WITH_EVERY_WORD || SEVERAL.test(typed);
  return !leavesWordsOut && best.score - (next?.score ?? 0) >= CLEAR_LEAD;
}
