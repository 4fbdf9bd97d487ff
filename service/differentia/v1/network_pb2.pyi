import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Revision(_message.Message):
    __slots__ = ("network", "number", "active", "digest", "create_time", "disease_count", "variable_count", "link_count", "metadata", "author", "message")
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    DISEASE_COUNT_FIELD_NUMBER: _ClassVar[int]
    VARIABLE_COUNT_FIELD_NUMBER: _ClassVar[int]
    LINK_COUNT_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    network: str
    number: int
    active: bool
    digest: str
    create_time: _timestamp_pb2.Timestamp
    disease_count: int
    variable_count: int
    link_count: int
    metadata: Metadata
    author: str
    message: str
    def __init__(self, network: _Optional[str] = ..., number: _Optional[int] = ..., active: _Optional[bool] = ..., digest: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., disease_count: _Optional[int] = ..., variable_count: _Optional[int] = ..., link_count: _Optional[int] = ..., metadata: _Optional[_Union[Metadata, _Mapping]] = ..., author: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Metadata(_message.Message):
    __slots__ = ("description", "source", "licence", "version", "acknowledgement")
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    LICENCE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGEMENT_FIELD_NUMBER: _ClassVar[int]
    description: str
    source: str
    licence: str
    version: str
    acknowledgement: str
    def __init__(self, description: _Optional[str] = ..., source: _Optional[str] = ..., licence: _Optional[str] = ..., version: _Optional[str] = ..., acknowledgement: _Optional[str] = ...) -> None: ...

class Variable(_message.Message):
    __slots__ = ("id", "name", "synonyms", "states", "hidden", "unit", "question", "asked_if", "bands", "cost", "urgency", "codes", "sources", "labels", "group", "required", "harm", "valid_for")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SYNONYMS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    ASKED_IF_FIELD_NUMBER: _ClassVar[int]
    BANDS_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    URGENCY_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_FIELD_NUMBER: _ClassVar[int]
    HARM_FIELD_NUMBER: _ClassVar[int]
    VALID_FOR_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    synonyms: _containers.RepeatedScalarFieldContainer[str]
    states: _containers.RepeatedScalarFieldContainer[str]
    hidden: bool
    unit: str
    question: str
    asked_if: str
    bands: _containers.RepeatedScalarFieldContainer[str]
    cost: float
    urgency: int
    codes: _containers.RepeatedScalarFieldContainer[str]
    sources: _containers.RepeatedCompositeFieldContainer[Source]
    labels: _containers.RepeatedScalarFieldContainer[str]
    group: str
    required: bool
    harm: float
    valid_for: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., synonyms: _Optional[_Iterable[str]] = ..., states: _Optional[_Iterable[str]] = ..., hidden: _Optional[bool] = ..., unit: _Optional[str] = ..., question: _Optional[str] = ..., asked_if: _Optional[str] = ..., bands: _Optional[_Iterable[str]] = ..., cost: _Optional[float] = ..., urgency: _Optional[int] = ..., codes: _Optional[_Iterable[str]] = ..., sources: _Optional[_Iterable[_Union[Source, _Mapping]]] = ..., labels: _Optional[_Iterable[str]] = ..., group: _Optional[str] = ..., required: _Optional[bool] = ..., harm: _Optional[float] = ..., valid_for: _Optional[str] = ...) -> None: ...

class Action(_message.Message):
    __slots__ = ("id", "loss", "losses", "name")
    class LossesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    LOSS_FIELD_NUMBER: _ClassVar[int]
    LOSSES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    id: str
    loss: float
    losses: _containers.ScalarMap[str, float]
    name: str
    def __init__(self, id: _Optional[str] = ..., loss: _Optional[float] = ..., losses: _Optional[_Mapping[str, float]] = ..., name: _Optional[str] = ...) -> None: ...

class Source(_message.Message):
    __slots__ = ("disease", "text", "state")
    DISEASE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    disease: str
    text: str
    state: str
    def __init__(self, disease: _Optional[str] = ..., text: _Optional[str] = ..., state: _Optional[str] = ...) -> None: ...

class Disease(_message.Message):
    __slots__ = ("id", "name", "synonyms", "variable", "state", "urgency", "codes", "genes", "inheritance")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SYNONYMS_FIELD_NUMBER: _ClassVar[int]
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    URGENCY_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    GENES_FIELD_NUMBER: _ClassVar[int]
    INHERITANCE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    synonyms: _containers.RepeatedScalarFieldContainer[str]
    variable: str
    state: str
    urgency: int
    codes: _containers.RepeatedScalarFieldContainer[str]
    genes: _containers.RepeatedScalarFieldContainer[str]
    inheritance: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., synonyms: _Optional[_Iterable[str]] = ..., variable: _Optional[str] = ..., state: _Optional[str] = ..., urgency: _Optional[int] = ..., codes: _Optional[_Iterable[str]] = ..., genes: _Optional[_Iterable[str]] = ..., inheritance: _Optional[_Iterable[str]] = ...) -> None: ...

class ListNetworksRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListNetworksResponse(_message.Message):
    __slots__ = ("networks", "next_page_token")
    NETWORKS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    networks: _containers.RepeatedCompositeFieldContainer[Revision]
    next_page_token: str
    def __init__(self, networks: _Optional[_Iterable[_Union[Revision, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListRevisionsRequest(_message.Message):
    __slots__ = ("network", "page_size", "page_token")
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    network: str
    page_size: int
    page_token: str
    def __init__(self, network: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListRevisionsResponse(_message.Message):
    __slots__ = ("revisions", "next_page_token")
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    revisions: _containers.RepeatedCompositeFieldContainer[Revision]
    next_page_token: str
    def __init__(self, revisions: _Optional[_Iterable[_Union[Revision, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListVariablesRequest(_message.Message):
    __slots__ = ("network", "page_size", "page_token")
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    network: str
    page_size: int
    page_token: str
    def __init__(self, network: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListVariablesResponse(_message.Message):
    __slots__ = ("variables", "next_page_token", "revision", "other_terms", "error_rate", "actions")
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    OTHER_TERMS_FIELD_NUMBER: _ClassVar[int]
    ERROR_RATE_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    variables: _containers.RepeatedCompositeFieldContainer[Variable]
    next_page_token: str
    revision: str
    other_terms: _containers.RepeatedScalarFieldContainer[str]
    error_rate: float
    actions: _containers.RepeatedCompositeFieldContainer[Action]
    def __init__(self, variables: _Optional[_Iterable[_Union[Variable, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., revision: _Optional[str] = ..., other_terms: _Optional[_Iterable[str]] = ..., error_rate: _Optional[float] = ..., actions: _Optional[_Iterable[_Union[Action, _Mapping]]] = ...) -> None: ...

class ListDiseasesRequest(_message.Message):
    __slots__ = ("network", "page_size", "page_token")
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    network: str
    page_size: int
    page_token: str
    def __init__(self, network: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDiseasesResponse(_message.Message):
    __slots__ = ("diseases", "next_page_token", "revision")
    DISEASES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    diseases: _containers.RepeatedCompositeFieldContainer[Disease]
    next_page_token: str
    revision: str
    def __init__(self, diseases: _Optional[_Iterable[_Union[Disease, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., revision: _Optional[str] = ...) -> None: ...
