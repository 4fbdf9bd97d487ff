"""Seeded random networks of every kind, with every kind of finding, and patients for them."""

import numpy as np

from differentia_store.network import Disease, Gaussian, Network, NoisyOr, Ontology, Table, Variable

KINDS = (
    "questionnaire",
    "questionnaire with a gate",
    "one disease, in layers",
    "independent",
    "with a risk factor",
    "with an ontology",
)
DISEASES = ("flu", "cold", "sepsis", "twin")
GRADES = ("none", "mild", "severe")
PRESSURES = ("normal", "high", "very high")


class _Builder:
    def __init__(self, rng):
        self.rng = rng
        self.variables = []
        self.conditionals = []

    def add(self, variable, conditional):
        self.variables.append(variable)
        self.conditionals.append(conditional)
        return len(self.variables) - 1

    def shape(self, parents):
        return [len(self.variables[parent].states) for parent in parents]

    def table(self, parents, state_count):
        return Table(parents, self.rng.dirichlet(np.ones(state_count), self.shape(parents)))

    def noisy_or(self, causes, leak=0.02, triggered_state=1):
        chosen = [causes[place] for place in sorted(self.rng.choice(len(causes), 2, replace=False))]
        return NoisyOr(chosen, self.rng.uniform(0.2, 0.9, 2), leak, triggered_state)

    def gaussian(self, parents, log_scale):
        shape = (*self.shape(parents), 1)
        return Gaussian(parents, np.ones(shape), self.rng.uniform(1, 3, shape), np.full(shape, 0.7), log_scale)

    def red_flag(self):
        return int(self.rng.integers(1, 4)) if self.rng.random() < 0.5 else None


def random_network(kind, rng):
    builder = _Builder(rng)
    if kind in ("independent", "with a risk factor"):
        causes = _several_diseases(builder, has_risk_factor=kind == "with a risk factor")
        temperature = None
    else:
        root = builder.add(Variable("disease", DISEASES), builder.table([], len(DISEASES)))
        causes = [(root, state) for state in range(len(DISEASES))]
        temperature = 1.7 if rng.random() < 0.5 else None
    urgencies = [3, None, 2, None]
    diseases = [
        Disease(name, *cause, urgency=urgency) for name, cause, urgency in zip(DISEASES, causes, urgencies, strict=True)
    ]
    _add_findings(builder, causes, kind)
    ontology = Ontology(broader={"rash": ["ache"]}) if kind == "with an ontology" else None
    return Network(builder.variables, builder.conditionals, diseases, temperature=temperature, ontology=ontology)


def _several_diseases(builder, has_risk_factor):
    parents = [builder.add(Variable("smoker"), builder.table([], 2))] if has_risk_factor else []
    causes = []
    for name in DISEASES:
        chances = builder.rng.uniform(0.005, 0.1, builder.shape(parents))
        table = Table(parents, np.stack([1 - chances, chances], axis=-1))
        causes.append((builder.add(Variable(name), table), 1))
    return causes


def _add_findings(builder, causes, kind):
    parents = [causes[0][0]]
    fever = builder.add(Variable("fever", urgency=builder.red_flag()), builder.noisy_or(causes))
    builder.add(Variable("rash"), builder.noisy_or(causes, leak=0))
    builder.add(Variable("ache"), builder.noisy_or(causes, leak=0))
    builder.add(Variable("cough", ("yes", "no")), builder.noisy_or(causes, triggered_state=0))
    builder.add(Variable("pain", GRADES, urgency=builder.red_flag()), builder.table(parents, 3))
    bands = ("[0, 140)", "[140, 180)", "[180, 300)")
    builder.add(Variable("pressure", PRESSURES, bands=bands, urgency=1), builder.table(parents, 3))
    builder.add(Variable("crp", (), unit="mg/L"), builder.gaussian(parents, log_scale=True))
    builder.add(Variable("lactate", ()), builder.gaussian(parents, log_scale=False))
    if kind == "one disease, in layers":
        parents = [builder.add(Variable("inflammation", hidden=True), builder.table([*parents, fever], 2))]
    gate = "" if kind == "questionnaire" else "fever"
    builder.add(Variable("shivers", asked_if=gate, urgency=builder.red_flag()), builder.table(parents, 2))


# What a patient may give for each finding: first as a frame's numbers, and then in words.
_NUMBERS = {
    "fever": [0, 1],
    "rash": [0, 0, 1],
    "ache": [0, 0, 1],
    "cough": [0, 1],
    "pressure": [110, 120, 150, 200],
    "crp": [2.5, 9.0, 30.0, 1e9],
    "lactate": [0.5, 2.0, 3.5],
    "shivers": [0, 1],
}
_WORDS = {
    "fever": ["yes", "No", '{"likelihood": {"present": 4, "absent": 1}}'],
    "cough": ["yes", "no", "no", "green"],
    "pain": [*GRADES, "none", "none|mild", "mild|severe"],
    "pressure": ["normal", "very high", "120", "130-150", ">170"],
    "crp": ["4 mg/L", "<1", "4-8", "12"],
}


def random_patients(rng, count, in_words):
    """Return each patient's value of each finding, or None. The first patient has no finding at all."""
    choices = _NUMBERS | _WORDS if in_words else _NUMBERS
    patients = [dict.fromkeys(choices)]
    while len(patients) < count:
        patient = {}
        for finding, values in choices.items():
            is_known = rng.random() < 0.45
            patient[finding] = values[rng.integers(len(values))] if is_known else None
        patients.append(patient)
    return patients
