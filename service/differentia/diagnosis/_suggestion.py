"""The findings most worth asking about, and whether an interview can stop."""

import heapq

import numpy as np

from differentia.diagnosis._differential import Differential, differential
from differentia.diagnosis._gains import Gains
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._priors import with_priors
from differentia.diagnosis._prospects import ByInference, ByProduct, Prospects
from differentia.diagnosis._triage import triage_of
from differentia.diagnosis._what_if import WhatIf
from differentia.diagnosis._worth import Questions, Worth, finish_reason, settling
from differentia.messages.answers import PossibleAnswer, Suggestion, SuggestionResult
from differentia.messages.notices import Notices, warning_fields
from differentia.messages.requests import MOST_JOINT_STATES, Checkpoint, DiagnosisRequest, SuggestionRequest
from differentia.vocabulary import Evidence
from differentia_store.network.knowledge import present_states
from differentia_store.network.states import absent_and_present

_LEADING_DISEASES = 5


def suggest(prepared: Prepared, request: SuggestionRequest, checkpoint: Checkpoint) -> SuggestionResult:
    given, notes = prepared.lexicon.evidence(request.findings), Notices()
    leading = DiagnosisRequest(request.findings, _LEADING_DISEASES, request.options, request.candidates)
    found = differential(with_priors(prepared, request.priors, checkpoint), given, leading, checkpoint)
    prepared, variables = found.prepared, prepared.variables
    triage, warnings = triage_of(prepared, given, found.inference, found.chances, request.risk, checkpoint)
    questions, prospects = (
        _questions(prepared, given, request, checkpoint, notes),
        _prospects(found, given, request, checkpoint),
    )
    worths = questions.valued(prospects, request.top)
    reason = finish_reason(prepared, request, found.chances, worths)
    if request.max_questions is not None and given.answer_count >= request.max_questions:
        reason = "MAX_QUESTIONS"
    elif reason and worths and triage and (for_urgency := settling(questions, prospects, triage, request)):
        reason, worths = None, for_urgency
        notes.add(
            "SETTLING_URGENCY", "An urgent disease is still plausible, so gains count only what is learnt of that."
        )
    if len(worths) < len(questions.askable):
        count = len(questions.askable)
        notes.add("SHORTLIST", f"Of {count:,} findings, the {len(worths)} that looked best were scored in full.")
    if prepared.gaussians and not prepared.gaussians.keys().isdisjoint(worths):
        notes.add("APPROXIMATE_GAIN", "The gains of continuous findings are sums over a grid, and are slightly low.")

    count = request.top or len(worths)
    least = min(heapq.nlargest(count, [each.rate for each in worths.values()]), default=0) * (1 - 1e-9)
    ranked = sorted(
        (-float(f"{own.rate:.11e}"), variables[at].id, at) for at, own in worths.items() if own.rate >= least
    )
    shown = {each.id: prepared.lexicon.diseases.by_id[each.id] for each in found.diseases}
    suggestions = tuple(_suggestion(questions, prospects, at, worths[at], shown) for *_, at in ranked[:count])
    report, doubts = (
        prospects.own.what_if.verdict(found.inference)
        if isinstance(prospects, ByInference)
        else (found.inference.report, ())
    )
    return SuggestionResult(
        revision=prepared.revision,
        suggestions=suggestions,
        diseases=found.diseases,
        exhaustive=len(worths) == len(questions.askable),
        report=report,
        **warning_fields((*warnings, *notes, *doubts, *found.notices)),
        triage=triage,
        finished=reason is not None,
        finish_reason=reason,
    )


def _questions(
    prepared: Prepared, given: Evidence, request: SuggestionRequest, checkpoint: Checkpoint, notes: Notices
) -> Questions:
    lexicon, unasked, costs = prepared.lexicon, prepared.unasked(given), prepared.costs.copy()
    for name in request.exclude:
        unasked[lexicon.variable(name)] = False
    for name, cost in request.costs:
        costs[lexicon.variable(name)] = cost
    for finding, gaussian in prepared.gaussians.items():
        if unasked[finding] and gaussian.means[..., 0].size > MOST_JOINT_STATES:
            unasked[finding] = False
            notes.add("NOT_SCORED", f"{lexicon.label(finding)} was not scored, since its parents have too many states.")
    return Questions(prepared, np.flatnonzero(unasked & prepared.askable(given)), unasked, costs, checkpoint)


def _prospects(found: Differential, given: Evidence, request: SuggestionRequest, checkpoint: Checkpoint) -> Prospects:
    prepared, inference = found.prepared, found.inference
    chosen = prepared.lexicon.diseases.among(request.candidates)
    if not inference.result.sampling and (table := prepared.profiles.answers(given.error_rate)):
        now = inference.of_states(prepared.disease_variables, prepared.disease_states, prepared.priors[0])
        apart = np.equal.outer(np.arange(len(now)), chosen) * 1.0 if chosen else None
        return ByProduct(
            prepared, table, now, None if apart is None else np.column_stack([apart, 1 - apart.sum(axis=1)])
        )
    what_if = WhatIf(prepared, given.states, prepared.causes_and_diseases, request.options, checkpoint)
    return ByInference(Gains(what_if, chosen, given.error_rate))


def _suggestion(questions: Questions, prospects: Prospects, at: int, worth: Worth, shown: dict[str, int]) -> Suggestion:
    variable, (names, chances, after) = questions.prepared.variables[at], prospects.answers(at, list(shown.values()))
    rows = zip(names, chances.tolist(), after.tolist(), strict=True)
    answers = [
        PossibleAnswer(name, chance, dict(zip(shown, row, strict=True))) for name, chance, row in rows if chance > 0
    ]
    tells = absent_and_present(variable.states) != (None, None)
    return Suggestion(
        variable.id,
        variable.name,
        worth.gain,
        questions.costs.item(at),
        tuple(answers),
        float(chances[list(present_states(variable.states))].sum()) if tells else None,
        variable.question or variable.name,
        worth.follow_up_gain or None,
        variable.codes,
    )
