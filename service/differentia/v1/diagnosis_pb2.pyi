from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Method(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    METHOD_UNSPECIFIED: _ClassVar[Method]
    METHOD_EXACT: _ClassVar[Method]
    METHOD_SAMPLE: _ClassVar[Method]

class Quality(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    QUALITY_UNSPECIFIED: _ClassVar[Quality]
    QUALITY_EXACT: _ClassVar[Quality]
    QUALITY_ESTIMATED: _ClassVar[Quality]
    QUALITY_UNRELIABLE: _ClassVar[Quality]

class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    KIND_UNSPECIFIED: _ClassVar[Kind]
    KIND_FINDING: _ClassVar[Kind]
    KIND_DISEASE: _ClassVar[Kind]
METHOD_UNSPECIFIED: Method
METHOD_EXACT: Method
METHOD_SAMPLE: Method
QUALITY_UNSPECIFIED: Quality
QUALITY_EXACT: Quality
QUALITY_ESTIMATED: Quality
QUALITY_UNRELIABLE: Quality
KIND_UNSPECIFIED: Kind
KIND_FINDING: Kind
KIND_DISEASE: Kind

class DiagnoseRequest(_message.Message):
    __slots__ = ("network", "findings", "top", "options", "candidates", "priors", "risk")
    class PriorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    PRIORS_FIELD_NUMBER: _ClassVar[int]
    RISK_FIELD_NUMBER: _ClassVar[int]
    network: str
    findings: Findings
    top: int
    options: InferenceOptions
    candidates: _containers.RepeatedScalarFieldContainer[str]
    priors: _containers.ScalarMap[str, float]
    risk: float
    def __init__(self, network: _Optional[str] = ..., findings: _Optional[_Union[Findings, _Mapping]] = ..., top: _Optional[int] = ..., options: _Optional[_Union[InferenceOptions, _Mapping]] = ..., candidates: _Optional[_Iterable[str]] = ..., priors: _Optional[_Mapping[str, float]] = ..., risk: _Optional[float] = ...) -> None: ...

class Findings(_message.Message):
    __slots__ = ("present", "absent", "observations", "skip_unknown", "record", "error_rate", "genes", "corrections")
    PRESENT_FIELD_NUMBER: _ClassVar[int]
    ABSENT_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    SKIP_UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    ERROR_RATE_FIELD_NUMBER: _ClassVar[int]
    GENES_FIELD_NUMBER: _ClassVar[int]
    CORRECTIONS_FIELD_NUMBER: _ClassVar[int]
    present: _containers.RepeatedScalarFieldContainer[str]
    absent: _containers.RepeatedScalarFieldContainer[str]
    observations: _containers.RepeatedCompositeFieldContainer[Observation]
    skip_unknown: bool
    record: Record
    error_rate: float
    genes: _containers.RepeatedScalarFieldContainer[str]
    corrections: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, present: _Optional[_Iterable[str]] = ..., absent: _Optional[_Iterable[str]] = ..., observations: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ..., skip_unknown: _Optional[bool] = ..., record: _Optional[_Union[Record, _Mapping]] = ..., error_rate: _Optional[float] = ..., genes: _Optional[_Iterable[str]] = ..., corrections: _Optional[_Iterable[str]] = ...) -> None: ...

class Record(_message.Message):
    __slots__ = ("entries", "left_out", "is_whole", "until", "age_today", "code_counts")
    class LeftOutEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    LEFT_OUT_FIELD_NUMBER: _ClassVar[int]
    IS_WHOLE_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    AGE_TODAY_FIELD_NUMBER: _ClassVar[int]
    CODE_COUNTS_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[RecordEntry]
    left_out: _containers.ScalarMap[str, int]
    is_whole: bool
    until: str
    age_today: _containers.RepeatedCompositeFieldContainer[RecordEntry]
    code_counts: _containers.RepeatedCompositeFieldContainer[CodeCount]
    def __init__(self, entries: _Optional[_Iterable[_Union[RecordEntry, _Mapping]]] = ..., left_out: _Optional[_Mapping[str, int]] = ..., is_whole: _Optional[bool] = ..., until: _Optional[str] = ..., age_today: _Optional[_Iterable[_Union[RecordEntry, _Mapping]]] = ..., code_counts: _Optional[_Iterable[_Union[CodeCount, _Mapping]]] = ...) -> None: ...

class CodeCount(_message.Message):
    __slots__ = ("code", "count", "display")
    CODE_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    DISPLAY_FIELD_NUMBER: _ClassVar[int]
    code: str
    count: int
    display: str
    def __init__(self, code: _Optional[str] = ..., count: _Optional[int] = ..., display: _Optional[str] = ...) -> None: ...

class UsedFinding(_message.Message):
    __slots__ = ("id", "name", "value", "state", "recorded", "date", "resource", "code")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    RECORDED_FIELD_NUMBER: _ClassVar[int]
    DATE_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    value: Observation
    state: str
    recorded: str
    date: str
    resource: str
    code: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., value: _Optional[_Union[Observation, _Mapping]] = ..., state: _Optional[str] = ..., recorded: _Optional[str] = ..., date: _Optional[str] = ..., resource: _Optional[str] = ..., code: _Optional[str] = ...) -> None: ...

class RecordUse(_message.Message):
    __slots__ = ("used", "unused", "unknown_codes", "until")
    USED_FIELD_NUMBER: _ClassVar[int]
    UNUSED_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_CODES_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    used: int
    unused: int
    unknown_codes: _containers.RepeatedCompositeFieldContainer[CodeCount]
    until: str
    def __init__(self, used: _Optional[int] = ..., unused: _Optional[int] = ..., unknown_codes: _Optional[_Iterable[_Union[CodeCount, _Mapping]]] = ..., until: _Optional[str] = ...) -> None: ...

class RecordEntry(_message.Message):
    __slots__ = ("codes", "value", "states", "units", "time", "is_standing", "resource")
    CODES_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    UNITS_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    IS_STANDING_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    codes: _containers.RepeatedScalarFieldContainer[str]
    value: str
    states: _containers.RepeatedScalarFieldContainer[str]
    units: _containers.RepeatedScalarFieldContainer[str]
    time: str
    is_standing: bool
    resource: str
    def __init__(self, codes: _Optional[_Iterable[str]] = ..., value: _Optional[str] = ..., states: _Optional[_Iterable[str]] = ..., units: _Optional[_Iterable[str]] = ..., time: _Optional[str] = ..., is_standing: _Optional[bool] = ..., resource: _Optional[str] = ...) -> None: ...

class Observation(_message.Message):
    __slots__ = ("variable", "state", "number", "unknown", "one_of", "likelihood", "range")
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    ONE_OF_FIELD_NUMBER: _ClassVar[int]
    LIKELIHOOD_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    variable: str
    state: str
    number: float
    unknown: bool
    one_of: States
    likelihood: Likelihood
    range: Range
    def __init__(self, variable: _Optional[str] = ..., state: _Optional[str] = ..., number: _Optional[float] = ..., unknown: _Optional[bool] = ..., one_of: _Optional[_Union[States, _Mapping]] = ..., likelihood: _Optional[_Union[Likelihood, _Mapping]] = ..., range: _Optional[_Union[Range, _Mapping]] = ...) -> None: ...

class States(_message.Message):
    __slots__ = ("states",)
    STATES_FIELD_NUMBER: _ClassVar[int]
    states: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, states: _Optional[_Iterable[str]] = ...) -> None: ...

class Likelihood(_message.Message):
    __slots__ = ("weights",)
    class WeightsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    weights: _containers.ScalarMap[str, float]
    def __init__(self, weights: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Range(_message.Message):
    __slots__ = ("above", "below")
    ABOVE_FIELD_NUMBER: _ClassVar[int]
    BELOW_FIELD_NUMBER: _ClassVar[int]
    above: float
    below: float
    def __init__(self, above: _Optional[float] = ..., below: _Optional[float] = ...) -> None: ...

class Triage(_message.Message):
    __slots__ = ("urgency", "probabilities", "diseases", "findings", "name", "advice", "from_priors")
    class ProbabilitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: float
        def __init__(self, key: _Optional[int] = ..., value: _Optional[float] = ...) -> None: ...
    URGENCY_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    DISEASES_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ADVICE_FIELD_NUMBER: _ClassVar[int]
    FROM_PRIORS_FIELD_NUMBER: _ClassVar[int]
    urgency: int
    probabilities: _containers.ScalarMap[int, float]
    diseases: _containers.RepeatedCompositeFieldContainer[Concern]
    findings: _containers.RepeatedCompositeFieldContainer[Concern]
    name: str
    advice: str
    from_priors: bool
    def __init__(self, urgency: _Optional[int] = ..., probabilities: _Optional[_Mapping[int, float]] = ..., diseases: _Optional[_Iterable[_Union[Concern, _Mapping]]] = ..., findings: _Optional[_Iterable[_Union[Concern, _Mapping]]] = ..., name: _Optional[str] = ..., advice: _Optional[str] = ..., from_priors: _Optional[bool] = ...) -> None: ...

class Concern(_message.Message):
    __slots__ = ("id", "name", "urgency", "probability", "observed")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    URGENCY_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    urgency: int
    probability: float
    observed: bool
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., urgency: _Optional[int] = ..., probability: _Optional[float] = ..., observed: _Optional[bool] = ...) -> None: ...

class InferenceOptions(_message.Message):
    __slots__ = ("method", "seed", "standard_error", "max_samples")
    METHOD_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    MAX_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    method: Method
    seed: int
    standard_error: float
    max_samples: int
    def __init__(self, method: _Optional[_Union[Method, str]] = ..., seed: _Optional[int] = ..., standard_error: _Optional[float] = ..., max_samples: _Optional[int] = ...) -> None: ...

class DiagnoseResponse(_message.Message):
    __slots__ = ("revision", "diseases", "report", "warnings", "warning_codes", "triage", "evidence", "record", "network_digest", "software_version")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    DISEASES_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    WARNING_CODES_FIELD_NUMBER: _ClassVar[int]
    TRIAGE_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    NETWORK_DIGEST_FIELD_NUMBER: _ClassVar[int]
    SOFTWARE_VERSION_FIELD_NUMBER: _ClassVar[int]
    revision: str
    diseases: _containers.RepeatedCompositeFieldContainer[Posterior]
    report: InferenceReport
    warnings: _containers.RepeatedScalarFieldContainer[str]
    warning_codes: _containers.RepeatedScalarFieldContainer[str]
    triage: Triage
    evidence: _containers.RepeatedCompositeFieldContainer[UsedFinding]
    record: RecordUse
    network_digest: str
    software_version: str
    def __init__(self, revision: _Optional[str] = ..., diseases: _Optional[_Iterable[_Union[Posterior, _Mapping]]] = ..., report: _Optional[_Union[InferenceReport, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., warning_codes: _Optional[_Iterable[str]] = ..., triage: _Optional[_Union[Triage, _Mapping]] = ..., evidence: _Optional[_Iterable[_Union[UsedFinding, _Mapping]]] = ..., record: _Optional[_Union[RecordUse, _Mapping]] = ..., network_digest: _Optional[str] = ..., software_version: _Optional[str] = ...) -> None: ...

class Posterior(_message.Message):
    __slots__ = ("id", "name", "probability", "prior", "standard_error", "calibrated_probability", "urgency", "codes", "genes", "low", "high", "inheritance", "observed")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    CALIBRATED_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    URGENCY_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    GENES_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    INHERITANCE_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    probability: float
    prior: float
    standard_error: float
    calibrated_probability: float
    urgency: int
    codes: _containers.RepeatedScalarFieldContainer[str]
    genes: _containers.RepeatedScalarFieldContainer[str]
    low: float
    high: float
    inheritance: _containers.RepeatedScalarFieldContainer[str]
    observed: bool
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., probability: _Optional[float] = ..., prior: _Optional[float] = ..., standard_error: _Optional[float] = ..., calibrated_probability: _Optional[float] = ..., urgency: _Optional[int] = ..., codes: _Optional[_Iterable[str]] = ..., genes: _Optional[_Iterable[str]] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., inheritance: _Optional[_Iterable[str]] = ..., observed: _Optional[bool] = ...) -> None: ...

class InferenceReport(_message.Message):
    __slots__ = ("quality", "algorithm", "log_evidence", "sampling")
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    LOG_EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    SAMPLING_FIELD_NUMBER: _ClassVar[int]
    quality: Quality
    algorithm: str
    log_evidence: float
    sampling: SamplingReport
    def __init__(self, quality: _Optional[_Union[Quality, str]] = ..., algorithm: _Optional[str] = ..., log_evidence: _Optional[float] = ..., sampling: _Optional[_Union[SamplingReport, _Mapping]] = ...) -> None: ...

class SamplingReport(_message.Message):
    __slots__ = ("sample_count", "effective_sample_size", "seed")
    SAMPLE_COUNT_FIELD_NUMBER: _ClassVar[int]
    EFFECTIVE_SAMPLE_SIZE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    sample_count: int
    effective_sample_size: float
    seed: int
    def __init__(self, sample_count: _Optional[int] = ..., effective_sample_size: _Optional[float] = ..., seed: _Optional[int] = ...) -> None: ...

class QueryRequest(_message.Message):
    __slots__ = ("network", "findings", "targets", "options", "joint", "priors", "most_probable_explanation")
    class PriorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    JOINT_FIELD_NUMBER: _ClassVar[int]
    PRIORS_FIELD_NUMBER: _ClassVar[int]
    MOST_PROBABLE_EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    network: str
    findings: Findings
    targets: _containers.RepeatedScalarFieldContainer[str]
    options: InferenceOptions
    joint: _containers.RepeatedScalarFieldContainer[str]
    priors: _containers.ScalarMap[str, float]
    most_probable_explanation: bool
    def __init__(self, network: _Optional[str] = ..., findings: _Optional[_Union[Findings, _Mapping]] = ..., targets: _Optional[_Iterable[str]] = ..., options: _Optional[_Union[InferenceOptions, _Mapping]] = ..., joint: _Optional[_Iterable[str]] = ..., priors: _Optional[_Mapping[str, float]] = ..., most_probable_explanation: _Optional[bool] = ...) -> None: ...

class QueryResponse(_message.Message):
    __slots__ = ("revision", "marginals", "report", "warnings", "joint", "most_probable_explanation", "measurements", "warning_codes", "evidence", "record", "network_digest", "software_version")
    class MeasurementsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Measurement
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Measurement, _Mapping]] = ...) -> None: ...
    REVISION_FIELD_NUMBER: _ClassVar[int]
    MARGINALS_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    JOINT_FIELD_NUMBER: _ClassVar[int]
    MOST_PROBABLE_EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    WARNING_CODES_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    NETWORK_DIGEST_FIELD_NUMBER: _ClassVar[int]
    SOFTWARE_VERSION_FIELD_NUMBER: _ClassVar[int]
    revision: str
    marginals: _containers.RepeatedCompositeFieldContainer[Marginal]
    report: InferenceReport
    warnings: _containers.RepeatedScalarFieldContainer[str]
    joint: Joint
    most_probable_explanation: DiseaseSet
    measurements: _containers.MessageMap[str, Measurement]
    warning_codes: _containers.RepeatedScalarFieldContainer[str]
    evidence: _containers.RepeatedCompositeFieldContainer[UsedFinding]
    record: RecordUse
    network_digest: str
    software_version: str
    def __init__(self, revision: _Optional[str] = ..., marginals: _Optional[_Iterable[_Union[Marginal, _Mapping]]] = ..., report: _Optional[_Union[InferenceReport, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., joint: _Optional[_Union[Joint, _Mapping]] = ..., most_probable_explanation: _Optional[_Union[DiseaseSet, _Mapping]] = ..., measurements: _Optional[_Mapping[str, Measurement]] = ..., warning_codes: _Optional[_Iterable[str]] = ..., evidence: _Optional[_Iterable[_Union[UsedFinding, _Mapping]]] = ..., record: _Optional[_Union[RecordUse, _Mapping]] = ..., network_digest: _Optional[str] = ..., software_version: _Optional[str] = ...) -> None: ...

class Measurement(_message.Message):
    __slots__ = ("mean", "standard_deviation")
    MEAN_FIELD_NUMBER: _ClassVar[int]
    STANDARD_DEVIATION_FIELD_NUMBER: _ClassVar[int]
    mean: float
    standard_deviation: float
    def __init__(self, mean: _Optional[float] = ..., standard_deviation: _Optional[float] = ...) -> None: ...

class Marginal(_message.Message):
    __slots__ = ("variable", "states", "probabilities", "standard_errors")
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERRORS_FIELD_NUMBER: _ClassVar[int]
    variable: str
    states: _containers.RepeatedScalarFieldContainer[str]
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    standard_errors: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, variable: _Optional[str] = ..., states: _Optional[_Iterable[str]] = ..., probabilities: _Optional[_Iterable[float]] = ..., standard_errors: _Optional[_Iterable[float]] = ...) -> None: ...

class Joint(_message.Message):
    __slots__ = ("variables", "rows")
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    variables: _containers.RepeatedScalarFieldContainer[str]
    rows: _containers.RepeatedCompositeFieldContainer[JointRow]
    def __init__(self, variables: _Optional[_Iterable[str]] = ..., rows: _Optional[_Iterable[_Union[JointRow, _Mapping]]] = ...) -> None: ...

class JointRow(_message.Message):
    __slots__ = ("states", "probability", "standard_error")
    STATES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    states: _containers.RepeatedScalarFieldContainer[str]
    probability: float
    standard_error: float
    def __init__(self, states: _Optional[_Iterable[str]] = ..., probability: _Optional[float] = ..., standard_error: _Optional[float] = ...) -> None: ...

class DiseaseSet(_message.Message):
    __slots__ = ("diseases", "probability", "proved")
    DISEASES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    PROVED_FIELD_NUMBER: _ClassVar[int]
    diseases: _containers.RepeatedScalarFieldContainer[str]
    probability: float
    proved: bool
    def __init__(self, diseases: _Optional[_Iterable[str]] = ..., probability: _Optional[float] = ..., proved: _Optional[bool] = ...) -> None: ...

class DiagnoseBatchRequest(_message.Message):
    __slots__ = ("id", "request")
    ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    id: str
    request: DiagnoseRequest
    def __init__(self, id: _Optional[str] = ..., request: _Optional[_Union[DiagnoseRequest, _Mapping]] = ...) -> None: ...

class DiagnoseBatchResponse(_message.Message):
    __slots__ = ("id", "diagnosis", "error")
    ID_FIELD_NUMBER: _ClassVar[int]
    DIAGNOSIS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    id: str
    diagnosis: DiagnoseResponse
    error: CaseError
    def __init__(self, id: _Optional[str] = ..., diagnosis: _Optional[_Union[DiagnoseResponse, _Mapping]] = ..., error: _Optional[_Union[CaseError, _Mapping]] = ...) -> None: ...

class CaseError(_message.Message):
    __slots__ = ("reason", "message")
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    reason: str
    message: str
    def __init__(self, reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class ReadNoteRequest(_message.Message):
    __slots__ = ("network", "text")
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    network: str
    text: str
    def __init__(self, network: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...

class ReadNoteResponse(_message.Message):
    __slots__ = ("revision", "present", "absent", "mentions", "warnings", "warning_codes", "findings")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    PRESENT_FIELD_NUMBER: _ClassVar[int]
    ABSENT_FIELD_NUMBER: _ClassVar[int]
    MENTIONS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    WARNING_CODES_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    revision: str
    present: _containers.RepeatedScalarFieldContainer[str]
    absent: _containers.RepeatedScalarFieldContainer[str]
    mentions: _containers.RepeatedCompositeFieldContainer[Mention]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    warning_codes: _containers.RepeatedScalarFieldContainer[str]
    findings: _containers.RepeatedCompositeFieldContainer[Observation]
    def __init__(self, revision: _Optional[str] = ..., present: _Optional[_Iterable[str]] = ..., absent: _Optional[_Iterable[str]] = ..., mentions: _Optional[_Iterable[_Union[Mention, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., warning_codes: _Optional[_Iterable[str]] = ..., findings: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ...) -> None: ...

class Mention(_message.Message):
    __slots__ = ("id", "name", "status", "start", "end", "text", "cue", "value")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    CUE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    status: str
    start: int
    end: int
    text: str
    cue: str
    value: Observation
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., status: _Optional[str] = ..., start: _Optional[int] = ..., end: _Optional[int] = ..., text: _Optional[str] = ..., cue: _Optional[str] = ..., value: _Optional[_Union[Observation, _Mapping]] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("network", "text", "kind", "top")
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    network: str
    text: str
    kind: Kind
    top: int
    def __init__(self, network: _Optional[str] = ..., text: _Optional[str] = ..., kind: _Optional[_Union[Kind, str]] = ..., top: _Optional[int] = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ("revision", "matches")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    revision: str
    matches: _containers.RepeatedCompositeFieldContainer[Match]
    def __init__(self, revision: _Optional[str] = ..., matches: _Optional[_Iterable[_Union[Match, _Mapping]]] = ...) -> None: ...

class Match(_message.Message):
    __slots__ = ("id", "name", "kind", "matched", "score", "codes", "status", "value")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MATCHED_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    kind: Kind
    matched: str
    score: float
    codes: _containers.RepeatedScalarFieldContainer[str]
    status: str
    value: Observation
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., kind: _Optional[_Union[Kind, str]] = ..., matched: _Optional[str] = ..., score: _Optional[float] = ..., codes: _Optional[_Iterable[str]] = ..., status: _Optional[str] = ..., value: _Optional[_Union[Observation, _Mapping]] = ...) -> None: ...

class ExplainRequest(_message.Message):
    __slots__ = ("network", "findings", "top", "options", "disease", "priors", "sensitivity")
    class PriorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    DISEASE_FIELD_NUMBER: _ClassVar[int]
    PRIORS_FIELD_NUMBER: _ClassVar[int]
    SENSITIVITY_FIELD_NUMBER: _ClassVar[int]
    network: str
    findings: Findings
    top: int
    options: InferenceOptions
    disease: str
    priors: _containers.ScalarMap[str, float]
    sensitivity: bool
    def __init__(self, network: _Optional[str] = ..., findings: _Optional[_Union[Findings, _Mapping]] = ..., top: _Optional[int] = ..., options: _Optional[_Union[InferenceOptions, _Mapping]] = ..., disease: _Optional[str] = ..., priors: _Optional[_Mapping[str, float]] = ..., sensitivity: _Optional[bool] = ...) -> None: ...

class ExplainResponse(_message.Message):
    __slots__ = ("revision", "disease", "report", "warnings", "findings", "typical_findings", "attributions", "warning_codes", "sensitivities", "evidence", "record", "network_digest", "software_version")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    DISEASE_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    TYPICAL_FINDINGS_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTIONS_FIELD_NUMBER: _ClassVar[int]
    WARNING_CODES_FIELD_NUMBER: _ClassVar[int]
    SENSITIVITIES_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    NETWORK_DIGEST_FIELD_NUMBER: _ClassVar[int]
    SOFTWARE_VERSION_FIELD_NUMBER: _ClassVar[int]
    revision: str
    disease: Posterior
    report: InferenceReport
    warnings: _containers.RepeatedScalarFieldContainer[str]
    findings: _containers.RepeatedCompositeFieldContainer[Influence]
    typical_findings: _containers.RepeatedCompositeFieldContainer[TypicalFinding]
    attributions: _containers.RepeatedCompositeFieldContainer[Attribution]
    warning_codes: _containers.RepeatedScalarFieldContainer[str]
    sensitivities: _containers.RepeatedCompositeFieldContainer[Sensitivity]
    evidence: _containers.RepeatedCompositeFieldContainer[UsedFinding]
    record: RecordUse
    network_digest: str
    software_version: str
    def __init__(self, revision: _Optional[str] = ..., disease: _Optional[_Union[Posterior, _Mapping]] = ..., report: _Optional[_Union[InferenceReport, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., findings: _Optional[_Iterable[_Union[Influence, _Mapping]]] = ..., typical_findings: _Optional[_Iterable[_Union[TypicalFinding, _Mapping]]] = ..., attributions: _Optional[_Iterable[_Union[Attribution, _Mapping]]] = ..., warning_codes: _Optional[_Iterable[str]] = ..., sensitivities: _Optional[_Iterable[_Union[Sensitivity, _Mapping]]] = ..., evidence: _Optional[_Iterable[_Union[UsedFinding, _Mapping]]] = ..., record: _Optional[_Union[RecordUse, _Mapping]] = ..., network_digest: _Optional[str] = ..., software_version: _Optional[str] = ...) -> None: ...

class Sensitivity(_message.Message):
    __slots__ = ("kind", "variable", "description", "value", "if_halved", "if_doubled")
    KIND_FIELD_NUMBER: _ClassVar[int]
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    IF_HALVED_FIELD_NUMBER: _ClassVar[int]
    IF_DOUBLED_FIELD_NUMBER: _ClassVar[int]
    kind: str
    variable: str
    description: str
    value: float
    if_halved: float
    if_doubled: float
    def __init__(self, kind: _Optional[str] = ..., variable: _Optional[str] = ..., description: _Optional[str] = ..., value: _Optional[float] = ..., if_halved: _Optional[float] = ..., if_doubled: _Optional[float] = ...) -> None: ...

class Influence(_message.Message):
    __slots__ = ("id", "name", "state", "log_odds_change", "standard_error", "decisive", "codes", "source")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    LOG_ODDS_CHANGE_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    DECISIVE_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    state: str
    log_odds_change: float
    standard_error: float
    decisive: str
    codes: _containers.RepeatedScalarFieldContainer[str]
    source: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., state: _Optional[str] = ..., log_odds_change: _Optional[float] = ..., standard_error: _Optional[float] = ..., decisive: _Optional[str] = ..., codes: _Optional[_Iterable[str]] = ..., source: _Optional[str] = ...) -> None: ...

class TypicalFinding(_message.Message):
    __slots__ = ("id", "name", "state", "probability", "prior", "codes")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    state: str
    probability: float
    prior: float
    codes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., state: _Optional[str] = ..., probability: _Optional[float] = ..., prior: _Optional[float] = ..., codes: _Optional[_Iterable[str]] = ...) -> None: ...

class Attribution(_message.Message):
    __slots__ = ("id", "name", "causes", "leak")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CAUSES_FIELD_NUMBER: _ClassVar[int]
    LEAK_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    causes: _containers.RepeatedCompositeFieldContainer[Cause]
    leak: float
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., causes: _Optional[_Iterable[_Union[Cause, _Mapping]]] = ..., leak: _Optional[float] = ...) -> None: ...

class Cause(_message.Message):
    __slots__ = ("id", "name", "probability")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    probability: float
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., probability: _Optional[float] = ...) -> None: ...

class SuggestRequest(_message.Message):
    __slots__ = ("network", "findings", "top", "options", "candidates", "priors", "costs", "exclude", "risk", "min_gain", "max_questions")
    class PriorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class CostsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    PRIORS_FIELD_NUMBER: _ClassVar[int]
    COSTS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    RISK_FIELD_NUMBER: _ClassVar[int]
    MIN_GAIN_FIELD_NUMBER: _ClassVar[int]
    MAX_QUESTIONS_FIELD_NUMBER: _ClassVar[int]
    network: str
    findings: Findings
    top: int
    options: InferenceOptions
    candidates: _containers.RepeatedScalarFieldContainer[str]
    priors: _containers.ScalarMap[str, float]
    costs: _containers.ScalarMap[str, float]
    exclude: _containers.RepeatedScalarFieldContainer[str]
    risk: float
    min_gain: float
    max_questions: int
    def __init__(self, network: _Optional[str] = ..., findings: _Optional[_Union[Findings, _Mapping]] = ..., top: _Optional[int] = ..., options: _Optional[_Union[InferenceOptions, _Mapping]] = ..., candidates: _Optional[_Iterable[str]] = ..., priors: _Optional[_Mapping[str, float]] = ..., costs: _Optional[_Mapping[str, float]] = ..., exclude: _Optional[_Iterable[str]] = ..., risk: _Optional[float] = ..., min_gain: _Optional[float] = ..., max_questions: _Optional[int] = ...) -> None: ...

class SuggestResponse(_message.Message):
    __slots__ = ("revision", "suggestions", "report", "warnings", "diseases", "exhaustive", "warning_codes", "triage", "finished", "finish_reason", "evidence", "record", "network_digest", "software_version")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SUGGESTIONS_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    DISEASES_FIELD_NUMBER: _ClassVar[int]
    EXHAUSTIVE_FIELD_NUMBER: _ClassVar[int]
    WARNING_CODES_FIELD_NUMBER: _ClassVar[int]
    TRIAGE_FIELD_NUMBER: _ClassVar[int]
    FINISHED_FIELD_NUMBER: _ClassVar[int]
    FINISH_REASON_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    NETWORK_DIGEST_FIELD_NUMBER: _ClassVar[int]
    SOFTWARE_VERSION_FIELD_NUMBER: _ClassVar[int]
    revision: str
    suggestions: _containers.RepeatedCompositeFieldContainer[Suggestion]
    report: InferenceReport
    warnings: _containers.RepeatedScalarFieldContainer[str]
    diseases: _containers.RepeatedCompositeFieldContainer[Posterior]
    exhaustive: bool
    warning_codes: _containers.RepeatedScalarFieldContainer[str]
    triage: Triage
    finished: bool
    finish_reason: str
    evidence: _containers.RepeatedCompositeFieldContainer[UsedFinding]
    record: RecordUse
    network_digest: str
    software_version: str
    def __init__(self, revision: _Optional[str] = ..., suggestions: _Optional[_Iterable[_Union[Suggestion, _Mapping]]] = ..., report: _Optional[_Union[InferenceReport, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., diseases: _Optional[_Iterable[_Union[Posterior, _Mapping]]] = ..., exhaustive: _Optional[bool] = ..., warning_codes: _Optional[_Iterable[str]] = ..., triage: _Optional[_Union[Triage, _Mapping]] = ..., finished: _Optional[bool] = ..., finish_reason: _Optional[str] = ..., evidence: _Optional[_Iterable[_Union[UsedFinding, _Mapping]]] = ..., record: _Optional[_Union[RecordUse, _Mapping]] = ..., network_digest: _Optional[str] = ..., software_version: _Optional[str] = ...) -> None: ...

class Suggestion(_message.Message):
    __slots__ = ("id", "name", "information_gain", "cost", "answers", "probability", "question", "follow_up_gain", "codes", "group", "ticks")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    INFORMATION_GAIN_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    FOLLOW_UP_GAIN_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    TICKS_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    information_gain: float
    cost: float
    answers: _containers.RepeatedCompositeFieldContainer[PossibleAnswer]
    probability: float
    question: str
    follow_up_gain: float
    codes: _containers.RepeatedScalarFieldContainer[str]
    group: str
    ticks: _containers.RepeatedCompositeFieldContainer[Tick]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., information_gain: _Optional[float] = ..., cost: _Optional[float] = ..., answers: _Optional[_Iterable[_Union[PossibleAnswer, _Mapping]]] = ..., probability: _Optional[float] = ..., question: _Optional[str] = ..., follow_up_gain: _Optional[float] = ..., codes: _Optional[_Iterable[str]] = ..., group: _Optional[str] = ..., ticks: _Optional[_Iterable[_Union[Tick, _Mapping]]] = ...) -> None: ...

class Tick(_message.Message):
    __slots__ = ("id", "name", "question")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    question: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., question: _Optional[str] = ...) -> None: ...

class PossibleAnswer(_message.Message):
    __slots__ = ("state", "probability", "diseases", "label")
    class DiseasesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    STATE_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    DISEASES_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    state: str
    probability: float
    diseases: _containers.ScalarMap[str, float]
    label: str
    def __init__(self, state: _Optional[str] = ..., probability: _Optional[float] = ..., diseases: _Optional[_Mapping[str, float]] = ..., label: _Optional[str] = ...) -> None: ...

class DecideRequest(_message.Message):
    __slots__ = ("network", "findings", "options", "priors", "risk", "losses", "harms", "curves")
    class PriorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class LossesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class HarmsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    PRIORS_FIELD_NUMBER: _ClassVar[int]
    RISK_FIELD_NUMBER: _ClassVar[int]
    LOSSES_FIELD_NUMBER: _ClassVar[int]
    HARMS_FIELD_NUMBER: _ClassVar[int]
    CURVES_FIELD_NUMBER: _ClassVar[int]
    network: str
    findings: Findings
    options: InferenceOptions
    priors: _containers.ScalarMap[str, float]
    risk: float
    losses: _containers.ScalarMap[str, float]
    harms: _containers.ScalarMap[str, float]
    curves: bool
    def __init__(self, network: _Optional[str] = ..., findings: _Optional[_Union[Findings, _Mapping]] = ..., options: _Optional[_Union[InferenceOptions, _Mapping]] = ..., priors: _Optional[_Mapping[str, float]] = ..., risk: _Optional[float] = ..., losses: _Optional[_Mapping[str, float]] = ..., harms: _Optional[_Mapping[str, float]] = ..., curves: _Optional[bool] = ...) -> None: ...

class DecideResponse(_message.Message):
    __slots__ = ("revision", "action", "test", "actions", "tests", "plan", "depth", "exhaustive", "diseases", "report", "warnings", "warning_codes", "triage", "driver", "tipping_point", "evidence", "record", "network_digest", "software_version")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    TEST_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    TESTS_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    EXHAUSTIVE_FIELD_NUMBER: _ClassVar[int]
    DISEASES_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    WARNING_CODES_FIELD_NUMBER: _ClassVar[int]
    TRIAGE_FIELD_NUMBER: _ClassVar[int]
    DRIVER_FIELD_NUMBER: _ClassVar[int]
    TIPPING_POINT_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    NETWORK_DIGEST_FIELD_NUMBER: _ClassVar[int]
    SOFTWARE_VERSION_FIELD_NUMBER: _ClassVar[int]
    revision: str
    action: str
    test: str
    actions: _containers.RepeatedCompositeFieldContainer[Choice]
    tests: _containers.RepeatedCompositeFieldContainer[Choice]
    plan: PlanStep
    depth: int
    exhaustive: bool
    diseases: _containers.RepeatedCompositeFieldContainer[Posterior]
    report: InferenceReport
    warnings: _containers.RepeatedScalarFieldContainer[str]
    warning_codes: _containers.RepeatedScalarFieldContainer[str]
    triage: Triage
    driver: Driver
    tipping_point: TippingPoint
    evidence: _containers.RepeatedCompositeFieldContainer[UsedFinding]
    record: RecordUse
    network_digest: str
    software_version: str
    def __init__(self, revision: _Optional[str] = ..., action: _Optional[str] = ..., test: _Optional[str] = ..., actions: _Optional[_Iterable[_Union[Choice, _Mapping]]] = ..., tests: _Optional[_Iterable[_Union[Choice, _Mapping]]] = ..., plan: _Optional[_Union[PlanStep, _Mapping]] = ..., depth: _Optional[int] = ..., exhaustive: _Optional[bool] = ..., diseases: _Optional[_Iterable[_Union[Posterior, _Mapping]]] = ..., report: _Optional[_Union[InferenceReport, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., warning_codes: _Optional[_Iterable[str]] = ..., triage: _Optional[_Union[Triage, _Mapping]] = ..., driver: _Optional[_Union[Driver, _Mapping]] = ..., tipping_point: _Optional[_Union[TippingPoint, _Mapping]] = ..., evidence: _Optional[_Iterable[_Union[UsedFinding, _Mapping]]] = ..., record: _Optional[_Union[RecordUse, _Mapping]] = ..., network_digest: _Optional[str] = ..., software_version: _Optional[str] = ...) -> None: ...

class Choice(_message.Message):
    __slots__ = ("id", "name", "expected_loss", "curve")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_LOSS_FIELD_NUMBER: _ClassVar[int]
    CURVE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    expected_loss: float
    curve: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., expected_loss: _Optional[float] = ..., curve: _Optional[_Iterable[float]] = ...) -> None: ...

class PlanStep(_message.Message):
    __slots__ = ("id", "name", "expected_loss", "result", "label", "probability", "next")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_LOSS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    expected_loss: float
    result: str
    label: str
    probability: float
    next: _containers.RepeatedCompositeFieldContainer[PlanStep]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., expected_loss: _Optional[float] = ..., result: _Optional[str] = ..., label: _Optional[str] = ..., probability: _Optional[float] = ..., next: _Optional[_Iterable[_Union[PlanStep, _Mapping]]] = ...) -> None: ...

class Driver(_message.Message):
    __slots__ = ("id", "name", "probability", "thresholds", "curve")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    CURVE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    probability: float
    thresholds: _containers.RepeatedCompositeFieldContainer[Threshold]
    curve: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., probability: _Optional[float] = ..., thresholds: _Optional[_Iterable[_Union[Threshold, _Mapping]]] = ..., curve: _Optional[_Iterable[float]] = ...) -> None: ...

class Threshold(_message.Message):
    __slots__ = ("probability", "below", "above")
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    BELOW_FIELD_NUMBER: _ClassVar[int]
    ABOVE_FIELD_NUMBER: _ClassVar[int]
    probability: float
    below: str
    above: str
    def __init__(self, probability: _Optional[float] = ..., below: _Optional[str] = ..., above: _Optional[str] = ...) -> None: ...

class TippingPoint(_message.Message):
    __slots__ = ("choice", "disease", "description", "value", "changed_to", "then_best")
    CHOICE_FIELD_NUMBER: _ClassVar[int]
    DISEASE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    CHANGED_TO_FIELD_NUMBER: _ClassVar[int]
    THEN_BEST_FIELD_NUMBER: _ClassVar[int]
    choice: str
    disease: str
    description: str
    value: float
    changed_to: float
    then_best: str
    def __init__(self, choice: _Optional[str] = ..., disease: _Optional[str] = ..., description: _Optional[str] = ..., value: _Optional[float] = ..., changed_to: _Optional[float] = ..., then_best: _Optional[str] = ...) -> None: ...

class TrackCourseRequest(_message.Message):
    __slots__ = ("network", "visits", "horizons", "patient")
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    VISITS_FIELD_NUMBER: _ClassVar[int]
    HORIZONS_FIELD_NUMBER: _ClassVar[int]
    PATIENT_FIELD_NUMBER: _ClassVar[int]
    network: str
    visits: _containers.RepeatedCompositeFieldContainer[Visit]
    horizons: _containers.RepeatedScalarFieldContainer[float]
    patient: str
    def __init__(self, network: _Optional[str] = ..., visits: _Optional[_Iterable[_Union[Visit, _Mapping]]] = ..., horizons: _Optional[_Iterable[float]] = ..., patient: _Optional[str] = ...) -> None: ...

class Visit(_message.Message):
    __slots__ = ("time", "date", "findings")
    TIME_FIELD_NUMBER: _ClassVar[int]
    DATE_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    time: float
    date: str
    findings: Findings
    def __init__(self, time: _Optional[float] = ..., date: _Optional[str] = ..., findings: _Optional[_Union[Findings, _Mapping]] = ...) -> None: ...

class TrackCourseResponse(_message.Message):
    __slots__ = ("revision", "stages", "visits", "path", "path_probability", "log_likelihood", "forecasts", "time_unit", "warnings", "warning_codes")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    STAGES_FIELD_NUMBER: _ClassVar[int]
    VISITS_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    PATH_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    LOG_LIKELIHOOD_FIELD_NUMBER: _ClassVar[int]
    FORECASTS_FIELD_NUMBER: _ClassVar[int]
    TIME_UNIT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    WARNING_CODES_FIELD_NUMBER: _ClassVar[int]
    revision: str
    stages: _containers.RepeatedScalarFieldContainer[str]
    visits: _containers.RepeatedCompositeFieldContainer[TrackedVisit]
    path: _containers.RepeatedScalarFieldContainer[str]
    path_probability: float
    log_likelihood: float
    forecasts: _containers.RepeatedCompositeFieldContainer[Forecast]
    time_unit: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    warning_codes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, revision: _Optional[str] = ..., stages: _Optional[_Iterable[str]] = ..., visits: _Optional[_Iterable[_Union[TrackedVisit, _Mapping]]] = ..., path: _Optional[_Iterable[str]] = ..., path_probability: _Optional[float] = ..., log_likelihood: _Optional[float] = ..., forecasts: _Optional[_Iterable[_Union[Forecast, _Mapping]]] = ..., time_unit: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ..., warning_codes: _Optional[_Iterable[str]] = ...) -> None: ...

class TrackedVisit(_message.Message):
    __slots__ = ("time", "filtered", "smoothed", "date")
    class FilteredEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class SmoothedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    TIME_FIELD_NUMBER: _ClassVar[int]
    FILTERED_FIELD_NUMBER: _ClassVar[int]
    SMOOTHED_FIELD_NUMBER: _ClassVar[int]
    DATE_FIELD_NUMBER: _ClassVar[int]
    time: float
    filtered: _containers.ScalarMap[str, float]
    smoothed: _containers.ScalarMap[str, float]
    date: str
    def __init__(self, time: _Optional[float] = ..., filtered: _Optional[_Mapping[str, float]] = ..., smoothed: _Optional[_Mapping[str, float]] = ..., date: _Optional[str] = ...) -> None: ...

class Forecast(_message.Message):
    __slots__ = ("horizon", "stages")
    class StagesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    STAGES_FIELD_NUMBER: _ClassVar[int]
    horizon: float
    stages: _containers.ScalarMap[str, float]
    def __init__(self, horizon: _Optional[float] = ..., stages: _Optional[_Mapping[str, float]] = ...) -> None: ...
