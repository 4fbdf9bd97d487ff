"""From a request to a decision."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from differentia.diagnosis._differentials import Differentials
from differentia.diagnosis._grounds import grounds_fields
from differentia.diagnosis._inference import Inference
from differentia.diagnosis._patient import SLIP_RATE, Patient, read_patient
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._solution import allowing_estimates, from_inference
from differentia.diagnosis.decisions._advice import Advice
from differentia.diagnosis.decisions._appraisal import Appraisal
from differentia.diagnosis.decisions._firmness import too_close
from differentia.diagnosis.decisions._open_tests import Test, open_tests
from differentia.diagnosis.decisions._outlook import Outlook
from differentia.diagnosis.decisions._stakes import Stakes, first_best, stakes_of
from differentia.diagnosis.decisions._tree import START, situation_counts, tree_of
from differentia.errors import InvalidArgumentError
from differentia.inference import automatic_operations
from differentia.messages.decisions import Decision, PlanStep
from differentia.messages.notices import Notice, Notices, warning_fields
from differentia.messages.requests import Checkpoint, DecisionRequest
from differentia.vocabulary import listed
from differentia_store.network import FloatArray
from differentia_store.network.states import fold

_LEADING_DISEASES = 5
_REDRAWS = 40

# Six yes/no tests are always searched in full. A larger search must fit the rest, which is about a second's work.
_ALWAYS_SITUATIONS = 3**6
_ALWAYS_ENDS = 2**6
_MOST_SITUATIONS = 7_000
_MOST_CELLS = 5e6  # situations times the diseases that have a loss
_OPERATIONS = 1e9
_OPERATIONS_PER_END = 4e5  # what one costs outside the engines
_RUNS_PER_END = 2


def decide(prepared: Prepared, request: DecisionRequest, checkpoint: Checkpoint) -> Decision:
    stakes = stakes_of(prepared.lexicon, request.losses)
    patient = read_patient(prepared, request.findings, request.priors, checkpoint)
    notices = _few_choices(prepared, stakes, request)
    tests = open_tests(patient, request.harms, notices)
    _require_distinct_ids(prepared, stakes, tests)

    search = _Search(patient, stakes, tests, request, checkpoint)
    advice = search.advice
    plan = advice.plan()
    report, doubts = search.outlook.verdict()
    if not search.is_whole:
        notices.append(_shallow(search.depth, len(tests)))
    if report.sampling:
        notices += search.close_calls()
    notices += doubts
    if search.rests_on_a_zero:
        notices += _if_slips_change(plan, patient, stakes, tests, request, checkpoint)

    driver = None if search.driver is None else advice.driver(search.driver, request.curves, checkpoint)
    actions, first_tests = advice.choices(driver.curve if driver else ())
    differentials = search.differentials
    return Decision(
        revision=prepared.revision,
        action=actions[0].id,
        test=plan.id if plan.next else None,
        actions=actions,
        tests=first_tests,
        plan=plan,
        depth=search.depth,
        exhaustive=search.is_whole,
        diseases=differentials.posteriors(0, differentials.ranking(_LEADING_DISEASES, stakes.diseases.tolist())),
        report=report,
        **warning_fields(differentials.notices(0, of_question=tuple(notices))),
        triage=differentials.triage(0),
        driver=driver,
        tipping_point=advice.tipping_point(checkpoint),
        **grounds_fields(prepared, patient.evidence),
    )


class _Search:
    """One patient's differential, and the appraisal of every plan of up to `depth` tests."""

    def __init__(
        self, patient: Patient, stakes: Stakes, tests: Sequence[Test], request: DecisionRequest, checkpoint: Checkpoint
    ) -> None:
        self._seed = request.options.seed
        self._action_count = len(stakes.actions)
        self._checkpoint = checkpoint
        inference = patient.infer_diseases(request.options, checkpoint)
        self._solution = from_inference(patient, inference, checkpoint)
        self.differentials = Differentials(patient.prepared, {0: self._solution}, request.risk)
        probabilities = self.differentials.calibrated[0]
        self.driver = _driver(stakes, probabilities)
        self.rests_on_a_zero = self._solution.with_slips is not None

        self.depth = _affordable_depth(tests, stakes, inference)
        tree = tree_of(tests, self.depth)
        self.is_whole = tree.is_whole
        self.outlook = Outlook(patient, inference, stakes.diseases, self.driver, checkpoint)
        # With no driver the two sides are the same, so any probability will do.
        driver_probability = 1.0 if self.driver is None else probabilities.item(self.driver)
        self._appraisal = Appraisal(tests, tree, self.outlook.sides(tests, tree), driver_probability, stakes.losses)
        self.advice = Advice(patient.prepared, stakes, self._appraisal)

    def close_calls(self) -> Notices:
        """Warn of the choices that the estimates cannot tell from the best, and of such actions."""
        losses = self._appraisal.choices_in(START)
        redrawn = self._redrawn()
        names = self.advice.names
        notices = Notices()
        for count in (len(losses), self._action_count):
            best = int(first_best(losses[:count]))
            rivals = [names[rival] for rival in too_close(losses[:count], redrawn[:, :count], best)]
            if rivals:
                text = (
                    f"The probabilities are estimates, and cannot separate {names[best]} from {listed(rivals)}. "
                    "Ask for a smaller `standard_error=`, or for `method=exact`."
                )
                notices.add("TOO_CLOSE_TO_CALL", text)
        return notices

    def _redrawn(self) -> FloatArray:
        """Return (draws, choices): the losses at the start, as other samples might have given them."""
        errors = self._solution.standard_errors
        driver_error = 0.0 if self.driver is None or errors is None else errors.item(self.driver)
        rng = np.random.default_rng(self._seed)
        losses = []
        for _ in range(_REDRAWS):
            self._checkpoint()
            losses.append(self._appraisal.redrawn(driver_error, rng).choices_in(START))
        return np.array(losses)


def _few_choices(prepared: Prepared, stakes: Stakes, request: DecisionRequest) -> Notices:
    notices = Notices()
    if len(stakes.actions) == 1:
        text = "There is only one action, so it is the best at any probability. Add another, such as to wait."
        notices.add("FEW_CHOICES", text)
    if not prepared.harms and not request.harms:
        notices.add("FEW_CHOICES", "No finding has a harm, so no test was considered.")
    return notices


def _require_distinct_ids(prepared: Prepared, stakes: Stakes, tests: Sequence[Test]) -> None:
    test_ids = {fold(prepared.variables[test.finding].id) for test in tests}
    for action in stakes.actions:
        if fold(action.id) in test_ids:
            raise InvalidArgumentError(f"{action.id!r} is both an action and a test. Rename the action.")


def _driver(stakes: Stakes, probabilities: FloatArray) -> int | None:
    """Return the disease in doubt whose probability, times the range of its losses over the actions, is greatest."""
    chances = probabilities[stakes.diseases]
    is_in_doubt = (chances > 0) & (chances < 1)
    weights = is_in_doubt * chances * np.ptp(stakes.losses[1:], axis=1)
    if not weights.any():
        return None
    return stakes.diseases.item(weights.argmax())


def _affordable_depth(tests: Sequence[Test], stakes: Stakes, inference: Inference) -> int:
    """Return how many tests in a row the budget allows. One is always affordable."""
    result = inference.result
    per_run = automatic_operations(inference.problem) if result.sampling else result.operations
    most_ends = max(_OPERATIONS / (_OPERATIONS_PER_END + _RUNS_PER_END * per_run), _ALWAYS_ENDS)
    most_situations = np.clip(_MOST_CELLS / len(stakes.losses), _ALWAYS_SITUATIONS, _MOST_SITUATIONS)
    ends = situation_counts(tests)
    is_affordable = (ends <= most_ends) & (ends.cumsum() <= most_situations)
    is_affordable[:2] = True
    return int(np.flatnonzero(is_affordable).max())


def _shallow(depth: int, test_count: int) -> Notice:
    plans = "one test" if depth == 1 else f"up to {depth} tests in a row"
    text = (
        f"There are {test_count} tests, so only plans of {plans} were searched, and a longer one may be better. "
        "Give those that cannot be done as unknown, and ask again after each result."
    )
    return Notice("SHALLOW_SEARCH", text)


def _if_slips_change(
    plan: PlanStep,
    patient: Patient,
    stakes: Stakes,
    tests: Sequence[Test],
    request: DecisionRequest,
    checkpoint: Checkpoint,
) -> list[Notice]:
    """Decide again as if a few findings were slips, and warn if the plan then starts in another way."""
    request = replace(request, options=allowing_estimates(request.options))
    with_slips = _Search(patient.with_slips(), stakes, tests, request, checkpoint).advice.plan()
    if with_slips.id == plan.id:
        return []
    text = (
        f"A 0 or a 1 in the network decides this advice: if {SLIP_RATE:.0%} of findings were mistaken, the best choice "
        f"would be {with_slips.name}. `error_rate={SLIP_RATE}` allows for that."
    )
    return [Notice("DECIDED_BY_ZERO", text)]
