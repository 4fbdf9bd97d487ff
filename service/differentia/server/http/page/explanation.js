// Why a disease has its probability, from POST /v1/explain.
//
// A finding's weight is the change that it makes to the disease's log odds, so e to that power
// is the factor by which it multiplies the odds.

import { bar, button, element, hint, small } from "./dom.js";
import { labelOf } from "./network.js";

const SMALL_WEIGHT = 0.05; // less moves the odds by under about 5%, and gets no number

export function explanationView({ findings, typical_findings: typical }, network, onLookFor) {
  const sizes = findings.map((finding) => Math.abs(finding.log_odds_change ?? 0));
  const fullBar = Math.max(1, ...sizes);
  const rowFor = (finding) => influenceRow(finding, network, fullBar);

  // They come sorted from the strongest for it to the strongest against it.
  const inFavour = findings.filter((finding) => weightOf(finding) > 0);
  const against = findings.filter((finding) => weightOf(finding) < 0).reverse();
  return [
    side("Speaks for it", inFavour.map(rowFor)),
    side("Speaks against it", against.map(rowFor)),
    typical.length > 0 && typicalView(typical, network, onLookFor),
  ];
}

/** JSON has no infinity, so a finding that settles the matter has `decisive` and no number. */
function weightOf(finding) {
  const infinite = finding.decisive === "for" ? Infinity : -Infinity;
  return finding.log_odds_change ?? infinite;
}

function side(heading, rows) {
  const content = rows.length > 0 ? element("ul", {}, rows) : hint("Nothing.");
  return element("div", {}, element("h3", {}, heading), content);
}

function influenceRow(finding, network, fullBar) {
  const name = network.has(finding.id) ? network.titleOf(finding.id) : finding.name;
  const state = labelOf(network.variable(finding.id), finding.state);
  const weight = weightOf(finding);
  return element(
    "li",
    { title: finding.source ?? "" },
    element("span", {}, `${name}: ${state}`),
    small(finding.decisive ? "decisive" : factorText(weight)),
    bar(Math.abs(weight) / fullBar, weight > 0 ? "for" : "against"),
  );
}

function factorText(weight) {
  if (Math.abs(weight) < SMALL_WEIGHT) {
    return "a little";
  }
  const factor = Number(Math.exp(Math.abs(weight)).toPrecision(2));
  return weight > 0 ? `× ${factor}` : `÷ ${factor}`;
}

function typicalView(findings, network, onLookFor) {
  const chips = findings.map(({ id }) =>
    button(`+ ${network.titleOf(id)}`, () => onLookFor(id), "chip"),
  );
  return element("div", { className: "typical" }, element("h3", {}, "Look for"), chips);
}
