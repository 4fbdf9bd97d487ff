"""The ranked differential."""

from collections.abc import Sequence

import numpy as np

from differentia._requests import DiagnosisRequest, Options
from differentia._results import Diagnosis, Posterior
from differentia.diagnosis._calibration import tempered, unexplained_warnings
from differentia.diagnosis._lexicon import Evidence
from differentia.diagnosis._prepared import Inference, Prepared
from differentia.diagnosis._prevalence import with_priors
from differentia.inference._problem import Checkpoint, FloatArray
from differentia_store.network import Disease

# Equal diseases can differ in their last bits, from the order of sums. They must still rank as a tie.
TIE = 1 - 1e-13


def diagnose(prepared: Prepared, request: DiagnosisRequest, checkpoint: Checkpoint) -> Diagnosis:
    return differential(prepared, prepared.lexicon.evidence(request.findings), request, checkpoint)


def posteriors_of(
    prepared: Prepared, evidence: dict[int, int], options: Options, checkpoint: Checkpoint
) -> tuple[Inference, FloatArray]:
    """Return the inference, and each disease's probability."""
    inference = prepared.infer(evidence, prepared.dependent_diseases, options, checkpoint)
    return inference, inference.of_states(prepared.disease_variables, prepared.disease_states, prepared.priors[0])


def differential(
    prepared: Prepared, evidence: Evidence, request: DiagnosisRequest, checkpoint: Checkpoint
) -> Diagnosis:
    prepared.require_diseases()
    prepared, diseases = with_priors(prepared, request.priors, checkpoint).given(evidence), prepared.diseases
    candidates = [*{prepared.lexicon.diseases.find(name) for name in request.candidates}]
    inference, probabilities = posteriors_of(prepared, evidence.states, request.options, checkpoint)
    priors, prior_warnings = prepared.priors
    errors = inference.errors_of_states(prepared.disease_variables, prepared.disease_states)
    calibrated = tempered(probabilities, prepared.temperature) if prepared.temperature else None
    warnings = inference.warnings + prior_warnings + prepared.notices
    if prepared.sole_variable is not None:
        warnings = unexplained_warnings(prepared, evidence.states, int(probabilities.argmax())) + warnings
    if candidates:
        listed = np.full(len(diseases), -1.0)
        listed[candidates] = probabilities[candidates]
        probabilities = listed
    posteriors = [
        Posterior(
            id_,
            diseases[at].name,
            -negated,
            priors.item(at),
            None if errors is None else errors.item(at),
            None if calibrated is None else calibrated.item(at),
        )
        for negated, id_, at in _rank(probabilities, diseases, request.top)
    ]
    return Diagnosis(prepared.revision, tuple(posteriors), inference.report, warnings)


def _rank(probabilities: FloatArray, diseases: Sequence[Disease], top: int) -> list[tuple[float, str, int]]:
    """Return (-probability, id, position) for the `top` diseases, or all if it is 0. Negative ones are left out."""
    least = np.partition(probabilities, -top)[-top] * TIE if 0 < top < len(probabilities) else 0.0
    (positions,) = (probabilities >= max(least, 0)).nonzero()
    ranked, leader = [], 2.0
    for probability, at in sorted(
        zip(probabilities[positions].tolist(), positions.tolist(), strict=True), reverse=True
    ):
        leader = leader if probability >= leader * TIE else probability
        ranked.append((-leader, diseases[at].id, at))
    return sorted(ranked)[: top or None]
