"""Query: marginals, a joint distribution and the most probable explanation, for one set of findings."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from differentia.diagnosis._grounds import grounds_fields
from differentia.diagnosis._inference import NO_TARGETS, Inference, as_arrays, least_certain
from differentia.diagnosis._marginals import joint_of, marginals_of
from differentia.diagnosis._measurements import mean_and_deviation
from differentia.diagnosis._most_probable import most_probable_explanation
from differentia.diagnosis._patient import Patient
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._priors import with_priors
from differentia.errors import InvalidArgumentError
from differentia.inference import automatic_operations, cheapest_plan, reduce
from differentia.messages.answers import DiseaseSet, JointProbability, Measurement, QueryResult
from differentia.messages.notices import warning_fields
from differentia.messages.requests import MOST_JOINT_STATES, Checkpoint, Method, Options, QueryRequest
from differentia_store.limits import require_at_most

_ByVariableAndState = dict[str, dict[str, float]]


class _Wanted(NamedTuple):
    """The variables that a request asks about."""

    discrete: list[int]
    continuous: list[int]
    joint: list[int]

    def together(self) -> list[int]:
        return self.discrete + self.continuous + self.joint


def query(prepared: Prepared, request: QueryRequest, checkpoint: Checkpoint) -> QueryResult:
    evidence = prepared.lexicon.evidence(request.findings)
    patient = Patient.of(with_priors(prepared, request.priors, checkpoint), request.findings, evidence)
    wanted = _wanted(patient, request)
    wants_explanation = request.most_probable_explanation
    states = evidence.states
    if wants_explanation:
        prepared.require_diseases()
    elif not wanted.together():
        discrete = [index for index, variable in enumerate(prepared.variables) if variable.states]
        wanted = wanted._replace(discrete=[index for index in discrete if index not in evidence.stated])
    elif not evidence.weights:  # an uncertain finding blocks no path
        states = _relevant_states(patient, wanted.together(), request.options, checkpoint)
    _refuse_ranges(patient, wanted.continuous)

    runs = _Runs(patient, states, request.options, checkpoint)
    marginals: _ByVariableAndState = {}
    standard_errors = None
    if wanted.together() or not wants_explanation:
        marginals, standard_errors = runs.marginals(wanted.discrete)
    explanation = runs.explanation() if wants_explanation else None
    joint = runs.joint(wanted.joint) if wanted.joint else None
    measurements = {prepared.variables[finding].id: runs.measurement(finding) for finding in wanted.continuous}

    weakest = least_certain(runs.inferences)
    log_evidence = None  # it is not known if some findings were dropped
    if len(states) == len(evidence.states):
        log_evidence = runs.inferences[0].report.log_evidence
    return QueryResult(
        revision=prepared.revision,
        marginals=marginals,
        standard_errors=standard_errors,
        joint=joint,
        most_probable_explanation=explanation,
        measurements=measurements or None,
        report=msgspec.structs.replace(weakest.report, log_evidence=log_evidence),
        **warning_fields(weakest.warnings + patient.notices),
        **grounds_fields(prepared, evidence),
    )


def _wanted(patient: Patient, request: QueryRequest) -> _Wanted:
    prepared = patient.prepared
    targets = _distinct_variables(prepared, request.targets)
    members = _distinct_variables(prepared, request.joint)
    for member in members:
        if member in prepared.gaussians:
            name = prepared.variables[member].id
            raise InvalidArgumentError(f"{name!r} is continuous, so it cannot be in a joint distribution.")
    require_at_most(math.prod(prepared.state_counts[members].tolist()), MOST_JOINT_STATES, "states in a joint")
    require_at_most(len(members), MOST_JOINT_STATES.bit_length(), "variables in a joint")
    discrete = [target for target in targets if target not in prepared.gaussians]
    continuous = [target for target in targets if target in prepared.gaussians]
    return _Wanted(discrete, continuous, members)


def _distinct_variables(prepared: Prepared, names: Iterable[str]) -> list[int]:
    return list(dict.fromkeys(map(prepared.lexicon.variable, names)))


def _refuse_ranges(patient: Patient, targets: list[int]) -> None:
    for target in targets:
        value = patient.evidence.numbers.get(target)
        if value is not None and value.low < value.high:
            name = patient.prepared.variables[target].id
            raise InvalidArgumentError(f"{name!r} is given as a range, so it cannot be a target.")


def _relevant_states(patient: Patient, targets: list[int], options: Options, checkpoint: Checkpoint) -> dict[int, int]:
    """Drop the findings that are d-separated from the targets, unless they are cheap to keep for the log evidence."""
    states = patient.evidence.states
    requisite = patient.prepared.graph.reach(targets, states.keys()).observed
    if len(requisite) == len(states) or options.method is Method.SAMPLE:
        return states
    whole = reduce(patient.model, *as_arrays(states), NO_TARGETS)
    _, affordable_plan = cheapest_plan(whole, automatic_operations(whole))
    if affordable_plan:
        return states
    patient.require_possible(checkpoint)
    return {variable: state for variable, state in states.items() if variable in requisite}


class _Runs:
    """Finds the parts of a query's answer, and keeps the inferences that its report is drawn from."""

    def __init__(self, patient: Patient, states: dict[int, int], options: Options, checkpoint: Checkpoint) -> None:
        self._patient = patient
        self._variables = patient.prepared.variables
        self._states = states
        self._options = options
        self._checkpoint = checkpoint
        self.inferences: list[Inference] = []

    def marginals(self, targets: list[int]) -> tuple[_ByVariableAndState, _ByVariableAndState | None]:
        """Return the probabilities, and their standard errors if they were sampled."""
        marginals = marginals_of(self._patient, self._states, targets, self._options, self._checkpoint)
        self.inferences.append(marginals.inference)
        errors = self._by_name(targets, marginals.standard_errors) if marginals.standard_errors else None
        return self._by_name(targets, marginals.probabilities), errors

    def _by_name(self, targets: list[int], values: list[list[float]]) -> _ByVariableAndState:
        named = {}
        for target, row in zip(targets, values, strict=True):
            variable = self._variables[target]
            named[variable.id] = dict(zip(variable.states, row, strict=True))
        return named

    def explanation(self) -> DiseaseSet:
        diseases, inference = most_probable_explanation(self._patient, self._options, self._checkpoint)
        self.inferences.append(inference)
        return diseases

    def joint(self, members: list[int]) -> tuple[JointProbability, ...]:
        joint = joint_of(self._patient, self._states, members, self._options, self._checkpoint)
        self.inferences += joint.sampled
        variables = [self._variables[member] for member in members]
        combinations = []
        for states in np.ndindex(joint.probabilities.shape):
            names = {variable.id: variable.states[state] for variable, state in zip(variables, states, strict=True)}
            standard_error = math.sqrt(joint.variances[states]) if joint.sampled else None
            combinations.append(JointProbability(names, float(joint.probabilities[states]), standard_error))
        return tuple(combinations)

    def measurement(self, finding: int) -> Measurement:
        """Return a continuous finding's mean and deviation: a mixture over the states of its parents."""
        if finding in self._patient.evidence.states:
            return Measurement(self._patient.evidence.numbers[finding].low, 0.0)
        gaussian = self._patient.prepared.gaussians[finding]
        parent_chances = np.ones(())
        if gaussian.parents:
            combination_count = gaussian.means[..., 0, 0].size
            require_at_most(combination_count, MOST_JOINT_STATES, "states of a continuous target's parents")
            joint = joint_of(self._patient, self._states, gaussian.parents, self._options, self._checkpoint)
            self.inferences += joint.sampled
            parent_chances = joint.probabilities
        with np.errstate(over="ignore", invalid="ignore"):
            moments = mean_and_deviation(gaussian, parent_chances)
        if not np.isfinite(moments).all():
            name = self._variables[finding].id
            raise InvalidArgumentError(
                f"The mean of {name!r} is too large for a number. On a log scale, give logarithms."
            )
        return Measurement(*moments)
