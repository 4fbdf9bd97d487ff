"""Why a disease has its probability.

A finding's weight of evidence (Good, 1950) is what it adds to the disease's log odds, given all the other findings:

    log odds(disease | all findings) - log odds(disease | all but this one)

An explanation also says what caused the present findings, which typical ones are still unknown, and which of the
network's numbers matter most.
"""

import math
from dataclasses import replace

import numpy as np

from differentia.diagnosis._attribution import attribution, triggered_findings
from differentia.diagnosis._differentials import Differentials
from differentia.diagnosis._grounds import grounds_fields
from differentia.diagnosis._layout import parents_of_noisy_ors
from differentia.diagnosis._leaving_out import LeavingOut
from differentia.diagnosis._patient import Patient, read_patient
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._sensitivity import sensitivities
from differentia.diagnosis._solution import from_inference
from differentia.diagnosis._typical import typical_findings
from differentia.diagnosis._what_if import WhatIf
from differentia.messages.answers import Explanation, Influence, Sensitivity
from differentia.messages.genes import candidates_in
from differentia.messages.notices import Notice, warning_fields
from differentia.messages.requests import UNCERTAIN, Checkpoint, ExplanationRequest
from differentia.vocabulary import Evidence, described, listed
from differentia_store.network import Disease, Variable
from differentia_store.network.knowledge import source_text

_NO_CHANGE = 1e-11  # in log odds; less is rounding error
_MOST_STATES_NAMED = 12  # as possible; beyond that, those that are ruled out are named


def explain(prepared: Prepared, request: ExplanationRequest, checkpoint: Checkpoint) -> Explanation:
    """Explain the disease that the request names, or else the likeliest."""
    patient = read_patient(prepared, request.findings, request.priors, checkpoint)
    named = prepared.lexicon.diseases.among([request.disease] if request.disease else [])
    inference = patient.infer_diseases(request.options, checkpoint)
    solution = from_inference(patient, inference, checkpoint, triages=False)
    differentials = Differentials(patient.prepared, {0: solution}, risk=None)
    ranking = differentials.ranking(1, named)
    (posterior,) = differentials.posteriors(0, ranking)
    disease = prepared.diseases[ranking.diseases.item()]

    triggered = triggered_findings(patient)
    targets = np.union1d([disease.variable], parents_of_noisy_ors(patient.model, triggered))
    what_if = WhatIf(patient, patient.evidence.states, targets, request.options, checkpoint)
    leaving_out = LeavingOut(what_if, disease)
    influences = []
    attributions = []
    for finding in sorted(patient.evidence.stated):
        influences.append(_influence(patient, leaving_out, finding, disease))
        if finding in triggered:
            attributions.append(attribution(what_if, leaving_out, inference, finding, request.top))
    influences.sort(key=lambda influence: (-influence.log_odds_change, influence.id))
    attributions.sort(key=lambda finding: (-finding.leak, finding.id))

    typical = typical_findings(what_if, disease, request.top)
    sensitive_numbers: tuple[Sensitivity, ...] = ()
    left_out: tuple[Notice, ...] = ()
    if request.sensitivity:
        overridden = [prepared.diseases[prepared.lexicon.diseases.find(name)].variable for name, _ in request.priors]
        sensitive_numbers, left_out = sensitivities(what_if, disease, request.top, overridden)

    report, warnings = what_if.verdict(inference)
    return Explanation(
        revision=prepared.revision,
        disease=posterior,
        findings=tuple(influences),
        typical_findings=typical,
        attributions=tuple(attributions),
        report=report,
        **warning_fields(warnings + left_out + differentials.notices(0)),
        sensitivities=sensitive_numbers,
        **grounds_fields(prepared, patient.evidence),
    )


def _influence(patient: Patient, leaving_out: LeavingOut, finding: int, disease: Disease) -> Influence:
    before, variance = leaving_out.log_odds_without(finding)
    change = _log_odds_change(before, leaving_out.log_odds)
    decisive = None
    if not math.isfinite(change):
        decisive = "for" if change > 0 else "against"

    variable = patient.prepared.variables[finding]
    if finding in patient.evidence.by_genes:
        variable, observation = _as_candidate_genes(variable, patient, finding, disease)
    else:
        observation = _observation(variable, patient.evidence, finding)
    source = source_text(variable, disease.id, observation) or None
    standard_error = math.sqrt(variance) or None
    return Influence(variable.id, variable.name, observation, change, standard_error, decisive, variable.codes, source)


def _log_odds_change(before: float, after: float) -> float:
    is_same = after == before or abs(after - before) < _NO_CHANGE  # both may be infinite
    return 0.0 if is_same else after - before


def _as_candidate_genes(variable: Variable, patient: Patient, finding: int, disease: Disease) -> tuple[Variable, str]:
    """Name the weights that genes put on a disease's variable, and say whether the genes are this disease's."""
    if finding != disease.variable:
        return replace(variable, name=f"Candidate genes of {variable.name}", codes=()), "another's"
    symbols = {symbol.upper() for symbol in disease.genes}
    its_candidates = [candidate for candidate in candidates_in(patient.findings.genes) if candidate.symbol in symbols]
    whose = "one of its own" if its_candidates else "another's"
    if any(candidate.detail for candidate in its_candidates):
        whose = ", ".join(map(str, its_candidates))
    return replace(variable, name="Candidate genes", codes=()), whose


def _observation(variable: Variable, evidence: Evidence, finding: int) -> str:
    """Put what was observed into words: "38.5 C", "yes", "mild or moderate" or "probably yes"."""
    if not variable.states:
        return described(variable, evidence.numbers[finding])
    if evidence.stated[finding] != UNCERTAIN:
        return variable.states[evidence.stated[finding]]
    weights = evidence.weights[finding]
    ruled_out = [variable.states[state] for state in np.flatnonzero(weights == 0)]
    if ruled_out and np.count_nonzero(weights) > _MOST_STATES_NAMED:
        return f"not {listed(ruled_out)}"
    favoured = " or ".join(variable.states[state] for state in np.flatnonzero(weights == weights.max()))
    is_plain_choice = " or " in favoured and len(set(weights)) <= 2
    return favoured if is_plain_choice else f"probably {favoured}"
