"""From one name to its variable, and from one value to that variable's state."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from differentia.errors import UnknownFindingError, UnknownStateError
from differentia.messages.notices import Notices
from differentia.messages.values import Value
from differentia.vocabulary._names import Names, listed
from differentia.vocabulary.values import ParsedValue, Plain, parse_observation, state_of, yes_or_no
from differentia_store.network import BINARY_STATES, Disease, Ontology, Variable
from differentia_store.network.bands import Band
from differentia_store.network.durations import Duration, parse_duration
from differentia_store.network.knowledge import Gate, gates_of
from differentia_store.network.states import ABSENT_WORDS, PRESENT_WORDS, absent_and_present, fold, marks_missing

_PLAIN_TYPES = frozenset({str, bool, int, float})
# A wide table repeats the same few cells thousands of times, so they are remembered. These bound the memory.
_MOST_REMEMBERED = 2**15
_LONGEST_REMEMBERED = 200  # characters of a name and its value


class Referent(NamedTuple):
    """What a name means. Whatever reads a value takes this, so that the name is looked up once."""

    name: str
    variable: int
    disease: Disease | None = None  # if the name is only a disease's, which is one of the variable's states


class Resolver:
    """Looks up a network's names and states, one at a time. A `variable` is a position among the network's."""

    def __init__(
        self, variables: Sequence[Variable], diseases: Sequence[Disease], ontology: Ontology | None, version: str
    ) -> None:
        self._variables = variables
        self._diseases = diseases
        self.variables = Names(variables, "finding or variable")
        self.diseases = Names(diseases, "disease")
        self.gates = gates_of(variables)
        self._absent_and_present, self._guessed_present = _absent_and_present_states(variables)
        self._read_remembered = lru_cache(maxsize=_MOST_REMEMBERED, typed=True)(self._read_afresh)

        self.ontology = ontology or Ontology()
        self._edition = f"version {version} of the ontology" if version else "the ontology"
        # The ontology's terms that are no variables, by their folded ids and names.
        self._other_terms = {fold(name): term for term, name in self.ontology.unused.items()}
        for term in (*self.ontology.retired, *self.ontology.unused):
            self._other_terms[fold(term)] = term

    # Names

    def has(self, name: str) -> bool:
        """Say whether a variable or a disease has this name."""
        return self.variables.has(name) or self.diseases.has(name)

    def knows(self, name: str) -> bool:
        """Say whether the name can be given. So can any term of the ontology, unless it was retired for good."""
        if self.has(name):
            return True
        term = self._other_terms.get(fold(name))
        return term is not None and self.ontology.retired.get(term, term) is not None

    def other_terms(self) -> list[str]:
        """Return the folded names that can be given, though no variable has them."""
        return [name for name in self._other_terms if self.knows(name)]

    def resolve(self, name: str) -> Referent:
        """Find a variable by its own names, by a disease's that is one of its states, or by a term that it replaced."""
        variable = self.variables.get(name)
        if variable is not None:
            return Referent(name, variable)
        disease_index = self.diseases.get(name)
        if disease_index is not None:
            disease = self._diseases[disease_index]
            return Referent(name, disease.variable, disease)
        return Referent(name, self.variables.find(self.ontology.retired.get(name) or name))

    def try_to_resolve(self, name: str) -> Referent | None:
        """Return what the name means, or None if it means no variable or several."""
        try:
            return self.resolve(name) if self.knows(name) else None
        except UnknownFindingError:
            return None

    def variable(self, name: str) -> int:
        """Return the variable that the name means."""
        return self.resolve(name).variable

    def position(self, name: str) -> int | None:
        """Return the variable that the name means, or None if it means none or several."""
        referent = self.try_to_resolve(name)
        return referent.variable if referent else None

    def _current_name(self, name: str, notices: Notices) -> str | None:
        """Return what a term of the ontology is called today, or None if it is no finding."""
        if self.has(name):
            return name
        term = self._other_terms.get(fold(name))
        if term is None:
            remark = f" It has {self._edition}; `skip_unknown=True` goes on without newer terms."
            raise UnknownFindingError(self.variables.missing(name, remark))
        successor = self.ontology.retired.get(term, term)
        if successor is None:
            raise UnknownFindingError(f"{term} is retired in {self._edition}, with no successor. {self._advice(term)}.")
        if successor in self.ontology.unused:
            successor_name = self.ontology.unused[successor]
            notices.add("DROPPED_TERM", f"Left out {term} ({successor_name}), since it is not a finding.")
            return None
        label = self.label(self.variables.by_id[successor])
        notices.add("RETIRED_TERM", f"{term} is retired, and was read as {label}.")
        return successor

    def _advice(self, retired_term: str) -> str:
        by_id = self.variables.by_id
        terms = self.ontology.consider.get(retired_term, ())
        labels = [self.label(by_id[term]) if term in by_id else term for term in terms]
        return f"Consider {listed(labels)}" if labels else "Choose another term"

    @cached_property
    def exclusive(self) -> set[int]:
        """The variables whose states are several diseases."""
        disease_counts = Counter(disease.variable for disease in self._diseases)
        return {variable for variable, count in disease_counts.items() if count > 1}

    @cached_property
    def valid_for(self) -> dict[int, Duration]:
        """How long recorded values count, by variable. A follow-up with no limit has its gate's, which it implies."""
        durations = {}
        for position, variable in enumerate(self._variables):
            if variable.valid_for:
                durations[position] = parse_duration(variable.valid_for)
        for follow_up, gate in self.gates.items():  # from the top
            if gate.variable in durations:
                durations.setdefault(follow_up, durations[gate.variable])
        return durations

    def gates_above(self, variable: int) -> Iterator[Gate]:
        """Yield the variable's gate, then the gate of that one, and so on."""
        while variable in self.gates:
            gate = self.gates[variable]
            yield gate
            variable = gate.variable

    # Values

    def read(self, name: str, value: Value) -> tuple[int, ParsedValue]:
        """Return the variable that the name means, and what the value says of it."""
        if type(value) in _PLAIN_TYPES and len(name) + len(str(value)) < _LONGEST_REMEMBERED:
            return self._read_remembered(name, value)
        return self._read_afresh(name, value)

    def _read_afresh(self, name: str, value: Value) -> tuple[int, ParsedValue]:
        referent = self.resolve(name)
        return referent.variable, self.parse(referent, value)

    def parse(self, referent: Referent, value: Value | Band) -> ParsedValue:
        """Return what the value says of the referent's variable."""
        return parse_observation(self._variables[referent.variable], value, partial(self._state_meant, referent))

    def can_be(self, name: str, value: Value) -> bool:
        """Say whether the value fits the finding's states."""
        try:
            self.read(name, value)
        except UnknownStateError:
            return False
        return True

    def observe(self, name: str, value: Plain) -> tuple[int, int]:
        """Return the variable and the state that a name and a single word or number mean."""
        referent = self.resolve(name)
        return referent.variable, self._state_meant(referent, value)

    def _state_meant(self, referent: Referent, value: Plain) -> int:
        if referent.disease:
            return self._state_of_disease(referent.disease, value)
        try:
            return self.state(referent.variable, value)
        except UnknownStateError:
            # A disease that shares its variable's name can be present or absent, whatever the states are called.
            disease_index = self.diseases.get(referent.name)
            if disease_index is None or not _is_word(value):
                raise
            disease = self._diseases[disease_index]
            if disease.variable != referent.variable:
                raise
        return self._state_of_disease(disease, value)

    def _state_of_disease(self, disease: Disease, value: Plain) -> int:
        is_present = value if isinstance(value, bool) else yes_or_no(value)
        if is_present:
            return disease.state
        variable = self._variables[disease.variable]
        if is_present is not None and len(variable.states) == 2:
            return 1 - disease.state
        raise UnknownStateError(f"{disease.id!r} is one state of {variable.id!r}, so it can only be present.")

    def state(self, variable: int, value: Plain) -> int:
        """Return the state of the variable that a single word or number means."""
        return state_of(self._variables[variable], self._absent_and_present[variable], value)

    def state_names(self, name: str) -> frozenset[str]:
        """Return the names of a finding's states, in lower case. A continuous finding has none."""
        is_other_term = fold(name) in self._other_terms and not self.has(name)
        states = BINARY_STATES if is_other_term else self._variables[self.variable(name)].states
        return frozenset(map(str.casefold, states))

    # Words for messages

    def label(self, variable: int) -> str:
        """Return the variable's id, with its name where that says more."""
        finding = self._variables[variable]
        if finding.name.casefold() == finding.id.casefold():
            return finding.id
        return f"{finding.id} ({finding.name})"

    def describe(self, variable: int, state: int) -> str:
        """Return "label = state", or the label alone if the variable is continuous or its state is uncertain."""
        states = self._variables[variable].states
        if 0 <= state < len(states):
            return f"{self.label(variable)} = {states[state]}"
        return self.label(variable)

    def name_of(self, variable: int, state: int) -> tuple[str, str]:
        """Return an id and a name for one state: those of its disease, if it is one."""
        if disease := self._disease_by_state.get((variable, state)):
            return disease.id, disease.name
        finding = self._variables[variable]
        state_name = finding.states[state]
        return f"{finding.id}={state_name}", f"{finding.name}: {state_name}"

    @cached_property
    def _disease_by_state(self) -> dict[tuple[int, int], Disease]:
        return {(disease.variable, disease.state): disease for disease in self._diseases}


def _absent_and_present_states(
    variables: Sequence[Variable],
) -> tuple[list[tuple[int | None, int | None]], dict[int, str]]:
    """Return the states that stand for absent and present in each variable, and the names of those that are guessed.

    The state opposite an absent one stands for present. Unless its name says so, that is only a guess.
    """
    # Thousands of variables may share one list of states.
    pairs: dict[tuple[str, ...], tuple[int | None, int | None]] = {}
    guesses: dict[tuple[str, ...], str] = {}
    for states in {variable.states for variable in variables}:
        absent, present = absent_and_present(states)
        if present is not None and not yes_or_no(states[present]):
            guesses[states] = states[present]
            if marks_missing(states[present]):
                present = None
        pairs[states] = (absent, present)
    guessed = {
        position: guesses[variable.states] for position, variable in enumerate(variables) if variable.states in guesses
    }
    return [pairs[variable.states] for variable in variables], guessed


def _is_word(value: Plain) -> bool:
    return fold(str(value)) in PRESENT_WORDS | ABSENT_WORDS
