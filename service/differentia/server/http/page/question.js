// The card with the best next question, or the interview's end, from POST /v1/suggest.

import { withoutAdvice } from "./api.js";
import { button, byId, element, fill, hint, isBusy, percent, setBusy } from "./dom.js";
import { numberInput, stateMenu, withUnit } from "./inputs.js";
import { labelOf, noState, takesNumber, yesState } from "./network.js";
import { triageView } from "./triage.js";

const MOST_BUTTONS = 11; // a scale from 0 to 10 still fits; more states go in a menu
const MOST_NAMED = 3; // diseases, at the end
const WORTH_NAMING = 0.02; // the probability of a runner-up
const ENDINGS = {
  CONFIDENT: "One disease is far ahead, and no question would settle a more urgent one.",
  LITTLE_GAIN: "No further question would change the picture much.",
  NO_QUESTIONS: "There is nothing left to ask.",
  EMERGENCY: "One of the answers makes this an emergency, so no more is asked.",
  POOR_FIT: "More questions would not help.",
};
const PROVISIONAL = "Until the questions end, the urgency and its advice may change.";
const DOUBTS = ["DOUBT_LEFT", "POOR_FIT", "DECIDED_BY_ZERO", "SLIPS_ASSUMED"];

export class QuestionCard {
  #card = byId("question-card");
  #content = byId("question");
  #onAnswer;
  #isFollowed = false; // the user has answered here, and waits for what comes next

  /** `onAnswer` takes pairs of id and value. */
  constructor({ onAnswer }) {
    this.#onAnswer = onAnswer;
  }

  /** Dim the question, which cannot be answered until the next is drawn. */
  wait() {
    setBusy(this.#card, true);
  }

  say(text) {
    setBusy(this.#card, false);
    fill(this.#content, hint(text));
  }

  focus() {
    byId("question-title").focus({ preventScroll: true });
  }

  draw(result, network) {
    const hadFocus = this.#content.contains(document.activeElement);
    const ticked = [...this.#content.querySelectorAll(":checked[name]")].map((box) => box.name);
    const answer = (pairs) => this.#answer(pairs);
    setBusy(this.#card, false);
    byId("question-title").textContent = result.finished ? "Result" : "Next question";
    if (result.finished) {
      fill(this.#content, endView(result));
    } else {
      fill(this.#content, askView(result, network, answer), result.triage && hint(PROVISIONAL));
      this.#tickAgain(ticked);
    }
    if (hadFocus) {
      (this.#content.querySelector("button, input, select") ?? byId("question-title")).focus();
    }
    if (this.#isFollowed) {
      this.#card.scrollIntoView({ block: "nearest" });
      this.#isFollowed = false;
    }
  }

  /** A finding that is added meanwhile must not clear what the user has ticked. */
  #tickAgain(ids) {
    for (const box of this.#content.querySelectorAll("[type=checkbox]")) {
      if (ids.includes(box.name)) {
        box.click();
      }
    }
  }

  #answer(pairs) {
    if (isBusy(this.#card)) {
      return; // the question on show is out of date
    }
    this.#isFollowed = true;
    this.focus();
    this.#onAnswer(pairs);
  }
}

function endView({ finish_reason: reason, diseases, triage, warnings, warning_codes: codes }) {
  const likely = diseases
    .slice(0, MOST_NAMED)
    .map(({ name, probability, calibrated_probability: calibrated }) => ({
      name,
      chance: calibrated ?? probability,
    }))
    .filter(({ chance }, rank) => rank === 0 || chance >= WORTH_NAMING)
    .map(({ name, chance }) => `${name} (${percent(chance)})`);
  const doubts = warnings.filter((_, index) => DOUBTS.includes(codes[index]));
  return [
    element("p", { className: "ask" }, "The interview is complete"),
    triageView(triage),
    ...doubts.map((text) => element("p", { className: "warning" }, withoutAdvice(text))),
    element("p", {}, element("b", {}, "Most likely: "), `${likely.join(", ")}.`),
    hint(ENDINGS[reason]),
  ];
}

function askView({ suggestions: [suggestion] }, network, answer) {
  if (suggestion.ticks?.length > 1) {
    return ticksView(suggestion, network, answer);
  }
  const variable = network.variable(suggestion.id);
  const give = (value) => answer([[variable.id, value]]);
  const unknown = button("Don’t know", () => give(null));
  return [
    element("p", { className: "ask" }, variable.question || `${variable.name}?`),
    element("div", { className: "answers" }, answerControls(variable, give), unknown),
  ];
}

/** Make one question of several yes/no findings. Those that are not ticked are denied. */
function ticksView({ group, ticks }, network, answer) {
  const boxes = ticks.map(({ id }) => element("input", { type: "checkbox", name: id }));
  const rows = ticks.map(({ id }, index) =>
    element("label", {}, boxes[index], network.titleOf(id)),
  );
  const give = (valueAt) => answer(ticks.map(({ id }, index) => [id, valueAt(index)]));
  const confirm = button("None of these", () => give((index) => boxes[index].checked), "primary");
  const onchange = () => {
    confirm.textContent = boxes.some((box) => box.checked) ? "Continue" : "None of these";
  };
  const unknown = button("Don’t know", () => give((index) => boxes[index].checked || null));
  const legend = element("legend", { className: "ask" }, group);
  return [
    element("fieldset", { onchange }, legend, hint("Tick all that apply."), rows),
    element("div", { className: "answers" }, confirm, unknown),
  ];
}

function answerControls(variable, answer) {
  const yes = yesState(variable);
  const no = noState(variable);
  if (!yes || !no) {
    return [...numberControls(variable, answer, "primary"), ...stateControls(variable, answer)];
  }
  const hasLabels = variable.labels.length > 0;
  return [
    button(hasLabels ? labelOf(variable, yes) : "Yes", () => answer(yes), "primary"),
    button(hasLabels ? labelOf(variable, no) : "No", () => answer(no), "primary"),
    ...numberControls(variable, answer, ""),
  ];
}

function stateControls(variable, answer) {
  if (variable.states.length <= MOST_BUTTONS) {
    return variable.states.map((state) => button(labelOf(variable, state), () => answer(state)));
  }
  // The arrow keys change a menu at each step, so its choice needs confirming.
  let chosen = null;
  const onChoose = (state) => {
    chosen = state;
  };
  const menu = stateMenu(variable, { chosen, nullLabel: "Choose…", onChoose });
  const confirm = () => (chosen === null ? menu.focus() : answer(chosen));
  return [menu, button("Answer", confirm, "primary")];
}

function numberControls(variable, answer, buttonClass) {
  if (!takesNumber(variable)) {
    return [];
  }
  const input = numberInput(variable);
  const confirm = () => {
    const typed = input.value.trim();
    if (typed) {
      answer(typed);
    } else {
      input.focus();
    }
  };
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") {
      confirm();
    }
  });
  return [withUnit(input, variable), button("Answer", confirm, buttonClass)];
}
