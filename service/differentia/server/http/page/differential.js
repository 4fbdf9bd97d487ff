// The card with the ranked diseases, from POST /v1/diagnose. One can be opened to see why.

import { LatestWork, withoutAdvice } from "./api.js";
import { bar, byId, element, fill, hint, isBusy, percent, rowOf, setBusy, small } from "./dom.js";
import { explanationView } from "./explanation.js";
import { triageView, urgentDiseases } from "./triage.js";

const TYPICAL_FINDINGS_SHOWN = 6;
const GENES_SHOWN = 4;
const RANGES = "The 95% ranges reflect how many cases the network learnt from.";
const QUALITIES = {
  QUALITY_EXACT: "Exact inference",
  QUALITY_ESTIMATED: "Estimated",
  QUALITY_UNRELIABLE: "Unreliable",
};

export class DifferentialCard {
  #card = byId("differential-card");
  #content = byId("differential");
  #explaining;
  #onLookFor;

  #shown = null; // as { diagnosis, body, network, isEmpty }
  #openedId = null;
  #wantsPrint = false;

  constructor(api, { onLookFor }) {
    this.#explaining = new LatestWork(api);
    this.#onLookFor = onLookFor;
  }

  get hasGenes() {
    return this.#shown?.diagnosis.diseases.some((disease) => disease.genes) ?? false;
  }

  /** Dim the answer while a new one is awaited. */
  wait() {
    this.#explaining.cancel();
    setBusy(this.#card, true);
  }

  /** Draw the diagnosis that the server gave for a request's `body`. */
  draw(diagnosis, body, network, isEmpty) {
    this.#shown = { diagnosis, body, network, isEmpty };
    this.#card.classList.remove("stale");
    fill(byId("quality"), qualityTag(diagnosis.report));
    fill(byId("triage"), !isEmpty && triageView(diagnosis.triage));
    this.#drawDiseases();
    setBusy(this.#card, false);
    if (this.#wantsPrint) {
      this.printWhenCurrent();
    }
  }

  /** Keep the last answer in view, marked as that of other findings. */
  markStale() {
    if (!isBusy(this.#card)) {
      return; // it is the answer to these findings, and something else has failed
    }
    setBusy(this.#card, false);
    this.#wantsPrint = false;
    if (this.#shown) {
      this.#card.classList.add("stale");
      fill(byId("quality"), element("span", { className: "tag unreliable" }, "Out of date"));
    } else {
      this.clear("There is no answer yet.");
    }
  }

  clear(reason) {
    this.#shown = null;
    fill(byId("quality"));
    fill(byId("triage"));
    fill(this.#content, hint(reason));
  }

  /** Print the page, once any answer that is awaited has come. */
  printWhenCurrent() {
    this.#wantsPrint = isBusy(this.#card);
    if (!this.#wantsPrint) {
      window.print();
    }
  }

  #drawDiseases() {
    const { diagnosis, isEmpty } = this.#shown;
    const { diseases } = diagnosis;
    const focusedId = document.activeElement.closest("#differential li[data-id]")?.dataset.id;
    const possible = diseases.filter((disease) => disease.probability > 0);
    const urgent = isEmpty ? [] : urgentDiseases(diagnosis.triage);
    const unlisted = urgent.filter(({ id }) => !possible.some((disease) => disease.id === id));
    const rows = [...possible, ...unlisted].map((disease) =>
      diseaseRow(disease, disease.id === this.#openedId, () => this.#toggle(disease.id)),
    );
    const someAreRuledOut = possible.length < diseases.length;
    const isCalibrated = diseases.some((disease) => "calibrated_probability" in disease);
    fill(
      this.#content,
      notesAbove(diagnosis, isEmpty),
      element("ol", {}, rows),
      someAreRuledOut && hint("The rest are ruled out, unless an answer is wrong."),
      diseases.some((disease) => "low" in disease) && hint(RANGES),
      isCalibrated && hint("These probabilities are calibrated."),
    );
    rowOf(this.#content, focusedId)?.firstChild.focus();
    this.#explainOpened();
  }

  #toggle(id) {
    this.#openedId = this.#openedId === id ? null : id;
    this.#drawDiseases();
  }

  #explainOpened() {
    const panel = this.#content.querySelector(".why");
    if (!panel) {
      this.#explaining.cancel();
      return;
    }
    const { body, network } = this.#shown;
    const request = { ...body, disease: this.#openedId, top: TYPICAL_FINDINGS_SHOWN };
    this.#explaining.run(
      async (call) => {
        fill(panel, explanationView(await call("explain", request), network, this.#onLookFor));
      },
      (error) => fill(panel, hint(withoutAdvice(error.message))),
    );
  }
}

function qualityTag(report) {
  const className = `tag ${report.quality.replace("QUALITY_", "").toLowerCase()}`;
  return element("span", { className }, QUALITIES[report.quality]);
}

/** Show the warnings. A case starts empty, so there a hint stands in for NO_FINDINGS. */
function notesAbove({ warnings, warning_codes: codes }, isEmpty) {
  const paragraph = (text) => element("p", { className: "warning" }, withoutAdvice(text));
  if (!isEmpty) {
    return warnings.map(paragraph);
  }
  const others = warnings.filter((_, index) => codes[index] !== "NO_FINDINGS");
  return [hint("With no findings yet, these are the network’s priors."), ...others.map(paragraph)];
}

function diseaseRow(disease, isOpen, toggle) {
  const chance = disease.calibrated_probability ?? disease.probability;
  const error = "standard_error" in disease && small(`± ${percent(disease.standard_error)}`);
  const range = "low" in disease && small(`${percent(disease.low)} to ${percent(disease.high)}`);
  const summary = element(
    "button",
    { className: "disease", "aria-expanded": isOpen, onclick: toggle },
    element("span", { className: "name" }, disease.name, small(detailsOf(disease))),
    element(
      "span",
      { className: "chance" },
      disease.observed ? "observed" : [percent(chance), error, range],
    ),
    bar(disease.observed ? 0 : chance),
  );
  const panel = isOpen && element("div", { className: "why" }, hint("Weighing the findings…"));
  return element("li", { "data-id": disease.id }, summary, panel);
}

function detailsOf({ id, genes = [], codes = [], urgency, prior }) {
  const details = [genes.slice(0, GENES_SHOWN).join(", "), ...codes];
  if (id.includes(":")) {
    details.push(id); // a code, such as OMIM:154700
  }
  if (urgency) {
    details.push(`urgency\u00a0${urgency}`);
  }
  if (prior !== undefined) {
    details.push(`prior\u00a0${percent(prior)}`);
  }
  return details.filter(Boolean).join(" · ");
}
