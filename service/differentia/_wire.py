"""Requests and answers as protobuf messages, and back."""

from collections.abc import Callable, Mapping
from datetime import UTC
from typing import Any, TypeVar

import msgspec
from google.protobuf.message import Message

from differentia._cases import CaseError, CaseResult
from differentia._requests import (
    DEFAULT_OPTIONS,
    DEFAULT_TOP,
    DiagnosisRequest,
    Findings,
    Method,
    Options,
    Priors,
    QueryRequest,
    Reply,
    SearchRequest,
    Value,
    priors_from,
)
from differentia._results import (
    Diagnosis,
    DiseaseSet,
    InferenceReport,
    JointProbability,
    Match,
    Measurement,
    Posterior,
    Quality,
    QueryResult,
    SamplingReport,
    SearchResult,
)
from differentia.errors import InvalidArgumentError
from differentia.v1 import diagnosis_pb2 as pb
from differentia.v1 import network_pb2
from differentia_store.network import Metadata
from differentia_store.revision import Revision

Wire = TypeVar("Wire")

_METHODS = {
    pb.METHOD_UNSPECIFIED: Method.AUTO,
    pb.METHOD_EXACT: Method.EXACT,
    pb.METHOD_SAMPLE: Method.SAMPLE,
}
_METHOD_NUMBERS = {method: number for number, method in _METHODS.items()}
_KINDS = {pb.KIND_UNSPECIFIED: None, pb.KIND_FINDING: "finding", pb.KIND_DISEASE: "disease"}
_KIND_NUMBERS = {kind: number for number, kind in _KINDS.items()}
_QUALITIES = {pb.Quality.Value(quality.value): quality for quality in Quality}
_METADATA_FIELDS = ("description", "source", "licence", "version", "acknowledgement")
_COUNTS = ("disease_count", "variable_count", "link_count")


def _observation_message(name: str, value: Value) -> pb.Observation:
    if isinstance(value, bool):
        value = "present" if value else "absent"
    return (
        pb.Observation(variable=name, state=value)
        if isinstance(value, str)
        else pb.Observation(variable=name, number=value)
    )


def findings_message(findings: Findings) -> pb.Findings:
    observations = [_observation_message(*pair) for pair in findings.observations]
    return pb.Findings(
        present=findings.present, absent=findings.absent, observations=observations, skip_unknown=findings.skip_unknown
    )


def findings_of(message: pb.Findings) -> Findings:
    observations = []
    for observation in message.observations:
        field = observation.WhichOneof("value")
        if field is None:
            raise InvalidArgumentError(f"The observation {observation.variable[:80]!r} has no state or number.")
        observations.append((observation.variable, getattr(observation, field)))
    return Findings(tuple(message.present), tuple(message.absent), tuple(observations), message.skip_unknown)


def options_message(options: Options) -> pb.InferenceOptions | None:
    if options is DEFAULT_OPTIONS:
        return None
    return pb.InferenceOptions(
        method=_METHOD_NUMBERS[options.method],
        seed=options.seed,
        standard_error=options.standard_error,
        max_samples=options.max_samples,
    )


def options_of(message: pb.InferenceOptions) -> Options:
    given: dict[str, Any] = {field.name: value for field, value in message.ListFields()}
    if message.method not in _METHODS:
        raise InvalidArgumentError(f"There is no method number {message.method}.")
    if not given:
        return DEFAULT_OPTIONS
    given["method"] = _METHODS[message.method]
    return Options(**given)


def numbers_message(priors: Priors) -> dict[str, float]:
    by_name = dict(priors)
    if repeated := [name for name, prior in priors if by_name[name] != prior]:
        raise InvalidArgumentError(f"{repeated[0]!r} is given two numbers.")
    return by_name


def top_of(message: Any) -> int:
    return int(message.top) if message.HasField("top") else DEFAULT_TOP


def from_message(message: Any, kind: type[Reply], **special: object) -> Reply:
    """Build an answer from a message whose fields have the same names. It is simple, and too slow for Diagnose."""
    return msgspec.convert(_plain(message) | special, kind)


def _plain(value: Any) -> Any:
    if isinstance(value, Message):
        fields = (each for each in value.DESCRIPTOR.fields if not each.has_presence or value.HasField(each.name))
        return {each.name: _plain(getattr(value, each.name)) for each in fields}
    if isinstance(value, Mapping):
        return dict(sorted(value.items()))
    return value if isinstance(value, str | int | float) else [_plain(each) for each in value]


def to_message(answer: object, kind: Callable[..., Wire]) -> Wire:
    return kind(**msgspec.to_builtins(answer))


def diagnose_request_message(network: str, request: DiagnosisRequest) -> pb.DiagnoseRequest:
    return pb.DiagnoseRequest(
        network=network,
        findings=findings_message(request.findings),
        top=request.top,
        options=options_message(request.options),
        candidates=request.candidates,
        priors=numbers_message(request.priors),
    )


def diagnose_request_of(message: pb.DiagnoseRequest) -> DiagnosisRequest:
    top = top_of(message)
    return DiagnosisRequest(
        findings_of(message.findings),
        top,
        options_of(message.options),
        tuple(message.candidates),
        priors_from(sorted(message.priors.items())),
    )


def report_message(report: InferenceReport) -> pb.InferenceReport:
    return pb.InferenceReport(
        quality=report.quality.value,
        algorithm=report.algorithm,
        log_evidence=report.log_evidence,
        sampling=report.sampling.to_dict() if report.sampling else None,
    )


def report_of(message: pb.InferenceReport) -> InferenceReport:
    sampling = None
    if message.HasField("sampling"):
        given = message.sampling
        sampling = SamplingReport(given.sample_count, given.effective_sample_size, given.seed)
    log_evidence = message.log_evidence if message.HasField("log_evidence") else None
    # A quality from a newer server is not one that this client can vouch for.
    return InferenceReport(
        _QUALITIES.get(message.quality, Quality.UNRELIABLE), message.algorithm, log_evidence, sampling
    )


def diagnosis_message(diagnosis: Diagnosis) -> pb.DiagnoseResponse:
    message = pb.DiagnoseResponse(
        revision=diagnosis.revision, report=report_message(diagnosis.report), warnings=diagnosis.warnings
    )
    add = message.diseases.add
    for each in diagnosis.diseases:
        add(
            id=each.id,
            name=each.name,
            probability=each.probability,
            prior=each.prior,
            standard_error=each.standard_error,
            calibrated_probability=each.calibrated_probability,
        )
    return message


def diagnosis_of(message: pb.DiagnoseResponse) -> Diagnosis:
    report = report_of(message.report)
    calibrated = bool(message.diseases) and message.diseases[0].HasField("calibrated_probability")
    diseases = [
        Posterior(
            each.id,
            each.name,
            each.probability,
            each.prior,
            each.standard_error if report.sampling else None,
            each.calibrated_probability if calibrated else None,
        )
        for each in message.diseases
    ]
    return Diagnosis(message.revision, tuple(diseases), report, tuple(message.warnings))


def case_result_message(result: CaseResult) -> pb.DiagnoseBatchResponse:
    return pb.DiagnoseBatchResponse(
        id=result.id,
        diagnosis=diagnosis_message(result.diagnosis) if result.diagnosis else None,
        error=result.error.to_dict() if result.error else None,
    )


def case_result_of(message: pb.DiagnoseBatchResponse) -> CaseResult:
    if message.HasField("diagnosis"):
        return CaseResult(message.id, diagnosis_of(message.diagnosis))
    return CaseResult(message.id, error=CaseError(message.error.reason, message.error.message))


def query_request_message(network: str, request: QueryRequest) -> pb.QueryRequest:
    return pb.QueryRequest(
        network=network,
        findings=findings_message(request.findings),
        targets=request.targets,
        joint=request.joint,
        most_probable_explanation=request.most_probable_explanation,
        priors=numbers_message(request.priors),
        options=options_message(request.options),
    )


def query_request_of(message: pb.QueryRequest) -> QueryRequest:
    return QueryRequest(
        findings_of(message.findings),
        tuple(message.targets),
        tuple(message.joint),
        message.most_probable_explanation,
        priors_from(sorted(message.priors.items())),
        options_of(message.options),
    )


def query_result_message(result: QueryResult) -> pb.QueryResponse:
    message = pb.QueryResponse(
        revision=result.revision,
        measurements={name: pb.Measurement(**each.to_dict()) for name, each in (result.measurements or {}).items()},
        most_probable_explanation=result.most_probable_explanation.to_dict()
        if result.most_probable_explanation
        else None,
        report=report_message(result.report),
        warnings=result.warnings,
    )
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


def query_result_of(message: pb.QueryResponse) -> QueryResult:
    def by_state(field: str) -> dict[str, dict[str, float]]:
        rows = ((each, getattr(each, field)) for each in message.marginals)
        return {each.variable: dict(zip(each.states, numbers, strict=True)) for each, numbers in rows if numbers}

    joint = [
        JointProbability(
            dict(zip(message.joint.variables, row.states, strict=True)),
            row.probability,
            row.standard_error if row.HasField("standard_error") else None,
        )
        for row in message.joint.rows
    ]
    found = message.most_probable_explanation
    return QueryResult(
        revision=message.revision,
        marginals=by_state("probabilities"),
        standard_errors=by_state("standard_errors") or None,
        joint=tuple(joint) or None,
        measurements={
            name: Measurement(each.mean, each.standard_deviation) for name, each in message.measurements.items()
        }
        or None,
        most_probable_explanation=DiseaseSet(tuple(found.diseases), found.probability, found.proved)
        if message.HasField("most_probable_explanation")
        else None,
        report=report_of(message.report),
        warnings=tuple(message.warnings),
    )


def search_request_message(network: str, request: SearchRequest) -> pb.SearchRequest:
    return pb.SearchRequest(network=network, text=request.text, kind=_KIND_NUMBERS[request.kind], top=request.top)


def search_request_of(message: pb.SearchRequest) -> SearchRequest:
    top = top_of(message)
    return SearchRequest(message.text, _KINDS.get(message.kind, str(message.kind)), top)


def search_result_message(result: SearchResult) -> pb.SearchResponse:
    matches = [each.to_dict() | {"kind": _KIND_NUMBERS[each.kind]} for each in result.matches]
    return pb.SearchResponse(revision=result.revision, matches=matches)


def search_result_of(message: pb.SearchResponse) -> SearchResult:
    matches = (Match(m.id, m.name, _KINDS.get(m.kind) or "", m.matched, m.score) for m in message.matches)
    return SearchResult(message.revision, tuple(matches))


def revision_message(revision: Revision) -> network_pb2.Revision:
    return network_pb2.Revision(
        network=revision.network,
        number=revision.number,
        active=revision.active,
        digest=revision.digest,
        create_time=revision.create_time,
        metadata={field: getattr(revision.metadata, field) for field in _METADATA_FIELDS},
        **{field: getattr(revision, field) for field in _COUNTS},
    )


def revision_of(message: network_pb2.Revision) -> Revision:
    return Revision(
        network=message.network,
        number=message.number,
        active=message.active,
        digest=message.digest,
        create_time=message.create_time.ToDatetime(UTC),
        metadata=Metadata(**{field: getattr(message.metadata, field) for field in _METADATA_FIELDS}),
        **{field: getattr(message, field) for field in _COUNTS},
    )
