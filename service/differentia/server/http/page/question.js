// The card with the best next question, from POST /v1/suggest.

import { LatestRequest } from "./api.js";
import { button, byId, element, fill, hint, isBusy, percent, setBusy } from "./dom.js";
import { numberInput, stateMenu, withUnit } from "./inputs.js";
import { noState, takesNumber, yesState } from "./network.js";

const MOST_BUTTONS = 11; // a scale from 0 to 10 still fits; more states go in a menu
const ENDINGS = {
  CONFIDENT: "One disease is far ahead, and no question would settle a more urgent one.",
  LITTLE_GAIN: "No further question would change the picture much.",
  NO_QUESTIONS: "There is nothing left to ask.",
};

export class QuestionCard {
  #card = byId("question-card");
  #content = byId("question");
  #request;
  #listener;

  /** The listener has `onAnswer(id, value)` and `onError(error)`. */
  constructor(api, listener) {
    this.#request = new LatestRequest(api);
    this.#listener = listener;
  }

  update(caseJson, network) {
    setBusy(this.#card, true);
    this.#request.send("suggest", {
      body: { ...caseJson, top: 1 },
      onAnswer: (result) => {
        setBusy(this.#card, false);
        this.#draw(result, network);
      },
      onError: (error) => {
        setBusy(this.#card, false);
        fill(this.#content, hint("There is no question until there is an answer."));
        this.#listener.onError(error);
      },
    });
  }

  clear() {
    this.#request.cancel();
    fill(this.#content);
  }

  focus() {
    byId("question-title").focus();
  }

  #draw(result, network) {
    if (result.finished) {
      const heading = element("p", { className: "ask done" }, "The interview is complete");
      fill(this.#content, heading, hint(ENDINGS[result.finish_reason]));
      return;
    }
    const [suggestion] = result.suggestions;
    const variable = network.variable(suggestion.id);
    const answer = (value) => this.#answer(variable.id, value);
    const unknown = button("Don’t know", () => answer(null));
    fill(
      this.#content,
      element("p", { className: "ask" }, variable.question || `${variable.name}?`),
      element("div", { className: "answers" }, answerControls(variable, answer), unknown),
      chanceOfYes(variable, suggestion.probability),
    );
  }

  #answer(id, value) {
    if (isBusy(this.#card)) {
      return; // the question on show is out of date, as after a double click
    }
    this.focus();
    this.#listener.onAnswer(id, value);
  }
}

function answerControls(variable, answer) {
  const yes = yesState(variable);
  const no = noState(variable);
  if (yes && no) {
    return [
      button("Yes", () => answer(yes), "primary"),
      button("No", () => answer(no), "primary"),
      ...numberControls(variable, answer, ""),
    ];
  }
  return [...numberControls(variable, answer, "primary"), ...stateControls(variable, answer)];
}

function stateControls(variable, answer) {
  if (variable.states.length <= MOST_BUTTONS) {
    return variable.states.map((state) => button(state, () => answer(state)));
  }
  // The arrow keys change a menu at each step, so its choice needs confirming.
  let chosen = null;
  const onChoose = (state) => {
    chosen = state;
  };
  const confirm = () => {
    if (chosen !== null) {
      answer(chosen);
    }
  };
  const menu = stateMenu(variable, { chosen, nullLabel: "Choose…", onChoose });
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
    }
  };
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") {
      confirm();
    }
  });
  return [withUnit(input, variable), button("Answer", confirm, buttonClass)];
}

function chanceOfYes(variable, probability) {
  if (probability === undefined || !yesState(variable)) {
    return null;
  }
  return hint(`The network’s chance that “yes” is recorded is ${percent(probability)}.`);
}
