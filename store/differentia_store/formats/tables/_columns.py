"""The tables and their columns, each with the note that a workbook shows on its heading."""

SEPARATOR = "|"  # between the items of a list

_NAME = "What people read. Default: the id."
_SYNONYMS = "Other names that a request or a note may use, with | between them."
_CODES = "Such as ICD10:J18.9 or SNOMED:49727002, with | between them."
_DISEASE = "A disease's id."
_SOURCE = "Where the number comes from."

COLUMNS = {
    "diseases": {
        "disease": "A short id, by which the other sheets name it.",
        "prior": "Its probability in your whole population, before anything is known of a patient: 0.05 or 5%.",
        "name": _NAME,
        "synonyms": _SYNONYMS,
        "urgency": "Its level of triage. 1 is the most urgent.",
        "codes": _CODES,
        "genes": "Their symbols, with | between them.",
        "inheritance": "Such as autosomal recessive or AR, with | between them. Variants are weighed by it.",
    },
    "findings": {
        "finding": "A short id for a symptom, sign, test or risk factor.",
        "leak": "Its chance with none of the diseases. If it is graded, one for each state but the first: 0.1|0.02.",
        "specificity": "For a test, in place of the leak: the chance of a negative result with none of its diseases.",
        "prevalence": "For a risk factor, in place of the leak: how common it is, or a share for each state.",
        "name": _NAME,
        "synonyms": _SYNONYMS,
        "question": "How to ask about it.",
        "states": "If it is more than yes or no. Grades go from the mildest: none|mild|severe.",
        "bands": "The edges between its states, so that a number can be given: 40|65.",
        "unit": "Of those numbers.",
        "asked_if": "Makes it a follow-up, asked only after FINDING or FINDING=STATE.",
        "labels": "How each state is shown to a patient, with | between them.",
        "group": "Yes/no findings with the same words here are asked together, as boxes to tick under those words.",
        "required": "Write yes if an interview must ask it before it finishes.",
        "cost": "Of asking, beside the others. Default: 1.",
        "harm": "Makes it a test that a decision may choose: the loss from doing it, in the units of the actions.",
        "urgency": "Makes it a red flag, which alone sends a patient to this level of triage.",
        "codes": _CODES,
        "valid_for": "How long a value from a health record counts: 3 days, 2 years. Leave it blank for no limit.",
    },
    "links": {
        "disease": _DISEASE,
        "finding": "The id of a finding that the disease causes.",
        "probability": "The chance that this disease alone causes it.",
        "sensitivity": "For a test, in place of the probability: the chance of a positive result with this disease.",
        "state": "For a finding with states: the one whose chance this row gives.",
        "source": _SOURCE,
    },
    "risks": {
        "factor": "The id of a finding that has a prevalence, or of another disease.",
        "state": "The factor's state. Leave it blank for its presence.",
        "disease": _DISEASE,
        "odds_ratio": "Against the factor's states that have no row. 0 rules the disease out.",
        "source": _SOURCE,
    },
    "levels": {
        "urgency": "A level of triage. 1 is the most urgent.",
        "name": "What it is called in an answer.",
        "advice": "What the patient should do.",
    },
    "actions": {
        "action": "A short id for something to do, such as treat or wait. Repeat it in each of its rows.",
        "disease": "A disease's id. Leave it blank for the loss of everyone who gets the action.",
        "loss": "What a patient with that disease loses by it, on top of everyone's loss. Use one unit throughout.",
        "name": _NAME,
    },
    "metadata": {
        "key": "One of description, source, licence, version, acknowledgement, exclusive and error_rate.",
        "value": "Set exclusive to true if a patient has exactly one of the diseases.",
    },
}

# Tables were read before they had these columns, so an older one may use such a name for something else.
YIELDS_TO = {"sensitivity": "probability", "specificity": "leak", "prevalence": "leak"}
