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
METHOD_UNSPECIFIED: Method
METHOD_EXACT: Method
METHOD_SAMPLE: Method
QUALITY_UNSPECIFIED: Quality
QUALITY_EXACT: Quality
QUALITY_ESTIMATED: Quality
QUALITY_UNRELIABLE: Quality

class DiagnoseRequest(_message.Message):
    __slots__ = ("network", "findings", "top", "options")
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    network: str
    findings: Findings
    top: int
    options: InferenceOptions
    def __init__(self, network: _Optional[str] = ..., findings: _Optional[_Union[Findings, _Mapping]] = ..., top: _Optional[int] = ..., options: _Optional[_Union[InferenceOptions, _Mapping]] = ...) -> None: ...

class Findings(_message.Message):
    __slots__ = ("present", "absent", "observations")
    PRESENT_FIELD_NUMBER: _ClassVar[int]
    ABSENT_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    present: _containers.RepeatedScalarFieldContainer[str]
    absent: _containers.RepeatedScalarFieldContainer[str]
    observations: _containers.RepeatedCompositeFieldContainer[Observation]
    def __init__(self, present: _Optional[_Iterable[str]] = ..., absent: _Optional[_Iterable[str]] = ..., observations: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ...) -> None: ...

class Observation(_message.Message):
    __slots__ = ("variable", "state", "number")
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    variable: str
    state: str
    number: float
    def __init__(self, variable: _Optional[str] = ..., state: _Optional[str] = ..., number: _Optional[float] = ...) -> None: ...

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
    __slots__ = ("revision", "diseases", "report", "warnings")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    DISEASES_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    revision: str
    diseases: _containers.RepeatedCompositeFieldContainer[Posterior]
    report: InferenceReport
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, revision: _Optional[str] = ..., diseases: _Optional[_Iterable[_Union[Posterior, _Mapping]]] = ..., report: _Optional[_Union[InferenceReport, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class Posterior(_message.Message):
    __slots__ = ("id", "name", "probability", "prior", "standard_error")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    probability: float
    prior: float
    standard_error: float
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., probability: _Optional[float] = ..., prior: _Optional[float] = ..., standard_error: _Optional[float] = ...) -> None: ...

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
