"""What a caller can ask, and the checks that every request passes as it is made."""

import math
import numbers
import time
from collections.abc import Callable, Container, Iterable, Mapping
from datetime import date
from enum import StrEnum
from functools import partial
from os import PathLike
from typing import Any, Generic, Literal, Protocol, TypeAlias, TypedDict, TypeVar

import msgspec
from msgspec.structs import force_setattr

from differentia.errors import DeadlineExceededError, InvalidArgumentError
from differentia.messages.answers import Diagnosis, Explanation, Note, QueryResult, SearchResult, SuggestionResult
from differentia.messages.decisions import Decision
from differentia.messages.genes import genes_from
from differentia.messages.records import Record
from differentia.messages.values import (
    LONGEST_SHOWN,
    Value,
    names_from,
    observations_from,
    pairs_from,
    require_below,
    require_whole_number,
)
from differentia_store.limits import TEXT_LENGTH, require_at_most
from differentia_store.network import HARM_RULE, LOSS_RULE, is_harm, is_loss

MOST_FINDINGS = 50_000
MOST_REQUEST_BYTES = 16 * 2**20
LONGEST_NOTE = 200_000  # characters, or some sixty pages
FEWEST_SAMPLES = 256
MOST_SAMPLES = 100_000_000
MOST_JOINT_STATES = 1024
UNCERTAIN = -2  # in place of a state, for a variable that has a likelihood for each
DEFAULT_TOP = 10
DEFAULT_STANDARD_ERROR = 0.004
DEFAULT_RISK = 0.02
_LARGEST_COUNT = 2**31 - 1  # that the wire holds

Numbers: TypeAlias = tuple[tuple[str, float], ...]
# A file, or the JSON of a case, a phenopacket, a FHIR Bundle, or FHIR resources.
CaseArgument: TypeAlias = str | PathLike[str] | Mapping[str, Any] | list[Mapping[str, Any]] | None
DateArgument: TypeAlias = str | date | None
Reply = TypeVar("Reply")
# Called between pieces of work; it raises when the caller has gone or the deadline has passed.
Checkpoint: TypeAlias = Callable[[], None]


class Question(msgspec.Struct, Generic[Reply], frozen=True):
    """A request about one network, whose type says what its reply is. A field's name says how it is checked."""

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            value = getattr(self, name)
            is_empty = type(value) is tuple and not value
            if name in _CHECKS and not is_empty:
                force_setattr(self, name, _CHECKS[name](value))


class Ask(Protocol):
    def __call__(self, question: Question[Reply], /) -> Reply: ...


class Method(StrEnum):
    """How inference is done."""

    AUTO = "auto"
    EXACT = "exact"
    SAMPLE = "sample"


class OptionArguments(TypedDict, total=False):
    """The keyword arguments that every kind of inference takes. None means the default."""

    method: Method | Literal["auto", "exact", "sample"] | None
    seed: int | None
    standard_error: float | None
    max_samples: int | None


class Options(msgspec.Struct, frozen=True):
    method: Method = Method.AUTO
    seed: int = 0
    standard_error: float | None = None
    max_samples: int = 500_000

    def __post_init__(self) -> None:
        try:
            force_setattr(self, "method", Method(str(self.method).lower()))
        except ValueError:
            raise InvalidArgumentError(f"`method=` must be auto, exact or sample, not {self.method!r}.") from None
        require_whole_number(self.seed, "seed", 0, 2**64 - 1)
        require_whole_number(self.max_samples, "max_samples", FEWEST_SAMPLES, MOST_SAMPLES)
        error = self.standard_error
        if error is not None and not (isinstance(error, float | numbers.Real) and 1e-6 <= error <= 0.5):
            raise InvalidArgumentError(f"`standard_error=` must be from 0.000001 to 0.5, not {error!r}.")


DEFAULT_OPTIONS = Options()


def options_from(arguments: Mapping[str, Any]) -> Options:
    """Take None as the default. An unknown name is kept, so that it is refused."""
    known = Options.__struct_fields__
    chosen = {name: value for name, value in arguments.items() if value is not None or name not in known}
    return Options(**chosen) if chosen else DEFAULT_OPTIONS


class Findings(msgspec.Struct, frozen=True):
    present: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    observations: tuple[tuple[str, Value], ...] = ()
    skip_unknown: bool = False
    record: Record | None = None  # it counts only where the network has its findings
    error_rate: float | None = None  # None: the network's
    genes: tuple[str, ...] = ()  # candidates, as `genes.py` writes them
    corrections: tuple[str, ...] = ()  # names from above, which replace other names for the same findings

    def __post_init__(self) -> None:
        force_setattr(self, "present", names_from(self.present))
        force_setattr(self, "absent", names_from(self.absent))
        force_setattr(self, "observations", observations_from(self.observations))
        force_setattr(self, "genes", genes_from(self.genes))
        force_setattr(self, "skip_unknown", bool(self.skip_unknown))
        if self.error_rate is not None:
            force_setattr(self, "error_rate", require_below(self.error_rate, "error_rate", 0.5))
        require_at_most(self.size, MOST_FINDINGS, "findings in one request")

    @property
    def size(self) -> int:
        named = len(self.present) + len(self.absent) + len(self.observations) + len(self.genes)
        return named + (len(self.record.entries) if self.record else 0)

    def joined(self, other: "Findings") -> "Findings":
        """Return the findings of both, with the other's settings."""
        return Findings(
            present=self.present + other.present,
            absent=self.absent + other.absent,
            observations=self.observations + other.observations,
            skip_unknown=other.skip_unknown,
            record=self.record or other.record,
            error_rate=other.error_rate,
            genes=self.genes + other.genes,
            corrections=self.corrections + other.corrections,
        )

    def outright(self) -> list[tuple[str, Value]]:
        """Return the name and the value of each finding that is given by itself, and not in a record."""
        present = [(name, True) for name in self.present]
        absent = [(name, False) for name in self.absent]
        return [*present, *absent, *self.observations]

    def without(self, names: Container[str]) -> "Findings":
        return msgspec.structs.replace(
            self,
            present=tuple(name for name in self.present if name not in names),
            absent=tuple(name for name in self.absent if name not in names),
            observations=tuple((name, value) for name, value in self.observations if name not in names),
        )

    def corrected_by(self, other: "Findings") -> "Findings":
        """Return the findings of both, with the other's in place of these where both give one.

        Only a network knows that two names mean one finding, so the other's are marked as `corrections`.
        """
        corrections = [name for name, _ in other.outright()]
        kept = self.without(set(corrections))
        if corrections and kept.outright():
            other = msgspec.structs.replace(other, corrections=tuple(corrections))
        return kept.joined(other)

    def with_settings_of(self, shared: "Findings") -> "Findings":
        """Return these findings with the `skip_unknown` and `error_rate` that a job's cases share."""
        if (self.skip_unknown, self.error_rate) == (shared.skip_unknown, shared.error_rate):
            return self  # a copy would check every finding again
        return msgspec.structs.replace(self, skip_unknown=shared.skip_unknown, error_rate=shared.error_rate)


def _numbers(what: str, rule: str, fits: Callable[[float], bool], named: Mapping[str, float] | Numbers) -> Numbers:
    pairs = pairs_from(named)
    require_at_most(len(pairs), MOST_FINDINGS, f"{what} values in one request")
    for name, number in pairs:
        if not (isinstance(name, str) and isinstance(number, numbers.Real) and fits(float(number))):
            raise InvalidArgumentError(f"The {what} of {str(name)[:LONGEST_SHOWN]!r} must be {rule}, not {number!r}.")
    return pairs


def _count(name: str, value: object) -> int:
    return require_whole_number(value, name, 0, _LARGEST_COUNT)


def _distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(names_from(names)))
    require_at_most(len(distinct), MOST_FINDINGS, "names in one list")
    return distinct


_CHECKS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("candidates", "targets", "joint", "exclude"), _distinct_names),
    "top": partial(_count, "top"),
    "priors": partial(_numbers, "prior", "between 0 and 1", lambda prior: 0 <= prior <= 1),
    "costs": partial(_numbers, "cost", "above 0 and finite", lambda cost: 0 < cost < math.inf),
    "losses": partial(_numbers, "loss", LOSS_RULE, is_loss),
    "harms": partial(_numbers, "harm", HARM_RULE, is_harm),
    "curves": bool,
    "disease": lambda name: names_from([name or ""])[0],
    "most_probable_explanation": bool,
    "risk": lambda risk: DEFAULT_RISK if risk is None else require_below(risk, "risk", 1),
    "min_gain": lambda gain: gain if gain is None else require_below(gain, "min_gain", math.inf),
    "max_questions": lambda most: most if most is None else _count("max_questions", most),
}


class QueryRequest(Question[QueryResult], frozen=True):
    findings: Findings
    targets: tuple[str, ...] = ()
    joint: tuple[str, ...] = ()
    most_probable_explanation: bool = False
    priors: Numbers = ()
    options: Options = DEFAULT_OPTIONS


class DiagnosisRequest(Question[Diagnosis], frozen=True):
    findings: Findings
    top: int = DEFAULT_TOP
    options: Options = DEFAULT_OPTIONS
    candidates: tuple[str, ...] = ()
    priors: Numbers = ()
    risk: float = DEFAULT_RISK


class ExplanationRequest(Question[Explanation], frozen=True):
    findings: Findings
    disease: str = ""
    top: int = DEFAULT_TOP
    priors: Numbers = ()
    options: Options = DEFAULT_OPTIONS
    sensitivity: bool = False


class SuggestionRequest(Question[SuggestionResult], frozen=True):
    findings: Findings
    top: int = DEFAULT_TOP
    options: Options = DEFAULT_OPTIONS
    candidates: tuple[str, ...] = ()
    priors: Numbers = ()
    costs: Numbers = ()
    exclude: tuple[str, ...] = ()
    risk: float = DEFAULT_RISK
    min_gain: float | None = None
    max_questions: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_most(len(self.costs) + len(self.exclude), MOST_FINDINGS, "costs and exclusions in one request")


class DecisionRequest(Question[Decision], frozen=True):
    findings: Findings
    options: Options = DEFAULT_OPTIONS
    priors: Numbers = ()
    risk: float = DEFAULT_RISK
    losses: Numbers = ()  # by ACTION or ACTION:DISEASE
    harms: Numbers = ()
    curves: bool = False


class SearchRequest(Question[SearchResult], frozen=True):
    text: str
    kind: str | None = None
    top: int = DEFAULT_TOP

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_most(len(names_from([self.text])[0]), TEXT_LENGTH, "characters to search for")
        if self.kind not in (None, "finding", "disease"):
            raise InvalidArgumentError(f"`kind=` must be finding or disease, not {self.kind!r}.")


class NoteRequest(Question[Note], frozen=True):
    text: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise InvalidArgumentError(f"A note must be text, not {type(self.text).__name__}.")
        require_at_most(len(self.text), LONGEST_NOTE, "characters in a note")


def never_stop() -> None:
    pass


def deadline_in(timeout: float | None) -> Checkpoint:
    """Return a checkpoint that raises once `timeout` seconds have passed."""
    if timeout is None:
        return never_stop
    deadline = time.monotonic() + timeout

    def checkpoint() -> None:
        if time.monotonic() >= deadline:
            raise DeadlineExceededError("The time allowed ran out before the answer was ready.")

    return checkpoint
