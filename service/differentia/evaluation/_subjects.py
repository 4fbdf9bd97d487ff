"""What is being evaluated: a network in this process, or a revision on a server."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from msgspec.structs import replace

from differentia.diagnosis import Diagnoser, case_request, posteriors_of, suggest, tempered, triage_of
from differentia.messages.answers import Quality, SuggestionResult, Triage
from differentia.messages.cases import Case
from differentia.messages.notices import Notice
from differentia.messages.requests import Ask, DiagnosisRequest, SuggestionRequest, deadline_in
from differentia.vocabulary import Lexicon
from differentia_store.network import FloatArray


class Chances(NamedTuple):
    raw: FloatArray  # by disease
    calibrated: FloatArray | None
    quality: Quality
    notices: tuple[Notice, ...]
    triage: Triage | None


class Subject(Protocol):
    @property
    def lexicon(self) -> Lexicon: ...

    @property
    def shared(self) -> DiagnosisRequest: ...

    @property
    def built_from(self) -> tuple[str, ...]: ...

    def chances(self, case: Case) -> Chances: ...

    def suggest(self, request: SuggestionRequest) -> SuggestionResult: ...


class Local(Diagnoser):
    @property
    def lexicon(self) -> Lexicon:
        return self.prepared.lexicon

    @property
    def built_from(self) -> tuple[str, ...]:
        return self.prepared.network.built_from or ()

    def chances(self, case: Case) -> Chances:
        evidence, request = case_request(self.prepared, case, self.shared)
        prepared, temperature = self.prepared.given(evidence), self.prepared.network.temperature
        inference, raw = posteriors_of(prepared, evidence.states, request.options, deadline_in(None))
        calibrated = tempered(raw, temperature) if temperature else None
        chances = raw if calibrated is None else calibrated
        triage, _ = triage_of(prepared, evidence, inference, chances, request.risk, deadline_in(None))
        return Chances(raw, calibrated, inference.report.quality, prepared.notices, triage)

    def suggest(self, request: SuggestionRequest) -> SuggestionResult:
        return suggest(self.prepared, request, deadline_in(None))


@dataclass(frozen=True)
class Served:
    lexicon: Lexicon
    shared: DiagnosisRequest
    ask: Ask
    built_from: tuple[str, ...] = ()

    def chances(self, case: Case) -> Chances:
        answer = self.ask(replace(self.shared, top=0, findings=case.findings.read_as(self.shared.findings)))
        diseases = sorted(answer.diseases, key=lambda each: self.lexicon.diseases.by_id[each.id])
        calibrated = [each.calibrated_probability for each in diseases]
        notices = (
            each for each in map(Notice, answer.warning_codes, answer.warnings) if each.code != "UNEXPLAINED_FINDINGS"
        )
        raw = np.array([each.probability for each in diseases])
        return Chances(
            raw,
            None if None in calibrated else np.array(calibrated),
            answer.report.quality,
            tuple(notices),
            answer.triage,
        )

    def suggest(self, request: SuggestionRequest) -> SuggestionResult:
        return self.ask(request)
