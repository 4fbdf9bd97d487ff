// The card that says whether to test, treat or wait, from POST /v1/decide.

import { LatestWork, withoutAdvice } from "./api.js";
import { button, byId, element, fill, hint, percent, setBusy, small } from "./dom.js";

export class DecisionCard {
  #card = byId("decision-card");
  #content = byId("decision");
  #deciding;
  #onResult;

  /** `onResult` takes the id of a test whose result the user wants to give. */
  constructor(api, { onResult }) {
    this.#deciding = new LatestWork(api);
    this.#onResult = onResult;
  }

  /** Dim the advice while a new one is awaited. */
  wait() {
    this.#deciding.cancel();
    setBusy(this.#card, true);
  }

  /** Advice for other findings must never stay in view. */
  clear(reason) {
    if (!this.#card.hidden) {
      setBusy(this.#card, false);
      fill(this.#content, hint(reason));
    }
  }

  /** Ask about a request's `body`. `shown` are the warnings that the page has already. */
  ask(body, network, shown) {
    this.#card.hidden = !network.hasActions;
    if (!network.hasActions) {
      return;
    }
    this.#deciding.run(
      async (call) => this.#draw(await call("decide", body), shown),
      (error) => this.clear(withoutAdvice(error.message)),
    );
  }

  #draw(decision, shown) {
    const { test, plan } = decision;
    const warnings = decision.warnings.filter((text) => !shown.includes(text));
    setBusy(this.#card, false);
    fill(
      this.#content,
      element("p", { className: "ask" }, test ? `Test first: ${plan.name}` : plan.name),
      warnings.map((text) => element("p", { className: "warning" }, withoutAdvice(text))),
      test && branchesView(plan),
      test && button(`Give the result of ${plan.name}`, () => this.#onResult(test), "chip"),
      lossesView(decision),
      firmnessTexts(decision).map(hint),
    );
  }
}

function branchesView({ next }) {
  const rows = next.map((step) =>
    element(
      "li",
      {},
      `If ${step.label} `,
      small(`(${percent(step.probability)})`),
      ": ",
      element("b", {}, step.name),
      step.next && branchesView(step),
    ),
  );
  return element("ul", { className: "plan" }, rows);
}

function lossesView({ actions, tests }) {
  const row = (name, loss) =>
    element("tr", {}, element("td", {}, name), element("td", {}, lossText(loss)));
  return element(
    "table",
    {},
    element("tr", {}, element("th", {}, "Choice"), element("th", {}, "Expected loss")),
    actions.map((action) => row(action.name, action.expected_loss)),
    tests.map((test) => row(`${test.name} first`, test.expected_loss)),
  );
}

function firmnessTexts({ actions, tests, driver, tipping_point: tipping }) {
  const names = new Map([...actions, ...tests].map(({ id, name }) => [id, name]));
  const texts = [];
  if (driver?.thresholds.length > 0) {
    const [lowest] = driver.thresholds;
    const ranges = [`${names.get(lowest.below)} below ${percent(lowest.probability)}`];
    for (const { above, probability } of driver.thresholds) {
      ranges.push(`${names.get(above)} from ${percent(probability)}`);
    }
    const standing = `${driver.name} is at ${percent(driver.probability)}.`;
    texts.push(`${standing} The best choice is ${ranges.join("; ")}.`);
  }
  if (tipping) {
    const change = `from ${lossText(tipping.value)} to ${lossText(tipping.changed_to)}`;
    const advice = names.get(tipping.then_best);
    texts.push(`The best choice would become ${advice} if ${tipping.description} went ${change}.`);
  }
  return texts;
}

function lossText(loss) {
  return String(Number(loss.toPrecision(4)));
}
