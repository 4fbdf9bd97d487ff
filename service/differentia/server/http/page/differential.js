// The card with the ranked diseases, from POST /v1/diagnose. One can be opened to see why.

import { LatestRequest } from "./api.js";
import { bar, byId, element, fill, hint, isBusy, percent, rowOf, setBusy, small } from "./dom.js";
import { explanationView } from "./explanation.js";
import { triageView } from "./triage.js";

const TYPICAL_FINDINGS_SHOWN = 6;
const GENES_SHOWN = 4;
const QUALITIES = {
  QUALITY_EXACT: "Exact",
  QUALITY_ESTIMATED: "Estimated",
  QUALITY_UNRELIABLE: "Unreliable",
};

export class DifferentialCard {
  #card = byId("differential-card");
  #content = byId("differential");
  #diagnosisRequest;
  #explanationRequest;
  #listener;

  #asked = null; // the latest case, as { caseJson, network, isEmpty }
  #diagnosis = null;
  #openedId = null;
  #wantsPrint = false;

  /** The listener has `onLookFor(id)`, `onError(error)`, and `onGenes()` if diseases have any. */
  constructor(api, listener) {
    this.#diagnosisRequest = new LatestRequest(api);
    this.#explanationRequest = new LatestRequest(api);
    this.#listener = listener;
  }

  /** While the answer is awaited the old one is dimmed, and if none comes it is taken away. */
  update(caseJson, network, isEmpty) {
    this.#asked = { caseJson, network, isEmpty };
    this.#explanationRequest.cancel();
    setBusy(this.#card, true);
    this.#diagnosisRequest.send("diagnose", {
      body: caseJson,
      onAnswer: (diagnosis) => {
        this.#diagnosis = diagnosis;
        this.#draw();
        this.#settle();
      },
      onError: (error) => {
        this.clear("There is no answer for these findings.");
        this.#listener.onError(error);
        this.#settle();
      },
    });
  }

  clear(reason) {
    this.#diagnosisRequest.cancel();
    this.#explanationRequest.cancel();
    fill(byId("quality"));
    fill(byId("triage"));
    fill(this.#content, hint(reason));
  }

  /** Print the page, but never with an answer that is out of date. */
  printWhenCurrent() {
    this.#wantsPrint = isBusy(this.#card);
    if (!this.#wantsPrint) {
      window.print();
    }
  }

  #settle() {
    setBusy(this.#card, false);
    if (this.#wantsPrint) {
      this.printWhenCurrent();
    }
  }

  #draw() {
    const { diseases, report, triage } = this.#diagnosis;
    const focusedId = document.activeElement.closest("#differential li[data-id]")?.dataset.id;
    fill(byId("quality"), qualityTag(report));
    fill(byId("triage"), !this.#asked.isEmpty && triageView(triage));
    this.#drawDiseases();
    rowOf(this.#content, focusedId)?.firstChild.focus();
    if (diseases.some((disease) => disease.genes)) {
      this.#listener.onGenes();
    }
    this.#explainOpened();
  }

  #drawDiseases() {
    const { diseases } = this.#diagnosis;
    const possible = diseases.filter((disease) => disease.probability > 0);
    const rows = possible.map((disease) =>
      diseaseRow(disease, disease.id === this.#openedId, () => this.#toggle(disease.id)),
    );
    const someAreRuledOut = possible.length < diseases.length;
    const isCalibrated = diseases.some((disease) => "calibrated_probability" in disease);
    fill(
      this.#content,
      notesAbove(this.#diagnosis, this.#asked.isEmpty),
      element("ol", {}, rows),
      someAreRuledOut && hint("The rest are ruled out, unless an answer is wrong."),
      isCalibrated && hint("These probabilities are calibrated."),
    );
  }

  #toggle(id) {
    this.#openedId = this.#openedId === id ? null : id;
    this.#draw();
  }

  #explainOpened() {
    const panel = this.#content.querySelector(".why");
    if (!panel) {
      this.#explanationRequest.cancel();
      return;
    }
    const { caseJson, network } = this.#asked;
    this.#explanationRequest.send("explain", {
      body: { ...caseJson, disease: this.#openedId, top: TYPICAL_FINDINGS_SHOWN },
      onAnswer: (explanation) => {
        fill(panel, explanationView(explanation, network, this.#listener.onLookFor));
      },
      onError: (error) => fill(panel, hint(error.message)),
    });
  }
}

function qualityTag(report) {
  const label = QUALITIES[report.quality];
  return element("span", { className: `tag ${label.toLowerCase()}` }, label);
}

/** Show the warnings. A case starts empty, so there a hint stands in for NO_FINDINGS. */
function notesAbove({ warnings, warning_codes: codes }, isEmpty) {
  const paragraph = (text) => element("p", { className: "warning" }, text);
  if (!isEmpty) {
    return warnings.map(paragraph);
  }
  const others = warnings.filter((_, index) => codes[index] !== "NO_FINDINGS");
  return [hint("With no findings yet, these are the network’s priors."), ...others.map(paragraph)];
}

function diseaseRow(disease, isOpen, toggle) {
  const chance = disease.calibrated_probability ?? disease.probability;
  const error = "standard_error" in disease && small(`± ${percent(disease.standard_error)}`);
  const summary = element(
    "button",
    { className: "disease", "aria-expanded": isOpen, onclick: toggle },
    element("span", { className: "name" }, disease.name, small(detailsOf(disease))),
    element("span", { className: "chance" }, percent(chance), error),
    bar(chance),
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
  details.push(`prior\u00a0${percent(prior)}`);
  return details.filter(Boolean).join(" · ");
}
