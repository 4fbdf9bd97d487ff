"""From numbers as a clinician states them to the conditionals that the engines use.

    a test           leak = 1 - specificity, and each link = 1 - (1 - sensitivity) / specificity
    a graded finding the worst of what its causes and its leak make it, which is a noisy-MAX
    a risk factor    its prevalence and its odds ratios; see `_odds.py`

A network keeps the stated numbers beside its conditionals, so that they can be shown and exported as they were written.
Only the conditionals count. Stated numbers that no longer give them, after an edit to those, are ignored.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from differentia_store import limits
from differentia_store.errors import InvalidArgumentError, InvalidNetworkError
from differentia_store.network._extras import Stated, StatedNumber, sole_disease_variable
from differentia_store.network._odds import joint_distribution, table_with_shares
from differentia_store.network._validation import FLOAT_TOLERANCE, ROUNDING_TOLERANCE
from differentia_store.network._values import Conditional, Disease, FloatArray, NoisyOr, Table, Variable
from differentia_store.network.expansion import as_table
from differentia_store.network.knowledge import present_states

_SAME_NUMBER = 1e-9  # the relative difference within which stated numbers still give a conditional

_Cause = tuple[int, int]  # a variable, and its state


class StatedError(InvalidNetworkError):
    """A fault that a reader of tables can trace to the row of a number."""

    number: StatedNumber


def _fault(number: StatedNumber, text: str) -> StatedError:
    error = StatedError(text)
    error.number = number
    return error


@contextmanager
def _blaming(number: StatedNumber) -> Iterator[None]:
    try:
        yield
    except InvalidArgumentError as error:
        raise _fault(number, str(error)) from None


def _of_kind(numbers: Sequence[StatedNumber], *kinds: str) -> list[StatedNumber]:
    return [number for number in numbers if number.kind in kinds]


class StatedCompiler:
    """Makes a variable's conditional from its stated numbers. `conditionals` must by then hold its ancestors'."""

    def __init__(
        self, variables: Sequence[Variable], diseases: Sequence[Disease], conditionals: Mapping[int, Conditional]
    ) -> None:
        self._variables = variables
        self._conditionals = conditionals
        self.positions = {variable.id: position for position, variable in enumerate(variables)}
        self._causes = {disease.id: (disease.variable, disease.state) for disease in diseases}
        self._sole_variable = sole_disease_variable(variables, diseases)

    def conditional(self, position: int, numbers: Sequence[StatedNumber]) -> Conditional:
        variable = self._variables[position]
        if _of_kind(numbers, "prior"):
            return self._disease_at_risk(numbers)
        if _of_kind(numbers, "prevalence"):
            return self._risk_factor(variable, numbers)
        return self._finding(variable, numbers)

    def _finding(self, finding: Variable, numbers: Sequence[StatedNumber]) -> Conditional:
        leaks = _of_kind(numbers, "leak", "specificity")
        links = _of_kind(numbers, "probability", "sensitivity")
        alone = {}  # for each cause, the chance of each state if nothing else acts
        background = _chances_by_state(finding, leaks, specificity=1.0)
        mildest = _mildest_state(finding)
        for disease, of_disease in _by_disease(links).items():
            alone[self._causes[disease]] = _chances_by_state(finding, of_disease, background[mildest])
        if len(finding.states) == 2:
            triggered = 1 - mildest
            causes = sorted(alone)
            return NoisyOr(causes, [alone[cause][triggered] for cause in causes], background[triggered], triggered)
        with _blaming(numbers[-1]):
            return self._noisy_max(finding, background, alone)

    def _noisy_max(self, finding: Variable, background: FloatArray, alone: dict[_Cause, FloatArray]) -> Table:
        parents = sorted({parent for parent, _ in alone})
        limits.require_at_most(len(parents), limits.GRADED_CAUSES, f"diseases that cause the graded {finding.id!r}")
        sizes = [len(self._variables[parent].states) for parent in parents]
        limits.require_at_most(math.prod(sizes) * len(background), limits.TABLE_CELLS, f"table cells of {finding.id!r}")
        cells = background
        for parent, size in zip(parents, sizes, strict=True):
            by_parent_state = np.zeros((size, len(background)))
            by_parent_state[:, 0] = 1
            for (variable, state), chances in alone.items():
                if variable == parent:
                    by_parent_state[state] = chances
            cells = _worse_of(cells[..., None, :], by_parent_state)
        return Table(parents, cells)

    def _risk_factor(self, factor: Variable, numbers: Sequence[StatedNumber]) -> Table:
        shares = _shares(factor, _of_kind(numbers, "prevalence"))
        ratios = _of_kind(numbers, "odds_ratio")
        if not ratios:
            return Table((), shares)

        if self._sole_variable is None:
            raise _fault(ratios[0], "Only among exactly one disease does a factor have odds ratios.")
        priors = self._table(self._sole_variable).probabilities
        with _blaming(ratios[0]):
            limits.require_at_most(len(shares), limits.FACTOR_STATES, f"states in the risk factor {factor.id!r}")
        log_ratios = np.zeros((len(priors), len(shares)))
        for ratio in ratios:
            _, disease_state = self._causes[ratio.disease]
            log_ratios[disease_state, _states_meant(factor, ratio)] = _log(ratio.value)
        table = table_with_shares(log_ratios, priors, shares)
        if table is None:
            raise _fault(
                min(ratios, key=lambda ratio: ratio.value),
                f"With these odds ratios, the diseases' priors and the prevalence of {factor.id!r} cannot both be "
                "reached: those of 0 leave too few people who can have the diseases.",
            )
        return Table([self._sole_variable], table)

    def _disease_at_risk(self, numbers: Sequence[StatedNumber]) -> Table:
        (prior,) = _of_kind(numbers, "prior")
        ratios = _of_kind(numbers, "odds_ratio")
        parents = sorted({self.positions[ratio.finding] for ratio in ratios})
        sizes = [len(self._variables[parent].states) for parent in parents]
        with _blaming(ratios[-1]):
            what = f"combinations of the risk factors of {prior.disease!r}"
            limits.require_at_most(math.prod(sizes), limits.RISK_COMBINATIONS, what)
            population = joint_distribution(parents, self._tables_of_ancestry(parents))

        log_ratios = np.zeros((*sizes, 2))
        for ratio in ratios:
            parent = self.positions[ratio.finding]
            by_factor_state = np.moveaxis(log_ratios, parents.index(parent), 0)
            by_factor_state[_states_meant(self._variables[parent], ratio), ..., 1] += _log(ratio.value)
        shares = np.array([1 - prior.value, prior.value])
        table = table_with_shares(log_ratios.reshape(-1, 2), population.ravel(), shares)
        if table is None:
            at_risk = population[np.isfinite(log_ratios[..., 1])].sum()
            raise _fault(
                min(ratios, key=lambda ratio: ratio.value),
                f"The prior of {prior.disease!r}, {prior.value:g}, cannot be reached: "
                f"its odds ratios of 0 leave only {at_risk:.3g} of the population who can have it.",
            )
        return Table(parents, table.reshape(*sizes, 2))

    def _table(self, position: int) -> Table:
        conditional = self._conditionals[position]
        if isinstance(conditional, NoisyOr):
            causes = f"diseases that cause the risk factor {self._variables[position].id!r}"
            limits.require_at_most(len(conditional.parents), limits.GRADED_CAUSES, causes)
            return as_table(conditional, self._variables)
        if not isinstance(conditional, Table):
            raise InvalidNetworkError("A measurement cannot be a risk factor.")
        return conditional

    def _tables_of_ancestry(self, members: Sequence[int]) -> dict[int, Table]:
        tables: dict[int, Table] = {}
        waiting = list(members)
        while waiting:
            member = waiting.pop()
            if member not in tables:
                tables[member] = self._table(member)
                waiting += tables[member].parents
        return tables


def _log(odds_ratio: float) -> float:
    return math.log(odds_ratio) if odds_ratio else -math.inf


def _by_disease(links: Sequence[StatedNumber]) -> dict[str, list[StatedNumber]]:
    groups: dict[str, list[StatedNumber]] = {}
    for link in links:
        groups.setdefault(link.disease, []).append(link)
    return groups


def _mildest_state(finding: Variable) -> int:
    """Return the first state, unless there are two and their names say that the other is the absence."""
    if len(finding.states) != 2:
        return 0
    (present,) = present_states(finding.states)
    return 1 - present


def _states_meant(variable: Variable, number: StatedNumber) -> list[int]:
    if number.state:
        return [variable.states.index(number.state)]
    return list(present_states(variable.states))


def _chances_by_state(finding: Variable, numbers: Sequence[StatedNumber], specificity: float) -> FloatArray:
    """Return what a leak, or one disease alone, makes of a finding. The mildest state takes what is left."""
    mildest = _mildest_state(finding)
    chances = np.zeros(len(finding.states))
    stated_states = set()
    for number in numbers:
        (state,) = _states_meant(finding, number)
        chances[state] = _chance(number, specificity)
        stated_states.add(state)

    total = math.fsum(chances)
    least_total = 1 - ROUNDING_TOLERANCE if mildest in stated_states else 0
    if not least_total <= total <= 1 + ROUNDING_TOLERANCE:
        whose = f"links from {numbers[-1].disease!r} to" if numbers[-1].disease else "leaks of"
        problem = f"The {whose} {finding.id!r} sum to {total:.6g}."
        raise _fault(numbers[-1], f"{problem} Each is the chance of exactly one state, and all states sum to 1.")
    if mildest in stated_states or total > 1:
        return chances / total
    chances[mildest] = 1 - total
    return chances


def _chance(number: StatedNumber, specificity: float) -> float:
    """Return the leak or the link that a number stands for."""
    if number.kind == "specificity":
        return 1 - number.value
    if number.kind != "sensitivity":
        return number.value
    missed = 1 - number.value
    if missed > specificity + FLOAT_TOLERANCE:
        raise _fault(
            number,
            f"The sensitivity of {number.finding!r} for {number.disease!r}, {number.value:g}, is below "
            f"1 - specificity, {1 - specificity:g}. A disease cannot make a positive result rarer.",
        )
    return 0.0 if missed >= specificity else 1 - missed / specificity


def _worse_of(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the chances of the worse of two grades: one is just so severe, and the other no worse."""
    first_no_worse = first.cumsum(axis=-1)
    second_milder = second.cumsum(axis=-1) - second
    chances: FloatArray = second * first_no_worse + first * second_milder
    return chances


def _shares(factor: Variable, prevalences: Sequence[StatedNumber]) -> FloatArray:
    """Return the population's share of each state, from all of those or from that of a yes/no factor's presence."""
    shares = np.zeros(len(factor.states))
    for prevalence in prevalences:
        shares[_states_meant(factor, prevalence)] = prevalence.value
    total = math.fsum(shares)
    if len(prevalences) == 1:
        shares[_mildest_state(factor)] = 1 - total
        return shares
    if abs(total - 1) > ROUNDING_TOLERANCE:
        raise _fault(prevalences[0], f"The shares in the prevalence of {factor.id!r} sum to {total:.6g}, and not 1.")
    return shares / total


def still_agreeing(
    stated: Stated, variables: Sequence[Variable], conditionals: Sequence[Conditional], diseases: Sequence[Disease]
) -> Stated:
    """Return the stated numbers of those variables whose conditionals they still give."""
    compiler = StatedCompiler(variables, diseases, dict(enumerate(conditionals)))
    agreeing = {}
    for variable_id, numbers in stated.items():
        # These errors mean that something which the numbers name has since been renamed, removed or reshaped.
        with suppress(LookupError, ValueError), np.errstate(all="ignore"):
            position = compiler.positions[variable_id]
            if _are_alike(compiler.conditional(position, numbers), conditionals[position]):
                agreeing[variable_id] = numbers
    return agreeing


def _are_alike(first: Conditional, second: Conditional) -> bool:
    if isinstance(first, Table) and isinstance(second, Table):
        return first.parents == second.parents and _are_close(first.probabilities, second.probabilities)
    if isinstance(first, NoisyOr) and isinstance(second, NoisyOr):
        if first.triggered_state != second.triggered_state or not np.array_equal(first.causes, second.causes):
            return False
        return _are_close(np.append(first.strengths, first.leak), np.append(second.strengths, second.leak))
    return False


def _are_close(first: FloatArray, second: FloatArray) -> bool:
    return np.allclose(first, second, rtol=_SAME_NUMBER, atol=0)
