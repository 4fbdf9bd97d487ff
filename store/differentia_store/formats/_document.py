"""The project's own JSON document, which holds any network without loss."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import assert_never

import msgspec
import numpy as np

from differentia_store import limits
from differentia_store.errors import InvalidNetworkError
from differentia_store.network import (
    BINARY_STATES,
    Action,
    Conditional,
    Course,
    Disease,
    Extras,
    Gaussian,
    Level,
    Metadata,
    Network,
    NoisyOr,
    Ontology,
    Source,
    Stated,
    Table,
    Training,
    Variable,
    check_variables,
)
from differentia_store.network.knowledge import knowledge_of
from differentia_store.text.keys import refuse_repeated_keys

SCHEMA_VERSION = 3
_PRESENT = BINARY_STATES[1]
_FIRST_ONTOLOGY_KEYS = {"broader", "retired", "unused"}  # those of schema version 1
_EMPTY_COMPONENT = (0.0, 0.0, 1.0)  # its weight, mean and deviation


class _Strict(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A misspelt key is an error, since ignoring it would change the network."""


class _JsonLink(_Strict, kw_only=True, gc=False):
    parent: str
    state: str = _PRESENT
    strength: float


class _JsonNoisyOr(_Strict, kw_only=True, tag="noisy_or"):
    leak: float
    triggered_state: str = _PRESENT
    links: list[_JsonLink]


class _JsonTable(_Strict, kw_only=True, tag="table"):
    parents: list[str] = []
    rows: list[list[float]]


class _JsonComponent(_Strict, kw_only=True):
    weight: float = 1.0
    mean: float
    deviation: float


class _JsonGaussian(_Strict, kw_only=True, tag="gaussian"):
    parents: list[str] = []
    log_scale: bool = False
    rows: list[list[_JsonComponent]]


class _JsonSource(_Strict, kw_only=True):
    disease: str
    text: str
    state: str = ""


class _JsonVariable(_Strict, kw_only=True):
    id: str
    name: str = ""
    synonyms: list[str] = []
    states: list[str] | None = None
    hidden: bool = False
    unit: str = ""
    question: str = ""
    asked_if: str = ""
    bands: tuple[str, ...] = ()
    cost: float | None = None
    urgency: int | None = None
    codes: tuple[str, ...] = ()
    sources: tuple[_JsonSource, ...] = ()
    labels: tuple[str, ...] = ()
    group: str = ""
    required: bool = False
    harm: float | None = None
    valid_for: str = ""
    conditional: _JsonTable | _JsonNoisyOr | _JsonGaussian


class _JsonDisease(_Strict, kw_only=True):
    id: str
    name: str = ""
    synonyms: list[str] = []
    variable: str
    state: str = _PRESENT
    urgency: int | None = None
    codes: tuple[str, ...] = ()
    genes: tuple[str, ...] = ()
    inheritance: tuple[str, ...] = ()


class _JsonMetadata(_Strict, kw_only=True):
    description: str = ""
    source: str = ""
    licence: str = ""
    version: str = ""
    acknowledgement: str = ""


class _JsonDocument(_Strict, kw_only=True):
    schema_version: int
    metadata: _JsonMetadata = msgspec.field(default_factory=_JsonMetadata)
    variables: list[_JsonVariable]
    diseases: list[_JsonDisease] = []
    ontology: Ontology | None = None
    temperature: float | None = None
    course: Course | None = None
    error_rate: float | None = None
    built_from: tuple[str, ...] | None = None
    levels: tuple[Level, ...] | None = None
    stated: Stated | None = None
    actions: tuple[Action, ...] | None = None
    training: Training | None = None


class _Version(msgspec.Struct):
    schema_version: int


class _Positions:
    """Turns the document's ids and state names into positions."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._variables = {variable.id: position for position, variable in enumerate(variables)}
        self._states: list[Mapping[str, int]] = [
            {state: position for position, state in enumerate(variable.states)} for variable in variables
        ]

    def variable(self, variable_id: str, user: str) -> int:
        if variable_id not in self._variables:
            raise InvalidNetworkError(f"{user!r} refers to {variable_id!r}, which is not a variable.")
        return self._variables[variable_id]

    def state(self, variable_id: str, state: str, user: str) -> tuple[int, int]:
        variable = self.variable(variable_id, user)
        if state not in self._states[variable]:
            raise InvalidNetworkError(f"{user!r} refers to state {state!r}, which {variable_id!r} lacks.")
        return variable, self._states[variable][state]


def _decode(text: str) -> _JsonDocument:
    try:
        version = msgspec.json.decode(text, type=_Version).schema_version
        if not 1 <= version <= SCHEMA_VERSION:
            raise InvalidNetworkError(
                f"The document has schema_version {version}, and this release reads up to {SCHEMA_VERSION}. "
                "If a newer release wrote it, upgrade Differentia."
            )
        document = msgspec.json.decode(text, type=_JsonDocument)
        refuse_repeated_keys(text)
        return document
    except msgspec.ValidationError as error:
        raise InvalidNetworkError(f"{error}.") from None
    except msgspec.DecodeError as error:
        raise InvalidNetworkError(_with_line(str(error), text)) from None
    except RecursionError:
        raise InvalidNetworkError("The JSON is nested too deeply to be a network.") from None


def _with_line(message: str, text: str) -> str:
    """Put a line's number in place of the decoder's "(byte 123)". Without one, the fault is at the end."""
    cause, has_offset, offset = message.partition(" (byte ")
    before = text.encode()
    if has_offset:
        before = before[: int(offset.rstrip(")"))]
    line = before.count(b"\n") + 1
    return f"line {line}: {cause}."


def _gaussian(stored: _JsonGaussian, parents: list[int], parent_sizes: list[int]) -> Gaussian:
    """Make arrays of the rows. Those with fewer components are filled up with ones of weight 0."""
    width = max(map(len, stored.rows), default=0)
    limits.require_at_most(3 * width * len(stored.rows), limits.TABLE_CELLS, "table cells")
    cells = np.tile(_EMPTY_COMPONENT, (len(stored.rows), width, 1))
    for row, components in enumerate(stored.rows):
        numbers = [(component.weight, component.mean, component.deviation) for component in components]
        cells[row, : len(components)] = np.reshape(numbers, (-1, 3))
    weights, means, deviations = np.moveaxis(cells.reshape(*parent_sizes, width, 3), -1, 0)
    return Gaussian(parents, weights, means, deviations, stored.log_scale)


def _conditional(entry: _JsonVariable, variables: Sequence[Variable], positions: _Positions) -> Conditional:
    stored = entry.conditional
    if isinstance(stored, _JsonNoisyOr):
        causes = [positions.state(link.parent, link.state, entry.id) for link in stored.links]
        _, triggered = positions.state(entry.id, stored.triggered_state, entry.id)
        return NoisyOr(causes, [link.strength for link in stored.links], stored.leak, triggered)

    limits.require_at_most(len(stored.parents), limits.TABLE_PARENTS, f"table parents of {entry.id!r}")
    parents = [positions.variable(parent, entry.id) for parent in stored.parents]
    parent_sizes = [len(variables[parent].states) for parent in parents]
    row_count = math.prod(parent_sizes)
    if len(stored.rows) != row_count:
        raise InvalidNetworkError(f"The table of {entry.id!r} has {len(stored.rows)} rows; it needs {row_count}.")
    if isinstance(stored, _JsonGaussian):
        return _gaussian(stored, parents, parent_sizes)
    if not isinstance(stored, _JsonTable):
        assert_never(stored)
    state_count = len(variables[positions.variable(entry.id, entry.id)].states)
    for number, row in enumerate(stored.rows, start=1):
        if len(row) != state_count:
            raise InvalidNetworkError(
                f"Variable {entry.id!r}, row {number}: {len(row)} numbers for {state_count} states."
            )
    return Table(parents, np.reshape(stored.rows, (*parent_sizes, state_count)))


def _variable(entry: _JsonVariable) -> Variable:
    fields = msgspec.structs.asdict(entry)
    del fields["conditional"]
    if entry.states is None:
        fields["states"] = () if isinstance(entry.conditional, _JsonGaussian) else BINARY_STATES
    fields["sources"] = [Source(source.disease, source.text, source.state) for source in entry.sources]
    return Variable(**fields)


def _disease(entry: _JsonDisease, positions: _Positions) -> Disease:
    fields = msgspec.structs.asdict(entry)
    fields["variable"], fields["state"] = positions.state(entry.variable, entry.state, entry.id)
    return Disease(**fields)


def read(content: bytes) -> Network:
    document = _decode(content.decode("utf-8-sig"))
    variables = [_variable(entry) for entry in document.variables]
    check_variables(variables)
    positions = _Positions(variables)
    diseases = [_disease(entry, positions) for entry in document.diseases]
    conditionals = [_conditional(entry, variables, positions) for entry in document.variables]
    metadata = Metadata(**msgspec.structs.asdict(document.metadata))
    extras = {name: getattr(document, name) for name in Extras.__struct_fields__}
    return Network(variables, conditionals, diseases, metadata, **extras)


def _json_state(variable: Variable, state: int) -> str:
    # msgspec omits a default only when it is the very same object.
    name = variable.states[state]
    return _PRESENT if name == _PRESENT else name


def _json_noisy_or(variable: Variable, gate: NoisyOr, variables: Sequence[Variable]) -> _JsonNoisyOr:
    links = []
    for (position, state), strength in zip(gate.causes.tolist(), gate.strengths.tolist(), strict=True):
        parent = variables[position]
        links.append(_JsonLink(parent=parent.id, state=_json_state(parent, state), strength=strength))
    return _JsonNoisyOr(leak=gate.leak, triggered_state=_json_state(variable, gate.triggered_state), links=links)


def _json_components(gaussian: Gaussian) -> list[list[_JsonComponent]]:
    cells = np.stack([gaussian.weights, gaussian.means, gaussian.deviations], axis=-1)
    rows = []
    for row in cells.reshape(-1, *cells.shape[-2:]).tolist():
        rows.append([_JsonComponent(weight=weight, mean=mean, deviation=deviation) for weight, mean, deviation in row])
    return rows


def _json_conditional(
    variable: Variable, conditional: Conditional, variables: Sequence[Variable]
) -> _JsonTable | _JsonNoisyOr | _JsonGaussian:
    if isinstance(conditional, NoisyOr):
        return _json_noisy_or(variable, conditional, variables)
    parents = [variables[parent].id for parent in conditional.parents]
    if isinstance(conditional, Table):
        return _JsonTable(parents=parents, rows=conditional.probabilities.reshape(-1, len(variable.states)).tolist())
    if isinstance(conditional, Gaussian):
        return _JsonGaussian(parents=parents, log_scale=conditional.log_scale, rows=_json_components(conditional))
    assert_never(conditional)


def _json_variable(variable: Variable, conditional: Conditional, variables: Sequence[Variable]) -> _JsonVariable:
    return _JsonVariable(
        id=variable.id,
        name="" if variable.name == variable.id else variable.name,
        synonyms=list(variable.synonyms),
        states=None if variable.states in (BINARY_STATES, ()) else list(variable.states),
        hidden=variable.hidden,
        unit=variable.unit,
        conditional=_json_conditional(variable, conditional, variables),
        **knowledge_of(variable),
    )


def _json_disease(disease: Disease, variable: Variable) -> _JsonDisease:
    return _JsonDisease(
        id=disease.id,
        name="" if disease.name == disease.id else disease.name,
        synonyms=list(disease.synonyms),
        variable=variable.id,
        state=_json_state(variable, disease.state),
        **knowledge_of(disease),
    )


def _oldest_version_for(network: Network) -> int:
    """Return the oldest version that can hold the network, so that older releases can read the file."""
    if network.levels or network.stated or network.actions or network.training:
        return 3
    if any(disease.inheritance for disease in network.diseases):
        return 3
    if network.ontology and network.ontology.hallmarks is not None:
        return 3
    if any(variable.harm is not None or variable.valid_for for variable in network.variables):
        return 3
    if any(variable.labels or variable.group or variable.required for variable in network.variables):
        return 3
    if network._knowledge or network.built_from is not None or network.error_rate is not None:
        return 2
    if network._extras.plain().get("ontology", {}).keys() - _FIRST_ONTOLOGY_KEYS:
        return 2
    if any(variable.unit and variable.states for variable in network.variables):
        return 2
    return 1


def _line_by_line(entries: Sequence[msgspec.Struct]) -> bytes:
    return b"[\n%s\n]" % b",\n".join(map(msgspec.json.encode, entries))


def write(network: Network) -> bytes:
    """Write a line per variable and per disease, which keeps the file compact and its diffs readable."""
    variables = []
    for variable, conditional in zip(network.variables, network.conditionals, strict=True):
        variables.append(_json_variable(variable, conditional, network.variables))
    diseases = [_json_disease(disease, network.variables[disease.variable]) for disease in network.diseases]
    members = {
        "schema_version": msgspec.json.encode(_oldest_version_for(network)),
        "metadata": msgspec.json.encode(_JsonMetadata(**asdict(network.metadata))),
        "variables": _line_by_line(variables),
        "diseases": _line_by_line(diseases),
    }
    for key, value in network._extras.plain().items():
        members[key] = msgspec.json.encode(value)
    return b"{%s}\n" % b",\n".join(b'"%s": %s' % (key.encode(), encoded) for key, encoded in members.items())
