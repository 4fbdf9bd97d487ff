"""The findings most worth asking about, and whether an interview can stop.

A question's gain is the information that its answer is expected to give about the diseases, in bits:

    gain = H(diseases) - the sum over its answers of P(answer) H(diseases | answer)

`_prospects.py` finds the gains, and `_worth.py` weighs them against costs and decides when to stop.
"""

import heapq

import numpy as np

from differentia.diagnosis._differentials import Differentials
from differentia.diagnosis._patient import Patient, read_patient
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._prospects import Prospects, prospects_for
from differentia.diagnosis._solution import from_inference
from differentia.diagnosis._worth import Questions, Worth, finish_reason, settling
from differentia.messages.answers import PossibleAnswer, Suggestion, SuggestionResult
from differentia.messages.notices import Notices, warning_fields
from differentia.messages.requests import MOST_JOINT_STATES, Checkpoint, SuggestionRequest
from differentia_store.network.knowledge import present_states
from differentia_store.network.states import absent_and_present

_LEADING_DISEASES = 5

# Equal rates can differ in their last bits, and must still go in the order of their ids.
_DIGITS_COMPARED = 12
_NEAR_TIE = 1 - 1e-9


def suggest(prepared: Prepared, request: SuggestionRequest, checkpoint: Checkpoint) -> SuggestionResult:
    patient = read_patient(prepared, request.findings, request.priors, checkpoint)
    candidates = prepared.lexicon.diseases.among(request.candidates)
    inference = patient.infer_diseases(request.options, checkpoint)
    solution = from_inference(patient, inference, checkpoint)
    differentials = Differentials(patient.prepared, {0: solution}, request.risk)
    ranking = differentials.ranking(_LEADING_DISEASES, candidates)
    triage = differentials.triage(0)

    notices = Notices()
    questions = _questions(patient, request, checkpoint, notices)
    prospects = prospects_for(patient, inference, candidates, checkpoint)
    worths = questions.valued(prospects, request.top)
    reason = finish_reason(prepared, request, differentials.calibrated[0], worths)
    if request.max_questions is not None and patient.evidence.answer_count >= request.max_questions:
        reason = "MAX_QUESTIONS"
    elif reason and worths and triage and (for_urgency := settling(questions, prospects, triage, request)):
        reason = None
        worths = for_urgency
        text = "An urgent disease is still plausible, so gains count only what is learnt of that."
        notices.add("SETTLING_URGENCY", text)
    _note_approximations(questions, worths, notices)

    leading = ranking.diseases[0].tolist()
    best = _best_first(prepared, worths, request.top)
    suggestions = [_suggestion(questions, prospects, finding, worths[finding], leading) for finding in best]
    report, doubts = prospects.verdict(inference)
    return SuggestionResult(
        revision=prepared.revision,
        suggestions=tuple(suggestions),
        diseases=differentials.posteriors(0, ranking),
        exhaustive=len(worths) == len(questions.askable),
        report=report,
        **warning_fields(differentials.notices(0, of_question=(*notices, *doubts))),
        triage=triage,
        finished=reason is not None,
        finish_reason=reason,
    )


def _questions(patient: Patient, request: SuggestionRequest, checkpoint: Checkpoint, notices: Notices) -> Questions:
    prepared = patient.prepared
    lexicon = prepared.lexicon
    unasked = patient.unasked()
    for name in request.exclude:
        unasked[lexicon.variable(name)] = False
    costs = prepared.costs.copy()
    for name, cost in request.costs:
        costs[lexicon.variable(name)] = cost
    for finding, gaussian in prepared.gaussians.items():
        if unasked[finding] and gaussian.means[..., 0].size > MOST_JOINT_STATES:
            unasked[finding] = False
            text = f"{lexicon.label(finding)} was not scored, since its parents have too many states."
            notices.add("NOT_SCORED", text)
    askable = np.flatnonzero(unasked & patient.askable())
    return Questions(prepared, askable, unasked, costs, checkpoint)


def _note_approximations(questions: Questions, worths: dict[int, Worth], notices: Notices) -> None:
    askable_count = len(questions.askable)
    if len(worths) < askable_count:
        text = f"Of {askable_count:,} findings, the {len(worths)} that looked best were scored in full."
        notices.add("SHORTLIST", text)
    if any(finding in worths for finding in questions.prepared.gaussians):
        notices.add("APPROXIMATE_GAIN", "The gains of continuous findings are sums over a grid, and are slightly low.")


def _best_first(prepared: Prepared, worths: dict[int, Worth], top: int) -> list[int]:
    """Return the `top` findings by their rates, or all if it is 0."""
    count = top or len(worths)
    best_rates = heapq.nlargest(count, [worth.rate for worth in worths.values()])
    least_rate = min(best_rates, default=0) * _NEAR_TIE
    contenders = [finding for finding, worth in worths.items() if worth.rate >= least_rate]

    def order(finding: int) -> tuple[float, str]:
        rounded_rate = float(f"{worths[finding].rate:.{_DIGITS_COMPARED}g}")
        return -rounded_rate, prepared.variables[finding].id

    return sorted(contenders, key=order)[:count]


def _suggestion(
    questions: Questions, prospects: Prospects, finding: int, worth: Worth, leading: list[int]
) -> Suggestion:
    """Describe a question, with what each answer would do to the `leading` diseases."""
    prepared = questions.prepared
    variable = prepared.variables[finding]
    disease_ids = [prepared.diseases[disease].id for disease in leading]
    answers = prospects.answers(finding, leading)
    possible = []
    for name, chance, after in zip(answers.names, answers.chances.tolist(), answers.after.tolist(), strict=True):
        if chance > 0:
            possible.append(PossibleAnswer(name, chance, dict(zip(disease_ids, after, strict=True))))
    chance_present = None
    if absent_and_present(variable.states) != (None, None):
        chance_present = float(answers.chances[list(present_states(variable.states))].sum())
    return Suggestion(
        variable.id,
        variable.name,
        worth.gain,
        questions.costs.item(finding),
        tuple(possible),
        chance_present,
        variable.question or variable.name,
        worth.follow_up_gain or None,
        variable.codes,
    )
