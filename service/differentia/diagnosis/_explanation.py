"""Why a disease has its probability: each finding's weight of evidence, and what caused the present ones."""

import math
from dataclasses import replace

import numpy as np

from differentia.diagnosis._differential import differential
from differentia.diagnosis._inference import Inference
from differentia.diagnosis._leaving_out import LeavingOut
from differentia.diagnosis._measurements import described
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._priors import with_priors
from differentia.diagnosis._sensitivity import sensitivities
from differentia.diagnosis._typical import typical_findings
from differentia.diagnosis._what_if import WhatIf
from differentia.messages.answers import Attribution, Cause, Explanation, Influence
from differentia.messages.notices import warning_fields
from differentia.messages.requests import UNCERTAIN, Checkpoint, DiagnosisRequest, ExplanationRequest
from differentia.vocabulary import Evidence
from differentia_store.network import Disease, Variable
from differentia_store.network.knowledge import source_text

_NO_CHANGE = 1e-11


def explain(prepared: Prepared, request: ExplanationRequest, checkpoint: Checkpoint) -> Explanation:
    given, top = prepared.lexicon.evidence(request.findings), request.top
    prepared, chosen = with_priors(prepared, request.priors, checkpoint), (request.disease,) * bool(request.disease)
    leading = DiagnosisRequest(request.findings, 1, request.options, chosen)
    found = differential(prepared, given, leading, checkpoint)
    prepared, evidence, (posterior,) = found.prepared, given.states, found.diseases
    disease, model = prepared.diseases[prepared.lexicon.diseases.by_id[posterior.id]], prepared.model
    starts = model.tables.scope_start
    triggered = [
        each
        for each, state in evidence.items()
        if given.stated[each] == model.triggered_state[each]
        and (state != UNCERTAIN or starts[each] == starts[each + 1])
    ]
    parents = [model.link_parent[model.link_start[each] : model.link_start[each + 1]] for each in triggered]
    targets = np.flatnonzero(np.bincount(np.concatenate([[disease.variable], *parents])))
    what_if = WhatIf(prepared, evidence, targets, request.options, checkpoint)

    leaving_out, influences, attributions = LeavingOut(what_if, disease), [], []
    for finding in evidence:
        before, variance = leaving_out.log_odds_without(finding)
        change = _log_odds_change(before, leaving_out.log_odds)
        influences.append(_influence(prepared, given, finding, disease, change, variance))
        if finding in triggered:
            without = leaving_out.causes_without(finding) or _without(what_if, finding, found.inference)
            attributions.append(_attribution(prepared, finding, *without, top))
    typical = typical_findings(what_if, given, disease, top)
    overridden = [prepared.diseases[prepared.lexicon.diseases.find(name)].variable for name, _ in request.priors]
    numbers, left_out = sensitivities(what_if, disease, top, overridden) if request.sensitivity else ((), ())
    report, warnings = what_if.verdict(found.inference)
    return Explanation(
        revision=prepared.revision,
        disease=posterior,
        findings=tuple(sorted(influences, key=lambda each: (-each.log_odds_change, each.id))),
        typical_findings=typical,
        attributions=tuple(sorted(attributions, key=lambda each: (-each.leak, each.id))),
        report=report,
        **warning_fields(warnings + left_out + found.notices),
        sensitivities=numbers,
    )


def _log_odds_change(before: float, after: float) -> float:
    is_same = after == before or abs(after - before) < _NO_CHANGE  # both may be infinite
    return 0.0 if is_same else after - before


def _influence(
    prepared: Prepared, given: Evidence, finding: int, disease: Disease, change: float, variance: float
) -> Influence:
    variable = prepared.variables[finding]
    if finding in given.by_genes:
        is_raised = (
            finding == disease.variable and given.weights[finding][disease.state] == given.weights[finding].max()
        )
        name = "Candidate genes" if finding == disease.variable else f"Candidate genes of {variable.name}"
        variable, seen = replace(variable, name=name, codes=()), "one of its own" if is_raised else "another's"
    else:
        seen = _seen(variable, given, finding)
    decisive = None if math.isfinite(change) else "for" if change > 0 else "against"
    source = source_text(variable, disease.id, seen)
    error = math.sqrt(variance) or None
    return Influence(variable.id, variable.name, seen, change, error, decisive, variable.codes, source or None)


def _seen(variable: Variable, given: Evidence, finding: int) -> str:
    if not variable.states:
        return described(variable, given.numbers[finding])
    if given.stated[finding] != UNCERTAIN:
        return variable.states[given.stated[finding]]
    weights = given.weights[finding]
    best = " or ".join(variable.states[state] for state in np.flatnonzero(weights == weights.max()))
    return best if " or " in best and len(set(weights)) <= 2 else f"probably {best}"


def _without(what_if: WhatIf, finding: int, base: Inference) -> tuple[Inference, float]:
    """Infer with a finding's leak made certain, which leaves it out and yet keeps it present for its children."""
    without = what_if.given(what_if.evidence, what_if.prepared.with_certain_leak(finding)) or base
    return without, base.result.log_evidence - without.result.log_evidence


def _attribution(prepared: Prepared, finding: int, without: Inference, log_chance: float, top: int) -> Attribution:
    """A link that fires makes the finding certain, so P(it fired, findings) = P(cause, other findings) * strength."""
    model = prepared.model
    links = slice(model.link_start[finding], model.link_start[finding + 1])
    parents, states = model.link_parent[links], model.link_state[links]
    with np.errstate(divide="ignore"):
        logs = np.log(np.append(without.of_states(parents, states, np.zeros(len(states))), 1))
        logs += np.log(np.append(model.link_strength[links], model.leaks[finding]))
    fired = np.exp(np.minimum(logs - log_chance, 0))
    best = np.argsort(-fired[:-1], kind="stable")[: top or None]
    rows = zip(parents[best].tolist(), states[best].tolist(), fired[best].tolist(), strict=True)
    causes = [Cause(*prepared.lexicon.name_of(parent, state), chance) for parent, state, chance in rows if chance > 0]
    variable = prepared.variables[finding]
    return Attribution(variable.id, variable.name, tuple(causes), float(fired[-1]))
