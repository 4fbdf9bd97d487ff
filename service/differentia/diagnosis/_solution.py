"""Finding one patient's probabilities: by the engines, or from the network's table of likelihoods."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._inference import Inference
from differentia.diagnosis._levels import LevelChance, inferred_level_chances
from differentia.diagnosis._likelihoods import LikelihoodTable, bayes_rule, log_of
from differentia.diagnosis._patient import Patient
from differentia.diagnosis._prepared import Prepared
from differentia.messages.answers import InferenceReport, Quality
from differentia.messages.notices import Notice
from differentia.messages.requests import Checkpoint
from differentia.vocabulary import Evidence
from differentia_store.network import FloatArray
from differentia_store.network.knowledge import present_states


class Solution(NamedTuple):
    """All that a differential needs of one patient. It keeps none of the engine's work, so a chunk of them is small."""

    probabilities: FloatArray  # of each disease
    report: InferenceReport
    notices: tuple[Notice, ...]
    present: Sequence[int]  # the findings that want an explanation
    red_flags: Sequence[int]  # those that are raised
    standard_errors: FloatArray | None = None  # if it was sampled
    level_chances: Sequence[LevelChance] = ()  # unless they are sums of the probabilities, or triage is not wanted
    case_notices: tuple[Notice, ...] = ()  # about the case that the patient came in, such as its saved settings


def from_inference(patient: Patient, inference: Inference, checkpoint: Checkpoint, triages: bool = True) -> Solution:
    """Read a run of `Patient.infer_diseases`. If it `triages`, that can take another run for each level."""
    prepared = patient.prepared
    probabilities = prepared.disease_probabilities(inference)
    level_chances = inferred_level_chances(prepared, inference, probabilities, checkpoint) if triages else []
    return Solution(
        probabilities,
        inference.report,
        notices=inference.warnings + prepared.priors.notices + patient.notices,
        present=wanting_explanation(prepared, patient.evidence),
        red_flags=raised_red_flags(prepared, patient.evidence),
        standard_errors=inference.errors_of_states(prepared.disease_variables, prepared.disease_states),
        level_chances=level_chances,
    )


def from_table(patient: Patient, table: LikelihoodTable) -> Solution | None:
    """Return None if the table does not cover the findings, or they are impossible. The engines then say why."""
    prepared = patient.prepared
    evidence = patient.evidence
    if not evidence.states or not table.covers(evidence):
        return None
    likelihoods = []
    for finding, state in evidence.states.items():
        likelihoods.append(table.likelihoods(finding, state, evidence.weights.get(finding)))
    log_likelihoods = log_of(likelihoods).sum(axis=0, keepdims=True)
    (probabilities,), (log_evidence,) = bayes_rule(prepared.priors.probabilities, log_likelihoods)
    if np.isnan(log_evidence):
        return None
    return Solution(
        probabilities,
        InferenceReport(Quality.EXACT, "direct", min(float(log_evidence), 0.0)),
        notices=patient.notices,
        present=wanting_explanation(prepared, evidence),
        red_flags=raised_red_flags(prepared, evidence),
    )


def wanting_explanation(prepared: Prepared, evidence: Evidence) -> list[int]:
    links = prepared.explaining_links
    return links.present_among(evidence.stated) if links else []


def raised_red_flags(prepared: Prepared, evidence: Evidence) -> list[int]:
    """Return the red flags that are present. In an ontology, so is one with a narrower term that is."""
    if not prepared.red_flags:
        return []
    hierarchy = prepared.lexicon.hierarchy
    present = set()
    for finding in evidence.states:
        states = prepared.variables[finding].states
        can_raise_one = finding in prepared.red_flags or (hierarchy and states)
        if can_raise_one and evidence.favours(finding, present_states(states)):
            present.add(finding)
            if hierarchy:
                present.update(hierarchy.ancestors(finding))
    return sorted(present & prepared.red_flags.keys())
