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
  for (const disease of triage.diseases.slice(0, DISEASES_SHOWN)) {
    reasons.push(`${disease.name}\u00a0${percent(disease.probability)}`);
  }
  return element(
    "div",
    { className: `triage level-${Math.min(triage.urgency, CALMEST_LEVEL)}` },
    element("strong", {}, `Urgency ${triage.urgency}`, small("1 is the highest")),
    element("span", {}, reasons.join(" · ")),
  );
}
