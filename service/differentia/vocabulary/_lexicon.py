"""From the names that callers type to variables and states."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import repeat
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from differentia.errors import ContradictoryEvidenceError, UnknownFindingError, UnknownStateError
from differentia.messages.notices import Notice, Notices
from differentia.messages.requests import UNCERTAIN, Findings, Value
from differentia.vocabulary._evidence import Evidence, Weigher
from differentia.vocabulary._genes import Genes
from differentia.vocabulary._hierarchy import Hierarchy
from differentia.vocabulary._names import LONGEST_ECHO, Names, listed
from differentia.vocabulary._records import read_record
from differentia.vocabulary._search import SearchIndex
from differentia.vocabulary._values import Plain, Seen, Weights, seen, state_of, yes_or_no
from differentia_store.network import BINARY_STATES, Disease, FloatArray, Network, Ontology, Variable
from differentia_store.network.bands import Band
from differentia_store.network.knowledge import gates_of
from differentia_store.network.states import ABSENT_WORDS, PRESENT_WORDS, absent_and_present, fold, marks_missing

if TYPE_CHECKING:
    from differentia.vocabulary.notes import NoteReader

ID_NAMES = ("id", "case id", "case", "patient id", "patient")
_PLAIN_TYPES = frozenset({str, bool, int, float})


class Lexicon:
    def __init__(
        self,
        variables: Sequence[Variable],
        diseases: Sequence[Disease],
        ontology: Ontology | None = None,
        version: str = "",
        error_rate: float | None = None,
    ) -> None:
        self._variables, self._diseases, self.ontology = variables, diseases, ontology or Ontology()
        self._edition = f"version {version} of the ontology" if version else "the ontology"
        self.variables, self.diseases = Names(variables, "finding or variable"), Names(diseases, "disease")
        by_states = {states: absent_and_present(states) for states in {each.states for each in variables}}
        # The state opposite an absent one stands for present. Unless its name says so, that is only a guess.
        guessed = {
            states: states[present]
            for states, (_, present) in by_states.items()
            if present is not None and not yes_or_no(states[present])
        }
        by_states |= {states: (by_states[states][0], None) for states, name in guessed.items() if marks_missing(name)}
        self._guessed = {at: guessed[each.states] for at, each in enumerate(variables) if each.states in guessed}
        self._absent_and_present = [by_states[variable.states] for variable in variables]
        self._other_terms = {fold(name): term for term, name in self.ontology.unused.items()}
        self._other_terms |= {fold(term): term for term in (*self.ontology.retired, *self.ontology.unused)}
        present_states = [present for _, present in self._absent_and_present]
        self.hierarchy = Hierarchy(ontology, self.variables.by_id, present_states) if ontology else None
        self._remembered = lru_cache(maxsize=2**15, typed=True)(self.read)
        self.gates, self._error_rate = gates_of(variables), error_rate or 0.0
        self._weigher = Weigher(variables, self.gates, {each.variable for each in diseases}, self.label)
        # Most requests are ids that are present or absent, and take this one look-up.
        self._plain = [
            {
                variable.id: (position, state)
                for position, variable in enumerate(variables)
                if (state := self._absent_and_present[position][is_present]) is not None
                if not (is_present and position in self._guessed)
            }
            for is_present in (False, True)
        ]

    @classmethod
    def of(cls, network: Network) -> Self:
        return cls(network.variables, network.diseases, network.ontology, network.metadata.version, network.error_rate)

    @cached_property
    def index(self) -> SearchIndex:
        return SearchIndex(self._variables, self._diseases)

    @cached_property
    def notes(self) -> "NoteReader":
        """Only findings that are plainly present or absent can be read from a note."""
        from differentia.vocabulary.notes import NoteReader  # its patterns are slow to compile

        absent, present = self._plain
        of_diseases = {disease.variable for disease in self._diseases}
        findings = (each for at, each in enumerate(self._variables) if at not in of_diseases and not each.hidden)
        return NoteReader(
            [each for each in findings if each.id in present and each.id in absent], self.ontology.loose_names
        )

    @cached_property
    def genes(self) -> Genes:
        return Genes(self._variables, self._diseases, self.ontology.other_genes)

    @cached_property
    def exclusive(self) -> set[int]:
        """The variables whose states are several diseases."""
        return {at for at, count in Counter(each.variable for each in self._diseases).items() if count > 1}

    def evidence(self, findings: Findings) -> Evidence:
        (absent, present), warnings = self._plain, Notices()
        pairs = [present[name] for name in findings.present if name in present]
        pairs += [absent[name] for name in findings.absent if name in absent]
        others: list[tuple[str, Value]] = [(name, True) for name in findings.present if name not in present]
        others += [*((name, False) for name in findings.absent if name not in absent), *findings.observations]
        numbers, uncertain, not_known = dict[int, Band](), list[tuple[int, Weights]](), set[int]()
        lacked: list[str] = []
        for name, value in (*others, *self._recorded(findings, warnings)):
            if name not in present and not isinstance(value, bool) and _is_id(name) and not self.knows(name):
                continue  # a table's row has its id among its findings
            if (findings.skip_unknown or value is None) and not self.knows(name):
                lacked += [repr(name[:LONGEST_ECHO])] * (value is not None)
            elif (current := self._current(name, warnings) if self.hierarchy else name) is not None:
                # A wide table repeats the same few, thousands of times.
                is_short = type(value) in _PLAIN_TYPES and len(name) + len(str(value)) < 200
                variable, found = (self._remembered if is_short else self.read)(current, value)
                if isinstance(found, int):
                    pairs.append((variable, found))
                    if variable in self._guessed and yes_or_no(str(value)) and not self.diseases.has(current):
                        text = f"{self.label(variable)} was given as present, and read as {self._guessed[variable]!r}."
                        warnings.add("ASSUMED_STATE", f"{text} Name the state to be sure.")
                elif isinstance(found, Band):
                    pairs.append((variable, 0))
                    if numbers.setdefault(variable, found) != found:
                        raise ContradictoryEvidenceError(f"{self.label(variable)} was given two values. Keep one.")
                elif found is None:
                    not_known.add(variable)
                else:
                    uncertain.append((variable, found))
        if lacked:
            warnings.append(lacking(lacked))
        if self.hierarchy:
            pairs, dropped = self.hierarchy.prune(pairs, self.label)
            warnings += dropped
        states = stated = self._without_contradictions(pairs)
        count = len({*stated, *not_known, *(each for each, _ in uncertain)} if uncertain or not_known else stated)
        error_rate = self._error_rate if findings.error_rate is None else findings.error_rate
        weights: dict[int, FloatArray] = {}
        if uncertain or error_rate or not stated.keys().isdisjoint(self.gates.keys()):
            states, stated, weights = self._weigher.weigh(stated, uncertain, error_rate)
        by_genes = self.genes.weights(findings.genes, findings.skip_unknown, warnings) if findings.genes else {}
        if by_genes := {at: own for at, own in by_genes.items() if states.get(at, UNCERTAIN) == UNCERTAIN}:
            weights |= {at: own * weights.get(at, 1) for at, own in by_genes.items()}
            states, stated = (
                dict(sorted((own | dict.fromkeys(by_genes, UNCERTAIN)).items())) for own in (states, stated)
            )
        notices = tuple(dict.fromkeys(warnings)) if warnings else ()
        return Evidence(states, numbers, notices, stated, weights, not_known, error_rate, count, by_genes.keys())

    def _recorded(self, findings: Findings, notices: Notices) -> list[tuple[str, Value]]:
        if findings.record is None:
            return []
        pairs = (*zip(findings.present, repeat(True)), *zip(findings.absent, repeat(False)), *findings.observations)
        given = {self.position(name): (name, value) for name, value in pairs}
        return read_record(self, findings.record, given, findings.skip_unknown, notices)

    def without_record(self, findings: Findings) -> tuple[Findings, Notices]:
        """Put what is used of the record among the observations."""
        recorded = self._recorded(findings, notices := Notices())
        return replace(findings, observations=(*findings.observations, *recorded), record=None), notices

    def _without_contradictions(self, pairs: list[tuple[int, int]]) -> dict[int, int]:
        states = dict(sorted(pairs))
        for variable, state in pairs if len(states) < len(pairs) else ():
            if states[variable] != state:
                both = f"{self.describe(variable, state)} and {self.describe(variable, states[variable])}"
                raise ContradictoryEvidenceError(f"Both {both} were given. Keep one.")
        return states

    def read(self, name: str, value: Value) -> tuple[int, Seen]:
        variable = self.variable(name)
        return variable, seen(self._variables[variable], value, lambda plain: self.observe(name, plain)[1])

    def _current(self, name: str, warnings: Notices) -> str | None:
        """Return what a term is called today, or None if it is no finding."""
        if self.variables.has(name) or self.diseases.has(name):
            return name
        term = self._other_terms.get(fold(name))
        if term is None:
            raise UnknownFindingError(
                self.variables.missing(
                    name, f" It has {self._edition}; `skip_unknown=True` goes on without newer terms."
                )
            )
        successor = self.ontology.retired.get(term, term)
        if successor is None:
            at, near = self.variables.by_id, self.ontology.consider.get(term, ())
            way_out = f"Consider {listed([self.label(at[each]) if each in at else each for each in near])}"
            raise UnknownFindingError(
                f"{term} is retired in {self._edition}, with no successor. "
                f"{way_out if near else 'Choose another term'}."
            )
        if successor in self.ontology.unused:
            name = self.ontology.unused[successor]
            warnings.add("DROPPED_TERM", f"Left out {term} ({name}), since it is not a finding.")
            return None
        label = self.label(self.variables.by_id[successor])
        warnings.add("RETIRED_TERM", f"{term} is retired, and was read as {label}.")
        return successor

    def knows(self, name: str) -> bool:
        if self.variables.has(name) or self.diseases.has(name):
            return True
        term = self._other_terms.get(fold(name))
        return term is not None and self.ontology.retired.get(term, term) is not None

    def can_be(self, name: str, value: Any) -> bool:
        try:
            self._remembered(name, value if type(value) in _PLAIN_TYPES else str(value))
        except UnknownStateError:
            return False
        return True

    def other_terms(self) -> list[str]:
        return [name for name in self._other_terms if self.knows(name)]

    def state_names(self, name: str) -> frozenset[str]:
        """Return them in lower case; none for a continuous finding."""
        is_other = fold(name) in self._other_terms and not (self.variables.has(name) or self.diseases.has(name))
        return frozenset(map(str.casefold, BINARY_STATES if is_other else self._variables[self.variable(name)].states))

    def variable(self, name: str) -> int:
        """Find a variable by its own names, or by those of a disease that is one of its states."""
        if self.variables.get(name) is None and (position := self.diseases.get(name)) is not None:
            return self._diseases[position].variable
        return self.variables.find(self.ontology.retired.get(name) or name)

    def position(self, name: str) -> int | None:
        """Return None unless the name means one variable."""
        try:
            return self.variable(name) if self.knows(name) else None
        except UnknownFindingError:
            return None

    def observe(self, name: str, value: Plain) -> tuple[int, int]:
        variable = self.variables.get(name)
        try:
            found = self.variables.find(name) if variable is None and self.diseases.get(name) is None else variable
            if found is not None:
                return found, self.state(found, value)
        except UnknownStateError:
            # A disease can be present or absent whatever its variable's states are called.
            position = self.diseases.get(name)
            if position is None or self._diseases[position].variable != variable or not _is_word(value):
                raise
        disease = self._diseases[self.diseases.find(name)]
        is_present = value if isinstance(value, bool) else yes_or_no(value)
        if is_present:
            return disease.variable, disease.state
        if is_present is not None and len(self._variables[disease.variable].states) == 2:
            return disease.variable, 1 - disease.state
        raise UnknownStateError(
            f"{disease.id!r} is one state of {self._variables[disease.variable].id!r}, so it can only be present."
        )

    def state(self, variable: int, value: Plain) -> int:
        return state_of(self._variables[variable], self._absent_and_present[variable], value)

    def label(self, variable: int) -> str:
        item = self._variables[variable]
        return item.id if item.name.casefold() == item.id.casefold() else f"{item.id} ({item.name})"

    @cached_property
    def _disease_at(self) -> dict[tuple[int, int], Disease]:
        return {(disease.variable, disease.state): disease for disease in self._diseases}

    def name_of(self, variable: int, state: int) -> tuple[str, str]:
        """Return an id and a name for one state: those of its disease, if it is one."""
        if disease := self._disease_at.get((variable, state)):
            return disease.id, disease.name
        item = self._variables[variable]
        return f"{item.id}={item.states[state]}", f"{item.name}: {item.states[state]}"

    def describe(self, variable: int, state: int) -> str:
        return " = ".join(
            (self.label(variable), *self._variables[variable].states[state : state + 1 if state >= 0 else 0])
        )


def _is_id(name: str) -> bool:
    return name.lower().replace("_", " ") in ID_NAMES


def lacking(names: Sequence[str]) -> Notice:
    return Notice("UNKNOWN_FINDING", f"Left out, since the network lacks them: {listed(names)}.")


def _is_word(value: Plain) -> bool:
    return fold(str(value)) in PRESENT_WORDS | ABSENT_WORDS
