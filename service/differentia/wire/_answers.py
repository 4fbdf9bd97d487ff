"""Answers as protobuf messages, and back."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import asdict
from datetime import UTC
from typing import Any

import msgspec
from google.protobuf.message import Message

from differentia.messages import answers
from differentia.messages.cases import CaseError, CaseResult
from differentia.messages.decisions import Decision
from differentia.messages.requests import Reply
from differentia.messages.visits import Track
from differentia.v1 import diagnosis_pb2 as pb
from differentia.v1 import network_pb2
from differentia.wire._requests import KIND_NUMBERS, KINDS, if_set, observation_message, observation_of
from differentia_store.revision import Revision

_QUALITIES = {pb.Quality.Value(quality.value): quality for quality in answers.Quality}


def answer_of(kind: type[Reply], message: Any, /, **special: object) -> Reply:
    """Build an answer from a message whose fields have the same names, but for those that are `special`."""
    return msgspec.convert(_plain_fields(message, skipped=special) | special, kind)


def _plain_fields(message: Any, skipped: Container[str] = ()) -> dict[str, Any]:
    fields = {}
    for field in message.DESCRIPTOR.fields:
        is_unset = field.has_presence and not message.HasField(field.name)
        if not is_unset and field.name not in skipped:
            fields[field.name] = _plain(getattr(message, field.name))
    return fields


def _plain(value: Any) -> Any:
    """Return a field's value as `msgspec.convert` takes it."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, pb.InferenceReport):
        return _report_of(value)
    if isinstance(value, pb.Triage):
        return _triage_of(value)
    if isinstance(value, pb.Observation):
        _, observed = observation_of(value)
        return observed
    if isinstance(value, Message):
        return _plain_fields(value)
    if isinstance(value, Mapping):
        return dict(sorted(value.items()))  # protobuf's maps keep no order
    return [_plain(member) for member in value]


def _report_of(message: pb.InferenceReport) -> answers.InferenceReport:
    sampling = answer_of(answers.SamplingReport, message.sampling) if message.HasField("sampling") else None
    # A quality from a newer server is not one that this client can vouch for.
    quality = _QUALITIES.get(message.quality, answers.Quality.UNRELIABLE)
    return answers.InferenceReport(quality, message.algorithm, if_set(message, "log_evidence"), sampling)


def _triage_of(message: pb.Triage) -> answers.Triage:
    probabilities = dict(sorted(message.probabilities.items()))
    diseases = tuple(map(_concern_of, message.diseases))
    findings = tuple(map(_concern_of, message.findings))
    return answers.Triage(
        message.urgency or None, probabilities, diseases, findings, message.name, message.advice, message.from_priors
    )


def _concern_of(message: Any) -> answers.Concern:
    return answers.Concern(message.id, message.name, message.urgency, message.probability or None, message.observed)


def diagnosis_of(message: pb.DiagnoseResponse) -> answers.Diagnosis:
    """Build a diagnosis field by field, since `answer_of` is too slow for a batch."""
    report = _report_of(message.report)
    is_calibrated = bool(message.diseases) and message.diseases[0].HasField("calibrated_probability")
    has_ranges = bool(message.diseases) and message.diseases[0].HasField("low")
    diseases = []
    for disease in message.diseases:
        posterior = answers.Posterior(
            disease.id,
            disease.name,
            disease.probability,
            disease.prior,
            disease.standard_error if report.sampling else None,
            disease.calibrated_probability if is_calibrated else None,
            disease.urgency or None,
            tuple(disease.codes),
            tuple(disease.genes),
            disease.low if has_ranges else None,
            disease.high if has_ranges else None,
            tuple(disease.inheritance),
            disease.observed,
        )
        diseases.append(posterior)
    return answers.Diagnosis(
        message.revision,
        tuple(diseases),
        report,
        tuple(message.warnings),
        tuple(message.warning_codes),
        _triage_of(message.triage) if message.HasField("triage") else None,
        tuple(answer_of(answers.UsedFinding, finding) for finding in message.evidence),
        answer_of(answers.RecordUse, message.record) if message.HasField("record") else None,
        message.network_digest,
        message.software_version,
    )


def message_fields(answer: Any) -> dict[str, Any]:
    """Return the keyword arguments of the message for an answer about one patient."""
    fields: dict[str, Any] = msgspec.to_builtins(answer)
    if answer.evidence:
        fields["evidence"] = list(map(_with_observation, answer.evidence))
    return fields


def decision_of(message: pb.DecideResponse) -> Decision:
    return answer_of(Decision, message, test=if_set(message, "test"))


def case_result_message(result: CaseResult) -> pb.DiagnoseBatchResponse:
    if result.diagnosis:
        return pb.DiagnoseBatchResponse(id=result.id, diagnosis=message_fields(result.diagnosis))
    return pb.DiagnoseBatchResponse(**msgspec.to_builtins(result))


def case_result_of(message: pb.DiagnoseBatchResponse) -> CaseResult:
    if message.HasField("diagnosis"):
        return CaseResult(message.id, diagnosis_of(message.diagnosis))
    return CaseResult(message.id, error=CaseError(message.error.reason, message.error.message))


def query_result_message(result: answers.QueryResult) -> pb.QueryResponse:
    """Write a query's result. Its distributions go as lists, since protobuf's maps would lose the states' order."""
    without_distributions = msgspec.structs.replace(result, marginals={}, standard_errors=None, joint=None)
    message = pb.QueryResponse(**message_fields(without_distributions))
    for variable, states in result.marginals.items():
        errors = result.standard_errors[variable].values() if result.standard_errors else None
        message.marginals.add(variable=variable, states=states, probabilities=states.values(), standard_errors=errors)
    if result.joint:
        message.joint.variables.extend(result.joint[0].states)
        for row in result.joint:
            message.joint.rows.add(
                states=row.states.values(), probability=row.probability, standard_error=row.standard_error
            )
    return message


def query_result_of(message: pb.QueryResponse) -> answers.QueryResult:
    marginals = {}
    standard_errors = {}
    for marginal in message.marginals:
        if marginal.probabilities:
            marginals[marginal.variable] = dict(zip(marginal.states, marginal.probabilities, strict=True))
        if marginal.standard_errors:
            standard_errors[marginal.variable] = dict(zip(marginal.states, marginal.standard_errors, strict=True))

    joint = []
    for row in message.joint.rows:
        states = dict(zip(message.joint.variables, row.states, strict=True))
        joint.append(answers.JointProbability(states, row.probability, if_set(row, "standard_error")))

    measurements = {name: answer_of(answers.Measurement, moments) for name, moments in message.measurements.items()}
    return answer_of(
        answers.QueryResult,
        message,
        marginals=marginals,
        standard_errors=standard_errors or None,
        joint=joint or None,
        measurements=measurements or None,
    )


def _with_observation(read: answers.Mention | answers.Match | answers.UsedFinding) -> dict[str, Any]:
    """Return the fields of what was read, with its value as a message."""
    value = None if read.value is None else observation_message(read.id, read.value)
    return msgspec.structs.asdict(read) | {"value": value}


def note_message(note: answers.Note) -> pb.ReadNoteResponse:
    fields = msgspec.structs.asdict(note)
    fields["mentions"] = map(_with_observation, note.mentions)
    fields["findings"] = [observation_message(finding, value) for finding, value in note.findings.items()]
    return pb.ReadNoteResponse(**fields)


def note_of(message: pb.ReadNoteResponse) -> answers.Note:
    return answer_of(answers.Note, message, findings=dict(map(observation_of, message.findings)))


def search_result_message(result: answers.SearchResult) -> pb.SearchResponse:
    matches = [_with_observation(match) | {"kind": KIND_NUMBERS[match.kind]} for match in result.matches]
    return pb.SearchResponse(revision=result.revision, matches=matches)


def search_result_of(message: pb.SearchResponse) -> answers.SearchResult:
    matches = [answer_of(answers.Match, match, kind=KINDS.get(match.kind) or "") for match in message.matches]
    return answers.SearchResult(message.revision, tuple(matches))


def track_message(track: Track) -> pb.TrackCourseResponse:
    stages = list(track.visits[0].filtered)
    return pb.TrackCourseResponse(stages=stages, **track.to_dict())


def track_of(message: pb.TrackCourseResponse) -> Track:
    track = answer_of(Track, message)
    for visit in track.visits:
        _put_in_order(visit.filtered, message.stages)
        _put_in_order(visit.smoothed, message.stages)
    for forecast in track.forecasts:
        _put_in_order(forecast.stages, message.stages)
    return track


def _put_in_order(by_stage: dict[str, float], stages: Iterable[str]) -> None:
    """Restore the order of the stages, which protobuf's maps do not keep."""
    for stage in stages:
        by_stage[stage] = by_stage.pop(stage)


def revision_message(revision: Revision) -> network_pb2.Revision:
    return network_pb2.Revision(**asdict(revision))


def revision_of(message: network_pb2.Revision) -> Revision:
    return answer_of(Revision, message, create_time=message.create_time.ToDatetime(UTC))
