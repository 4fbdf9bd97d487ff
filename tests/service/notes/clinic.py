"""A network with a finding of each kind that a note can give a value."""

from differentia_store.network import Disease, Gaussian, Network, Table, Variable

PLAIN = ("Cough", "Rash", "Nausea", "Vomiting", "Headache", "Back pain", "Loin pain", "Loss of smell", "Amelia")
VARIABLES = [
    Variable("flu", name="Flu"),
    *(Variable(name.lower().replace(" ", "_"), name=name) for name in PLAIN),
    Variable("chest_pain", name="Chest pain", synonyms=("CP",)),
    Variable("nevus", synonyms=("Mole",)),
    Variable("straight_spine", name="Abnormally straight spine"),
    Variable("fever", bands=("[25, 38)", "[38, 46]"), unit="°C"),
    Variable("breathlessness", ("none", "mild", "severe")),
    Variable("side", ("left", "right", "both"), "Side of headache", asked_if="headache"),
    Variable("cough_days", ("short", "long"), "Duration of cough", unit="d", bands=("[0, 7)", "[7, 999]")),
    Variable("age", ("child", "adult"), bands=("[0, 18)", "[18, 120]"), unit="a"),
    Variable("sex", ("female", "male")),
    Variable("ck", (), "Creatine kinase", ("CK",), unit="U/L"),
    Variable("crp", (), "CRP", unit="mg/L"),
    Variable("glucose", (), unit="mmol/L"),
    Variable("sbp", (), "Systolic blood pressure", unit="mm[Hg]"),
    Variable("pulse", (), "Heart rate", unit="/min"),
]


def uniform(variable):
    count = len(variable.states)
    return Table([], [1 / count] * count) if count else Gaussian([], [1], [100], [10_000])


CLINIC = Network(VARIABLES, [uniform(variable) for variable in VARIABLES], [Disease("flu", 0)])
