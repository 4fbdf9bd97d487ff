"""How urgent each patient is.

A patient goes to the most urgent level whose chance reaches the risk, or that one of their red flags has. Level 1 is
the most urgent, and a level's chance is that of some disease at least so urgent.
"""

from collections.abc import Mapping

import numpy as np

from differentia.diagnosis._calibration import calibrated
from differentia.diagnosis._levels import summed_level_chances
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._solution import Solution
from differentia.messages.answers import Concern, Triage
from differentia.messages.notices import Notice
from differentia_store.network import FloatArray, Level
from differentia_store.network.knowledge import LEAST_URGENT, is_background

NOT_URGENT = LEAST_URGENT + 1  # in place of a level, for a patient who reaches none
_LEAST_SHARE = 0.01  # of a level's probability, for a disease to be listed
_LITTLE_ADDED = 0.2  # of a level's probability, by the findings


class Triages:
    """The triage of a chunk of patients. `chances` is (patients, diseases), and `solutions` go by its rows."""

    def __init__(self, prepared: Prepared, chances: FloatArray, solutions: Mapping[int, Solution], risk: float) -> None:
        self._prepared = prepared
        self._chances = chances
        self._solutions = solutions
        self.risk = risk
        self._levels = list(prepared.levels)

        level_chances = summed_level_chances(prepared, chances)
        self._margins = np.zeros(level_chances.shape)
        for row, solution in solutions.items():
            for column, inferred in enumerate(solution.level_chances):
                level_chances[row, column] = inferred.chance
                self._margins[row, column] = inferred.margin
        # Each level includes those before it, though a sampler's error could make its chance fall.
        self._level_chances = np.minimum(np.maximum.accumulate(level_chances, axis=1), 1.0)

        # Where sampling cannot tell which side of the risk a level is on, it counts as reached.
        upper = self._level_chances + self._margins
        is_reached = (upper > 0) & (upper >= risk)
        reached_levels = np.where(is_reached, np.array(self._levels, np.int32), NOT_URGENT)
        self._by_diseases = reached_levels.min(axis=1, initial=NOT_URGENT)

        self.urgencies = self._by_diseases.copy()
        for row, solution in solutions.items():
            for flag in solution.red_flags:
                self.urgencies[row] = min(self.urgencies[row], prepared.red_flags[flag])

    def of(self, row: int) -> Triage:
        """Return the triage of a patient who has a solution, with the diseases and findings behind it."""
        urgency = self.urgencies.item(row)
        probabilities = dict(zip(self._levels, self._level_chances[row].tolist(), strict=True))
        if urgency == NOT_URGENT:
            return Triage(None, probabilities, (), ())
        diseases: tuple[Concern, ...] = ()
        if self._is_due_to_diseases(row):
            diseases = self._urgent_diseases(row, urgency, probabilities[urgency])
        red_flags = self._red_flags(row, urgency)
        level = self._prepared.named_levels.get(urgency) or Level(urgency, name="")
        # Callers hide advice that comes from the priors, so a red flag of any level rules that out.
        has_red_flag = bool(self._solutions[row].red_flags)
        from_priors = not has_red_flag and self._is_from_priors(row, urgency)
        return Triage(urgency, probabilities, diseases, red_flags, level.name, level.advice, from_priors)

    def _is_from_priors(self, row: int, urgency: int) -> bool:
        """Say whether the level's diseases reach the risk before any finding, and the findings have added little."""
        if self._prepared.sole_variable is not None and self._knows_only_the_background(row):
            return True  # these are the priors for that sex and age
        members = self._prepared.levels[urgency]
        priors = calibrated(self._prepared.priors.probabilities, self._prepared.network.temperature)[members]
        chances = self._chances[row, members]
        added = np.maximum(chances - priors, 0).sum()
        return bool(priors.sum() >= self.risk and added <= _LITTLE_ADDED * chances.sum())

    def _knows_only_the_background(self, row: int) -> bool:
        known = self._solutions[row].evidence.states
        return all(is_background(self._prepared.variables[variable]) for variable in known)

    def notices(self, row: int) -> tuple[Notice, ...]:
        if not self._is_due_to_diseases(row):
            return ()
        urgency = self.urgencies.item(row)
        column = self._levels.index(urgency)
        lower = self._level_chances[row, column] - self._margins[row, column]
        if lower >= self.risk:
            return ()
        text = f"The sampled probability of urgency {urgency} is too near the risk to tell, so triage errs toward it."
        return (Notice("TRIAGE_NEAR_THRESHOLD", text),)

    def _is_due_to_diseases(self, row: int) -> bool:
        urgency = self.urgencies.item(row)
        return bool(urgency != NOT_URGENT and urgency == self._by_diseases.item(row))

    def _urgent_diseases(self, row: int, urgency: int, level_chance: float) -> tuple[Concern, ...]:
        """List the level's likeliest disease, and then any other that has a fair share of its chance."""
        chances = self._chances[row]
        members = self._prepared.levels[urgency]
        likeliest_first = members[np.argsort(-chances[members], kind="stable")]
        concerns: list[Concern] = []
        for index in likeliest_first.tolist():
            if concerns and chances[index] < _LEAST_SHARE * level_chance:
                break
            disease = self._prepared.diseases[index]
            is_observed = self._prepared.is_observed(disease, self._solutions[row].evidence)
            concerns.append(Concern(disease.id, disease.name, disease.urgency or 0, float(chances[index]), is_observed))
        return tuple(concerns)

    def _red_flags(self, row: int, urgency: int) -> tuple[Concern, ...]:
        concerns = []
        for flag in self._solutions[row].red_flags:
            variable = self._prepared.variables[flag]
            if variable.urgency == urgency:
                concerns.append(Concern(variable.id, variable.name, urgency))
        return tuple(concerns)
