"""Random small workbooks, and their joint distribution, worked out from the definitions with none of the product."""

from itertools import product
from math import prod

import numpy as np
from scipy.optimize import brentq

HEADERS = {
    "diseases": ["disease", "prior"],
    "findings": ["finding", "leak", "specificity", "prevalence", "states", "bands"],
    "links": ["disease", "finding", "probability", "sensitivity", "state"],
    "risks": ["factor", "state", "disease", "odds_ratio"],
    "metadata": ["key", "value"],
}
YES_OR_NO = ("absent", "present")
GRADES = ("none", "mild", "severe")


class RandomWorkbook:
    def __init__(self, seed):
        rng = np.random.default_rng(seed)

        def number(low, high):
            return round(float(rng.uniform(low, high)), 3)

        def some(choices):
            return [choice for choice in choices if rng.random() < 0.6]

        self.exclusive = seed % 2 == 1
        self.priors = {f"d{index}": number(0.01, 0.2) for index in range(3)}
        diseases = list(self.priors)
        smokers = number(0.1, 0.6)
        self.factors = {
            "age": {"young": 0.5, "middle": 0.3, "old": 0.2},
            "sex": {"female": 0.51, "male": 0.49},
            "smoker": {"absent": 1 - smokers, "present": smokers},
        }
        self.ratios = {}  # by factor, state and disease
        exposures = [("age", "middle"), ("age", "old"), ("sex", "male"), ("smoker", "present")]
        for place, disease in enumerate(diseases):
            earlier = [] if self.exclusive else [(other, "present") for other in diseases[:place]]
            for factor, state in some(exposures + earlier):
                self.ratios[factor, state, disease] = round(float(np.exp(rng.uniform(-1.5, 3))), 2)
        if rng.random() < 0.5:
            self.ratios["sex", "male", min(diseases, key=self.priors.get)] = 0
        self.leak = number(0.01, 0.2)
        self.links = {disease: number(0.1, 0.9) for disease in some(diseases)}
        self.specificity = number(0.4, 0.99)
        self.sensitivities = {disease: number(0.61, 0.99) for disease in some(diseases)}
        self.grade_leaks = [number(0.01, 0.2), number(0.01, 0.1)]
        self.grades = {disease: [number(0, 0.5), number(0, 0.5)] for disease in some(diseases)}

    def tables(self):
        links = [[disease, "cough", link, "", ""] for disease, link in self.links.items()]
        links += [[disease, "test", "", value, ""] for disease, value in self.sensitivities.items()]
        for disease, (mild, severe) in self.grades.items():
            links += [[disease, "pain", mild, "", "mild"], [disease, "pain", severe, "", "severe"]]
        rows = {
            "diseases": list(map(list, self.priors.items())),
            "findings": [
                ["age", "", "", "0.5|0.3|0.2", "young|middle|old", "40|65"],
                ["sex", "", "", "51%|49%", "female|male", ""],
                ["smoker", "", "", self.factors["smoker"]["present"], "", ""],
                ["cough", self.leak, "", "", "", ""],
                ["test", "", self.specificity, "", "", ""],
                ["pain", "|".join(map(str, self.grade_leaks)), "", "", "|".join(GRADES), ""],
            ],
            "links": links,
            "risks": [
                [factor, "" if state == "present" else state, disease, ratio]
                for (factor, state, disease), ratio in self.ratios.items()
            ],
            "metadata": [["exclusive", str(self.exclusive)]],
        }
        return {table: [HEADERS[table], *rows[table]] for table in rows}

    def joint(self):
        """Return pairs of a patient, as states by id, and their probability."""
        people = self._with_exactly_one() if self.exclusive else self._with_independent()
        joint = []
        for person, chance in people:
            has = [disease for disease in self.priors if person[disease] == "present"]
            no_cough = (1 - self.leak) * prod(1 - self.links.get(disease, 0) for disease in has)
            missed = [(1 - self.sensitivities[disease]) for disease in has if disease in self.sensitivities]
            negative = self.specificity * prod(miss / self.specificity for miss in missed)
            for cough, test, (pain, pain_chance) in product((0, 1), (0, 1), self._pain(has).items()):
                findings = {"cough": YES_OR_NO[cough], "test": YES_OR_NO[test], "pain": pain}
                likelihood = abs(cough - no_cough) * abs(test - negative) * pain_chance
                joint.append((person | findings, chance * likelihood))
        return joint

    def _pain(self, has):
        causes = [self.grade_leaks, *(self.grades[disease] for disease in has if disease in self.grades)]
        chances = dict.fromkeys(GRADES, 0.0)
        for grades in product(range(3), repeat=len(causes)):
            each = [[1 - sum(cause), *cause][grade] for cause, grade in zip(causes, grades, strict=True)]
            chances[GRADES[max(grades)]] += prod(each)
        return chances

    def _backgrounds(self):
        return [dict(zip(self.factors, states, strict=True)) for states in product(*self.factors.values())]

    def _with_independent(self):
        people = [
            (person, prod(self.factors[factor][state] for factor, state in person.items()))
            for person in self._backgrounds()
        ]
        for disease, prior in self.priors.items():
            weights = np.array([chance for _, chance in people])
            ratios = [prod(self.ratios.get((*pair, disease), 1) for pair in person.items()) for person, _ in people]
            risks = _risks(np.array(ratios), weights, prior)
            people = [
                (person | {disease: state}, chance * share)
                for (person, chance), risk in zip(people, risks, strict=True)
                for state, share in (("absent", 1 - risk), ("present", risk))
            ]
        return people

    def _with_exactly_one(self):
        priors = np.array(list(self.priors.values())) / sum(self.priors.values())
        given_disease = {}
        for factor, shares in self.factors.items():
            ratios = np.array([[self.ratios.get((factor, state, d), 1) for state in shares] for d in self.priors])
            bases = np.ones(len(shares))
            for _ in range(2000):
                rows = bases * ratios / (bases * ratios).sum(axis=1, keepdims=True)
                bases *= np.array(list(shares.values())) / (priors @ rows)
            given_disease[factor] = [dict(zip(shares, row, strict=True)) for row in rows]
        people = []
        for (index, disease), person in product(enumerate(self.priors), self._backgrounds()):
            states = {other: "present" if other == disease else "absent" for other in self.priors}
            likelihood = prod(given_disease[factor][index][state] for factor, state in person.items())
            people.append((person | states, priors[index] * likelihood))
        return people


def _risks(ratios, weights, prior):
    def risks(log_base):
        odds = np.exp(log_base) * ratios
        return odds / (1 + odds)

    return risks(brentq(lambda log_base: weights @ risks(log_base) - prior, -40, 40, xtol=1e-14))
