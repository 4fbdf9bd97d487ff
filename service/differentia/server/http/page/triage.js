// The banner that says how urgent the case is, and why.

import { element, percent, small } from "./dom.js";

const DISEASES_SHOWN = 3;
const CALMEST_LEVEL = 3; // from here on, all levels have one colour

/** Takes a diagnosis's `triage`, which a network with no urgencies lacks. */
export function triageView(triage) {
  if (!triage) {
    return null;
  }
  if (triage.urgency === null) {
    const heading = element("strong", {}, "No urgency");
    return element("div", { className: "triage" }, heading, "No level is likely enough.");
  }

  const reasons = triage.findings.map((finding) => `${finding.name} (red flag)`);
  for (const disease of urgentDiseases(triage)) {
    const chance = disease.observed ? "(observed)" : percent(disease.probability);
    reasons.push(`${disease.name}\u00a0${chance}`);
  }
  return element(
    "div",
    { className: `triage level-${Math.min(triage.urgency, CALMEST_LEVEL)}` },
    element("strong", {}, triage.name || `Urgency ${triage.urgency}`, small(scaleOf(triage))),
    element(
      "span",
      {},
      triage.advice && element("b", {}, triage.advice),
      `Because of ${reasons.join(" · ")}`,
      triage.from_priors && small("This comes from how common they are, not from these findings."),
    ),
  );
}

/** Return the diseases that the banner names. */
export function urgentDiseases(triage) {
  return triage?.diseases.slice(0, DISEASES_SHOWN) ?? [];
}

function scaleOf({ urgency, name, probabilities }) {
  const least = Math.max(urgency, ...Object.keys(probabilities));
  return name ? `Urgency ${urgency} of ${least}` : `1 is the most urgent, and ${least} the least`;
}
