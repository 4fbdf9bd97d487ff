"""Answering on either transport, with the answer counted in the metrics."""

from typing import Any, NamedTuple

from differentia.app.answering import answer
from differentia.diagnosis import Prepared, diagnose_case
from differentia.errors import InvalidArgumentError
from differentia.messages.answers import RecordUse
from differentia.messages.cases import Case, CaseResult
from differentia.messages.requests import Checkpoint, DiagnosisRequest, Findings, Question, Reply
from differentia.server._admission import Call
from differentia.server._telemetry import Telemetry


class CountedAnswers(NamedTuple):
    """Answers one call's questions on one network. The call must have its turn."""

    prepared: Prepared
    call: Call
    checkpoint: Checkpoint
    telemetry: Telemetry

    def ask(self, question: Question[Reply], /) -> Reply:
        try:
            reply = answer(self.prepared, question, self.checkpoint)
        except InvalidArgumentError:
            self._count_refusal(getattr(question, "findings", None))
            raise
        self._count(reply)
        return reply

    def diagnose_case(self, case: Case, shared: DiagnosisRequest) -> CaseResult:
        result = diagnose_case(self.prepared, case, shared, self.checkpoint)
        if result.diagnosis:
            self._count(result.diagnosis)
        else:
            self._count_refusal(case.findings)
        return result

    def _count(self, reply: Any) -> None:
        report = getattr(reply, "report", None)  # a search, a note and a course have none
        if report:
            self.telemetry.answered(self.call, reply.revision, report.algorithm, report.quality.value)
            self.telemetry.model.count_answer(reply)

    def _count_refusal(self, findings: Findings | None) -> None:
        """Count a record as unused if it was the cause. A renamed code can leave nothing to answer from."""
        record = findings.record if findings else None
        if not (findings and record and record.is_whole):
            return
        try:
            self.prepared.lexicon.without_record(Findings(record=record, skip_unknown=findings.skip_unknown))
        except InvalidArgumentError:
            unused = sum(statement.is_a_finding for statement in record.entries)
            self.telemetry.model.count_record(self.prepared.revision, RecordUse(used=0, unused=unused))
