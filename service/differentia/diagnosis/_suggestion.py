"""The findings most worth asking about, and whether an interview can stop.

A question's gain is the information that its answer is expected to give about the diseases, in bits:

    gain = H(diseases) - the sum over its answers of P(answer) H(diseases | answer)

`_prospects.py` finds the gains, `_worth.py` weighs them against costs, and `_finishing.py` says when to stop.
"""

import heapq

import numpy as np
from msgspec.structs import replace

from differentia.diagnosis._differentials import Differentials
from differentia.diagnosis._finishing import (
    GAVE_UP,
    Progress,
    bars_for,
    doubts_left,
    finish_reason,
    required_but_unknown,
    settling,
)
from differentia.diagnosis._grounds import grounds_fields
from differentia.diagnosis._patient import SLIP_RATE, Patient, read_patient
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._prospects import prospects_for
from differentia.diagnosis._solution import allowing_estimates, from_inference
from differentia.diagnosis._worth import Questions, Worth
from differentia.errors import ImpossibleEvidenceError, NoEstimateError
from differentia.messages.answers import EMERGENCY_LEVEL, PossibleAnswer, Suggestion, SuggestionResult, Tick
from differentia.messages.notices import Notice, Notices, warning_fields
from differentia.messages.requests import MOST_JOINT_STATES, Checkpoint, SuggestionRequest
from differentia_store.network.knowledge import present_states
from differentia_store.network.states import absent_and_present

_LEADING_DISEASES = 5

# Equal rates can differ in their last bits, and must still go in the order of their ids.
_DIGITS_COMPARED = 12
_NEAR_TIE = 1 - 1e-9

_AT_A_GLANCE = 12  # ticks in one question
_OPEN_TO_DOUBT = ("CONFIDENT", "LITTLE_GAIN")  # the reasons to finish that must also hold with slips

_SLIPS_ASSUMED = Notice(
    "SLIPS_ASSUMED", f"The network rules out these findings together, so {SLIP_RATE:.0%} are taken to be mistaken."
)
_ASKING_ON = Notice(
    "ASKING_ON",
    f"The interview could end if every finding were right, so the questions allow for {SLIP_RATE:.0%} of mistakes.",
)
_SETTLING_URGENCY = Notice(
    "SETTLING_URGENCY", "An urgent disease is still plausible, so gains count only what is learnt of that."
)


def suggest(prepared: Prepared, request: SuggestionRequest, checkpoint: Checkpoint) -> SuggestionResult:
    patient = read_patient(prepared, request.findings, request.priors, checkpoint)
    notices = Notices()
    try:
        step = _Step(patient, request, checkpoint)
    except ImpossibleEvidenceError:  # a patient's answer must never be a dead end
        if patient.evidence.error_rate:
            raise
        step = _Step(patient.with_slips(), request, checkpoint)
        notices.append(_SLIPS_ASSUMED)

    reason = step.reason
    best = step.best_questions()
    if reason in _OPEN_TO_DOUBT and step.patient.evidence.error_rate < SLIP_RATE:
        with_slips = _step_with_slips(patient, request, checkpoint)
        if with_slips and with_slips.reason is None:
            reason = None
            best = with_slips.best_questions()
            notices.append(_ASKING_ON)

    differentials = step.differentials
    ranking = differentials.ranking(_LEADING_DISEASES, step.candidates)
    suggestions = step.suggestions(best, ranking.diseases[0].tolist())
    report, doubts = step.prospects.verdict(step.inference)
    notices += [*step.notices, *doubts]
    if reason == "LITTLE_GAIN" and step.gives_up:
        notices.append(GAVE_UP)
    if reason:
        notices += doubts_left(prepared, differentials.calibrated[0], step.triage, request.risk)
    if reason and reason != "EMERGENCY":
        notices += required_but_unknown(step.patient, step.unasked_required)
    return SuggestionResult(
        revision=prepared.revision,
        suggestions=suggestions,
        diseases=differentials.posteriors(0, ranking),
        exhaustive=len(step.worths) == len(step.questions.askable),
        report=report,
        **warning_fields(differentials.notices(0, of_question=tuple(notices))),
        triage=step.triage,
        finished=reason is not None,
        finish_reason=reason,
        **grounds_fields(prepared, patient.evidence),
    )


def _step_with_slips(patient: Patient, request: SuggestionRequest, checkpoint: Checkpoint) -> "_Step | None":
    try:
        return _Step(patient.with_slips(), replace(request, options=allowing_estimates(request.options)), checkpoint)
    except NoEstimateError:  # this is only a second opinion
        return None


class _Step:
    """A patient's differential, what each question is worth, and the `reason` to finish, if there is one."""

    def __init__(self, patient: Patient, request: SuggestionRequest, checkpoint: Checkpoint) -> None:
        self.patient = patient
        self._request = request
        self.notices = Notices()
        self.candidates = patient.prepared.lexicon.diseases.among(request.candidates)
        self.inference = patient.infer_diseases(request.options, checkpoint)
        self._solution = from_inference(patient, self.inference, checkpoint)
        self.differentials = Differentials(patient.prepared, {0: self._solution}, request.risk)
        self.triage = self.differentials.triage(0)

        self.questions = _questions(patient, request, checkpoint, self.notices)
        self.prospects = prospects_for(patient, self.inference, self.candidates, checkpoint)
        self.worths = self.questions.valued(self.prospects, request.top)
        askable = self.questions.askable
        self.unasked_required = askable[patient.prepared.required[askable]].tolist()
        self.gives_up = False
        self.reason = self._reason_to_finish()
        _note_approximations(self.questions, self.worths, self.notices)

    def _reason_to_finish(self) -> str | None:
        """If only a doubt about urgency keeps the interview going, also value the questions for that."""
        request = self._request
        prepared = self.patient.prepared
        progress = Progress.of(self.patient)
        if any(prepared.red_flags[flag] == EMERGENCY_LEVEL for flag in self._solution.red_flags):
            return "EMERGENCY"
        if request.max_questions is not None and progress.asked >= request.max_questions:
            return "MAX_QUESTIONS"
        if self.unasked_required:
            return None
        if self._solution.is_poor_fit:
            return "POOR_FIT"

        bars = bars_for(prepared, request, progress, self._solution.misfit)
        reason = finish_reason(prepared, request, self.differentials.calibrated[0], self.worths, bars)
        self.gives_up = bars.gives_up
        if not (reason and self.worths and self.triage):
            return reason
        for_urgency = settling(self.questions, self.prospects, self.triage, request, bars)
        if not for_urgency:
            return reason
        self.worths = for_urgency
        self.notices.append(_SETTLING_URGENCY)
        return None

    def best_questions(self) -> list[int]:
        """List the required questions in the network's order, and then the best."""
        top = self._request.top
        findings = dict.fromkeys([*self.unasked_required, *_best_first(self.patient.prepared, self.worths, top)])
        return list(findings)[: top or None]

    def suggestions(self, findings: list[int], leading: list[int]) -> tuple[Suggestion, ...]:
        unscored = [finding for finding in findings if finding not in self.worths]  # that a shortlist left out
        if unscored:
            self.worths |= self.questions._replace(askable=np.array(unscored)).valued(self.prospects, top=0)
        return tuple(self._suggestion(finding, leading) for finding in findings)

    def _suggestion(self, finding: int, leading: list[int]) -> Suggestion:
        """Describe a question, with what each answer would do to the `leading` diseases."""
        prepared = self.patient.prepared
        variable = prepared.variables[finding]
        disease_ids = [prepared.diseases[disease].id for disease in leading]
        labels = dict(zip(variable.states, variable.labels, strict=False))
        answers = self.prospects.answers(finding, leading)
        possible = []
        for name, chance, after in zip(answers.names, answers.chances.tolist(), answers.after.tolist(), strict=True):
            if chance > 0:
                diseases = dict(zip(disease_ids, after, strict=True))
                possible.append(PossibleAnswer(name, chance, diseases, labels.get(name, "")))
        chance_present = None
        if absent_and_present(variable.states) != (None, None):
            chance_present = float(answers.chances[list(present_states(variable.states))].sum())
        worth = self.worths[finding]
        return Suggestion(
            variable.id,
            variable.name,
            worth.gain,
            self.questions.costs.item(finding),
            tuple(possible),
            chance_present,
            variable.question or variable.name,
            worth.follow_up_gain or None,
            variable.codes,
            variable.group,
            self._ticks(finding),
        )

    def _ticks(self, finding: int) -> tuple[Tick, ...]:
        """List the findings of its group that can be asked now, or those of them that matter most."""
        prepared = self.patient.prepared
        group = prepared.groups.get(prepared.variables[finding].group)
        if not group:
            return ()

        def importance(member: int) -> tuple[bool, bool, float]:
            rate = self.worths[member].rate if member in self.worths else 0.0
            return member == finding, bool(prepared.required[member]), rate

        askable = np.intersect1d(group, self.questions.askable).tolist()
        shown = sorted(heapq.nlargest(_AT_A_GLANCE, askable, key=importance))
        members = [prepared.variables[member] for member in shown]
        return tuple(Tick(member.id, member.name, member.question or member.name) for member in members)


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
