"""The parts that a network is made of."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.int64]

BINARY_STATES = ("absent", "present")


def _frozen_copy(values: ArrayLike, dtype: type) -> NDArray[Any]:
    array: NDArray[Any] = np.array(values, dtype=dtype, order="C")
    array.flags.writeable = False
    return array


@dataclass(frozen=True, slots=True)
class Source:
    """Where the number that links a disease to a finding, or to one state of it, comes from."""

    disease: str
    text: str
    state: str = ""


@dataclass(frozen=True, slots=True)
class Variable:
    """A disease, finding or risk factor. Its name defaults to its id. A hidden one cannot be seen in a patient.

    One with no states is continuous, and may have a unit. So may one whose states are `bands`, such as "[18, 65)".
    A follow-up is `asked_if` its gate, "FINDING" or "FINDING=STATE", holds. `urgency` makes it a red flag.
    """

    id: str
    states: tuple[str, ...] = BINARY_STATES
    name: str = ""
    synonyms: tuple[str, ...] = ()
    hidden: bool = False
    unit: str = ""
    _: KW_ONLY
    question: str = ""
    asked_if: str = ""
    bands: tuple[str, ...] = ()
    cost: float | None = None
    urgency: int | None = None
    codes: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    labels: tuple[str, ...] = ()  # how each state is shown to a patient
    group: str = ""  # yes/no findings of one group are asked together, under these words
    required: bool = False  # an interview asks it before it may finish
    harm: float | None = None  # makes it a test: the loss from doing it, in the units of the actions
    valid_for: str = ""  # how long a value from a record counts, such as "3 days"

    def __post_init__(self) -> None:
        for name in ("states", "synonyms", "bands", "codes", "sources", "labels"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        for name in ("cost", "harm"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, float(getattr(self, name)))
        object.__setattr__(self, "hidden", bool(self.hidden))
        object.__setattr__(self, "required", bool(self.required))
        object.__setattr__(self, "name", self.name or self.id)


@dataclass(frozen=True, slots=True, eq=False, init=False)
class Table:
    """A distribution for each combination of the parents' states."""

    parents: tuple[int, ...]  # positions in Network.variables
    probabilities: FloatArray  # an axis per parent, then one for the variable's own states

    def __init__(self, parents: ArrayLike, probabilities: ArrayLike) -> None:
        object.__setattr__(self, "parents", tuple(np.asarray(parents, np.int64).tolist()))
        object.__setattr__(self, "probabilities", _frozen_copy(probabilities, np.float64))


@dataclass(frozen=True, slots=True, eq=False, init=False)
class NoisyOr:
    """A two-state variable that each active cause triggers independently.

    P(not triggered) = (1 - leak) * product of (1 - strength) over the active causes.
    """

    causes: IntArray  # (links, 2): parent's position, parent's state
    strengths: FloatArray  # (links,)
    leak: float
    triggered_state: int

    def __init__(self, causes: ArrayLike, strengths: ArrayLike, leak: float, triggered_state: int = 1) -> None:
        object.__setattr__(self, "causes", _frozen_copy(np.reshape(causes, (-1, 2)), np.int64))
        object.__setattr__(self, "strengths", _frozen_copy(strengths, np.float64))
        object.__setattr__(self, "leak", float(leak))
        object.__setattr__(self, "triggered_state", int(triggered_state))

    @property
    def parents(self) -> tuple[int, ...]:
        """The variables that the causes are states of, each once, in the order of the links."""
        parents = self.causes[:, 0]
        # Most of a long list is runs of one parent's states, so only the start of each run is looked at.
        starts_a_run = parents[1:] != parents[:-1]
        run_parents = parents[:1].tolist() + parents[1:][starts_a_run].tolist()
        return tuple(dict.fromkeys(run_parents))


@dataclass(frozen=True, slots=True, eq=False, init=False)
class Gaussian:
    """A continuous finding: a mixture of Gaussians for each combination of the parents' states.

    Each array has an axis per parent, then one for the components. On a log scale, they describe the natural logarithm.
    """

    parents: tuple[int, ...]
    weights: FloatArray
    means: FloatArray
    deviations: FloatArray
    log_scale: bool

    def __init__(
        self, parents: ArrayLike, weights: ArrayLike, means: ArrayLike, deviations: ArrayLike, log_scale: bool = False
    ) -> None:
        object.__setattr__(self, "parents", tuple(np.asarray(parents, np.int64).tolist()))
        for name, values in (("weights", weights), ("means", means), ("deviations", deviations)):
            object.__setattr__(self, name, _frozen_copy(values, np.float64))
        object.__setattr__(self, "log_scale", bool(log_scale))


Conditional: TypeAlias = Table | NoisyOr | Gaussian


@dataclass(frozen=True, slots=True)
class Disease:
    """A disease, and the state of a variable that means "has it". Its name defaults to its id."""

    id: str
    variable: int
    state: int = 1
    name: str = ""
    synonyms: tuple[str, ...] = ()
    _: KW_ONLY
    urgency: int | None = None  # 1 is the most urgent
    codes: tuple[str, ...] = ()
    genes: tuple[str, ...] = ()  # their symbols
    inheritance: tuple[str, ...] = ()  # such as "autosomal recessive"

    def __post_init__(self) -> None:
        object.__setattr__(self, "codes", tuple(self.codes))
        object.__setattr__(self, "genes", tuple(self.genes))
        object.__setattr__(self, "inheritance", tuple(self.inheritance))
        object.__setattr__(self, "variable", int(self.variable))
        object.__setattr__(self, "state", int(self.state))
        object.__setattr__(self, "name", self.name or self.id)
        object.__setattr__(self, "synonyms", tuple(self.synonyms))


@dataclass(frozen=True, slots=True, kw_only=True)
class Metadata:
    """What a network is, and where it comes from."""

    description: str = ""
    source: str = ""
    licence: str = ""
    version: str = ""
    acknowledgement: str = ""
