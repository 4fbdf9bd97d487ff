"""What a caller can ask, checked in the same way in process and over gRPC."""

import math
import numbers
import time
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import Generic, Literal, Protocol, TypeAlias, TypedDict, TypeVar

import msgspec

from differentia._results import Diagnosis, Explanation, QueryResult, SearchResult, SuggestionResult
from differentia.errors import DeadlineExceededError, InvalidArgumentError
from differentia_store.limits import TEXT_LENGTH, require_at_most

MOST_FINDINGS = 50_000
FEWEST_SAMPLES = 256
MOST_SAMPLES = 100_000_000
MOST_JOINT_STATES = 1024
DEFAULT_TOP = 10
DEFAULT_STANDARD_ERROR = 0.004

Value: TypeAlias = str | float | bool
Priors: TypeAlias = tuple[tuple[str, float], ...]
Observations: TypeAlias = Mapping[str, Value] | Iterable[tuple[str, Value]]
Reply = TypeVar("Reply")


class Question(msgspec.Struct, Generic[Reply], frozen=True):
    """A request about one network, whose type says what its reply is."""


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


def require_whole_number(value: object, what: str, least: int, most: int) -> None:
    if not (isinstance(value, int | numbers.Integral) and least <= int(value) <= most):
        raise InvalidArgumentError(f"{what} must be a whole number from {least:,} to {most:,}, not {value!r}.")


class Options(msgspec.Struct, frozen=True):
    method: Method = Method.AUTO
    seed: int = 0
    standard_error: float | None = None
    max_samples: int = 500_000

    def __post_init__(self) -> None:
        require_whole_number(self.seed, "seed", 0, 2**64 - 1)
        require_whole_number(self.max_samples, "max_samples", FEWEST_SAMPLES, MOST_SAMPLES)
        error = self.standard_error
        if error is not None and not (isinstance(error, float | numbers.Real) and 1e-6 <= error <= 0.5):
            raise InvalidArgumentError(f"standard_error must be from 0.000001 to 0.5, not {error!r}.")


DEFAULT_OPTIONS = Options()


def options_from(arguments: OptionArguments) -> Options:
    if unknown := arguments.keys() - OptionArguments.__optional_keys__:
        raise TypeError(f"Unexpected keyword argument {min(unknown)!r}")
    given = {name: value for name, value in arguments.items() if value is not None}
    if "method" in given:
        try:
            given["method"] = Method(str(given["method"]).lower())
        except ValueError:
            raise InvalidArgumentError(f"method must be auto, exact or sample, not {given['method']!r}.") from None
    return Options(**given) if given else DEFAULT_OPTIONS  # type: ignore[arg-type]


class Findings(msgspec.Struct, frozen=True):
    present: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    observations: tuple[tuple[str, Value], ...] = ()
    skip_unknown: bool = False

    def __post_init__(self) -> None:
        count = len(self.present) + len(self.absent) + len(self.observations)
        require_at_most(count, MOST_FINDINGS, "findings in one request")

    def joined(self, other: "Findings") -> "Findings":
        observations = self.observations + other.observations
        return Findings(self.present + other.present, self.absent + other.absent, observations, other.skip_unknown)


def names_from(names: Iterable[str]) -> tuple[str, ...]:
    """A lone string is one name, and not a name for each of its letters."""
    if isinstance(names, dict):
        raise InvalidArgumentError("Names must be a list, not a dict. Findings with values go in `observations`.")
    listed = (names,) if isinstance(names, str) else () if names is None else tuple(names)
    try:
        "".join(listed)  # far quicker than a loop, on thousands of absent findings
    except TypeError:
        other = next(name for name in listed if not isinstance(name, str))
        raise InvalidArgumentError(f"Names must be text, not {other!r}.") from None
    return listed


def findings_from(
    present: Iterable[str], absent: Iterable[str], observations: Observations, skip_unknown: bool = False
) -> Findings:
    pairs = tuple(observations.items() if isinstance(observations, Mapping) else observations or ())
    if not all(type(value) in (str, bool, int, float) for _, value in pairs):  # NumPy's, as from a data frame
        pairs = tuple((name, value.item() if hasattr(value, "item") else value) for name, value in pairs)
    for name, value in pairs:
        if not (isinstance(name, str) and isinstance(value, str | numbers.Real)):
            raise InvalidArgumentError(f"The observation {name!r} needs a state, a number, True or False.")
    return Findings(names_from(present), names_from(absent), pairs, bool(skip_unknown))


def priors_from(priors: Mapping[str, float] | Iterable[tuple[str, float]] | None) -> Priors:
    pairs = tuple(priors.items() if isinstance(priors, Mapping) else priors or ())
    require_at_most(len(pairs), MOST_FINDINGS, "priors in one request")
    for name, prior in pairs:
        if not (isinstance(name, str) and isinstance(prior, numbers.Real) and 0 <= float(prior) <= 1):
            raise InvalidArgumentError(f"The prior of {str(name)[:80]!r} must be between 0 and 1, not {prior!r}.")
    return pairs


class QueryRequest(Question[QueryResult], frozen=True):
    findings: Findings
    targets: tuple[str, ...] = ()
    joint: tuple[str, ...] = ()
    most_probable_explanation: bool = False
    priors: Priors = ()
    options: Options = DEFAULT_OPTIONS


def query_request(
    findings: Findings,
    targets: Iterable[str],
    joint: Iterable[str],
    explanation: bool,
    priors: Mapping[str, float] | Priors | None,
    options: OptionArguments,
) -> QueryRequest:
    return QueryRequest(
        findings, names_from(targets), names_from(joint), bool(explanation), priors_from(priors), options_from(options)
    )


class DiagnosisRequest(Question[Diagnosis], frozen=True):
    findings: Findings
    top: int = DEFAULT_TOP
    options: Options = DEFAULT_OPTIONS
    candidates: tuple[str, ...] = ()
    priors: Priors = ()

    def __post_init__(self) -> None:
        require_whole_number(self.top, "top", 0, 2**31 - 1)


class ExplanationRequest(Question[Explanation], frozen=True):
    findings: Findings
    disease: str = ""
    top: int = DEFAULT_TOP
    priors: Priors = ()
    options: Options = DEFAULT_OPTIONS

    def __post_init__(self) -> None:
        names_from([self.disease])
        require_whole_number(self.top, "top", 0, 2**31 - 1)


class SuggestionRequest(Question[SuggestionResult], frozen=True):
    findings: Findings
    top: int = DEFAULT_TOP
    options: Options = DEFAULT_OPTIONS
    candidates: tuple[str, ...] = ()
    priors: Priors = ()
    costs: tuple[tuple[str, float], ...] = ()
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_whole_number(self.top, "top", 0, 2**31 - 1)
        require_at_most(len(self.costs) + len(self.exclude), MOST_FINDINGS, "costs and exclusions in one request")
        for name, cost in self.costs:
            if not (isinstance(name, str) and isinstance(cost, numbers.Real) and 0 < float(cost) < math.inf):
                raise InvalidArgumentError(f"The cost of {str(name)[:80]!r} must be above 0 and finite, not {cost!r}.")


def suggestion_request(
    findings: Findings,
    top: int,
    candidates: Iterable[str],
    priors: Mapping[str, float] | None,
    costs: Mapping[str, float] | None,
    exclude: Iterable[str],
    options: OptionArguments,
) -> SuggestionRequest:
    chosen, excluded = names_from(candidates), names_from(exclude)
    return SuggestionRequest(
        findings, top, options_from(options), chosen, priors_from(priors), tuple(dict(costs or {}).items()), excluded
    )


class SearchRequest(Question[SearchResult], frozen=True):
    text: str
    kind: str | None = None
    top: int = DEFAULT_TOP

    def __post_init__(self) -> None:
        require_at_most(len(names_from([self.text])[0]), TEXT_LENGTH, "characters to search for")
        require_whole_number(self.top, "top", 0, 2**31 - 1)
        if self.kind not in (None, "finding", "disease"):
            raise InvalidArgumentError(f"kind must be finding or disease, not {self.kind!r}.")


def _never_stop() -> None:
    pass


def deadline_in(timeout: float | None) -> Callable[[], None]:
    """Return a checkpoint that raises once `timeout` seconds have passed."""
    if timeout is None:
        return _never_stop
    deadline = time.monotonic() + timeout

    def checkpoint() -> None:
        if time.monotonic() >= deadline:
            raise DeadlineExceededError("The time allowed ran out before the answer was ready.")

    return checkpoint
