"""How urgent a patient is: the chance of a disease at least as urgent as each level, and the red flags."""

import math

import numpy as np

from differentia.diagnosis._inference import Inference
from differentia.diagnosis._prepared import Prepared
from differentia.errors import NoEstimateError, TooExpensiveError
from differentia.inference import EVIDENCE, solve, variance_of_log_ratio
from differentia.messages.answers import Concern, Triage
from differentia.messages.notices import Notice
from differentia.messages.requests import Checkpoint
from differentia.vocabulary import Evidence
from differentia_store.network import FloatArray
from differentia_store.network.knowledge import present_states

_ERRORS = 3  # standard errors, within which a sampled probability may be on either side of the risk
_UNRELIABLE_MARGIN = 0.02
_LEAST_SHARE = 0.01  # of a level's probability, for a disease to be listed


def triage_of(
    prepared: Prepared,
    evidence: Evidence,
    inference: Inference,
    chances: FloatArray,
    risk: float,
    checkpoint: Checkpoint,
) -> tuple[Triage | None, tuple[Notice, ...]]:
    if not (prepared.levels or prepared.red_flags):
        return None, ()
    flags, probabilities, margins, chance = _red_flags(prepared, evidence), {}, {}, 0.0
    for level, chosen in prepared.levels.items():
        found, margins[level] = _any_of(prepared, inference, chances, chosen, checkpoint)
        probabilities[level] = chance = min(max(found, chance), 1.0)  # a sampler's error could make them fall
    reached = [level for level, chance in probabilities.items() if 0 < chance + margins[level] >= risk]
    urgency = min([*reached, *(each.urgency for each in flags)], default=None)
    if urgency is None:
        return Triage(None, probabilities, (), ()), ()
    notices, diseases = [], list[Concern]()
    if urgency in reached:
        chance, chosen = probabilities[urgency], prepared.levels[urgency]
        for at in chosen[np.argsort(-chances[chosen], kind="stable")].tolist():
            if chances[at] < _LEAST_SHARE * chance and diseases:
                break
            disease = prepared.diseases[at]
            diseases.append(Concern(disease.id, disease.name, disease.urgency or 0, float(chances[at])))
        if chance - margins[urgency] < risk:
            text = (
                f"The sampled probability of urgency {urgency} is too near the risk to tell, so triage errs toward it."
            )
            notices.append(Notice("TRIAGE_NEAR_THRESHOLD", text))
    findings = tuple(each for each in flags if each.urgency == urgency)
    return Triage(urgency, probabilities, tuple(diseases), findings), tuple(notices)


def _red_flags(prepared: Prepared, evidence: Evidence) -> list[Concern]:
    variables, flags, hierarchy = prepared.variables, prepared.red_flags, prepared.lexicon.hierarchy
    given = [at for at in evidence.states if at in flags or (hierarchy and flags and variables[at].states)]
    present = {at for at in given if evidence.favours(at, present_states(variables[at].states))}
    if hierarchy:
        present = present.union(*map(hierarchy.ancestors, present))
    return [Concern(variables[at].id, variables[at].name, flags[at]) for at in sorted(present) if at in flags]


def _any_of(
    prepared: Prepared, inference: Inference, chances: FloatArray, chosen: np.ndarray, checkpoint: Checkpoint
) -> tuple[float, float]:
    """Return the probability of at least one of the diseases, and how far off sampling may have left it.

    That is 1 less the ratio of the evidence with them all absent to the evidence itself.
    """
    problem, sampling = inference.problem, inference.result.sampling
    if prepared.sole_variable is not None and not sampling:
        return float(chances[chosen].sum()), 0.0
    variables, states = prepared.disease_variables[chosen], prepared.disease_states[chosen]
    by_variable = np.minimum(np.bincount(variables, chances[chosen], len(prepared.model.depth)), 1)
    first_slot = np.full(len(by_variable), -1)
    first_slot[problem.variables] = problem.slot_start[:-1]
    none_outside = float((1 - by_variable[first_slot < 0]).prod())  # these are observed, or roots that nothing touches
    inside, errors = by_variable[problem.variables], inference.errors_of_states(variables, states)
    least, most = float(inside.max(initial=0)), min(float(inside.sum()), 1.0)
    chance, margin = most, 0.0 if errors is None else _ERRORS * float(errors.sum())
    if least < most:
        log_weights = problem.log_weights.copy()
        log_weights[(first_slot[variables] + states)[first_slot[variables] >= 0]] = -np.inf
        without, plan = problem._replace(log_weights=log_weights), inference.result.plan
        checkpoint()
        try:
            result = plan.run(without, checkpoint, EVIDENCE) if plan else None
            result = result or solve(without, inference.options, checkpoint, wanted=EVIDENCE)
        except (NoEstimateError, TooExpensiveError):  # so little is left that it underflows
            result = None
        chance = -math.expm1(min(result.log_evidence - inference.result.log_evidence, 0)) if result else 1.0
        chance = min(max(chance, least), most)
        if sampling or (result and result.sampling):
            error = (1 - chance) * math.sqrt(variance_of_log_ratio(result, inference.result)) if result else 0.0
            margin = min(_ERRORS * error, most - least + margin)
    if sampling and sampling.doubt:
        margin = max(margin, most - chance, _UNRELIABLE_MARGIN)
    return chance + (1 - chance) * (1 - none_outside), margin * none_outside
