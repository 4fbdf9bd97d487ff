"""From the names that callers type to variables and states."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from rapidfuzz import fuzz, process

from differentia._requests import Findings, Value
from differentia.errors import ContradictoryEvidenceError, UnknownFindingError, UnknownStateError
from differentia_store.network import Disease, Variable
from differentia_store.network._states import ABSENT_WORDS, PRESENT_WORDS, absent_and_present, fold

_MOST_LISTED = 12
_LONGEST_ECHO = 80


def listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more


def _nearest(name: str, choices: Iterable[str]) -> list[str]:
    matches = process.extract(name[:_LONGEST_ECHO], list(choices), scorer=fuzz.WRatio, limit=30, score_cutoff=60)
    # The broad scorer rates all partial matches alike, so spelling distance breaks its ties.
    return sorted((match for match, _, _ in matches), key=lambda match: -fuzz.ratio(name[:_LONGEST_ECHO], match))[:3]


class Names:
    """Finds items by id, then name, then synonym."""

    def __init__(self, items: Sequence[Variable | Disease], kind: str) -> None:
        self._items, self._kind = items, kind
        self.by_id = {item.id: position for position, item in enumerate(items)}

    @cached_property
    def _by_label(self) -> dict[str, dict[int, str]]:
        """Each folded label's items, with the label as it is written. A weaker kind of label never competes."""
        by_label: dict[str, dict[int, str]] = {}
        for labels_of in (lambda item: item.synonyms, lambda item: [item.name], lambda item: [item.id]):
            tier: dict[str, dict[int, str]] = {}
            for position, item in enumerate(self._items):
                for label in labels_of(item):
                    tier.setdefault(fold(label), {})[position] = label
            by_label |= tier
        return by_label

    def get(self, name: str) -> int | None:
        if name in self.by_id:
            return self.by_id[name]
        matches = self._by_label.get(fold(name), {})
        as_written = [position for position, label in matches.items() if label == name.strip()]
        if len(as_written) == 1:
            return as_written[0]
        if len(matches) > 1:
            ids = listed([repr(self._items[position].id) for position in matches])
            raise UnknownFindingError(f"{name[:_LONGEST_ECHO]!r} could mean {ids}. Use one of those ids.")
        return next(iter(matches), None)

    def has(self, name: str) -> bool:
        return name in self.by_id or fold(name) in self._by_label

    def _nearest(self, name: str) -> str:
        labels = (next(iter(self._by_label[label].values())) for label in _nearest(fold(name), self._by_label))
        return " or ".join(map(repr, labels))

    def with_nearest(self, name: str) -> str:
        near = self._nearest(name)
        return repr(name[:_LONGEST_ECHO]) + (f" (near {near})" if near else "")

    def find(self, name: str) -> int:
        position = self.get(name)
        if position is None:
            way_out = (
                f"Did you mean {near}?" if (near := self._nearest(name)) else "`differentia network show` lists them."
            )
            raise UnknownFindingError(f"The network has no {self._kind} {name[:_LONGEST_ECHO]!r}. {way_out}")
        return position


class Lexicon:
    def __init__(self, variables: Sequence[Variable], diseases: Sequence[Disease]) -> None:
        self._variables, self._diseases = variables, diseases
        self.variables, self.diseases = Names(variables, "finding or variable"), Names(diseases, "disease")
        by_states = {states: absent_and_present(states) for states in {each.states for each in variables}}
        self._absent_and_present = [by_states[variable.states] for variable in variables]
        self._remembered = lru_cache(maxsize=2**15, typed=True)(self.observe)
        # Most requests are ids that are present or absent, and take this one look-up.
        self._plain = [
            {
                variable.id: (position, state)
                for position, variable in enumerate(variables)
                if (state := self._absent_and_present[position][is_present]) is not None
            }
            for is_present in (False, True)
        ]

    def evidence(self, findings: Findings) -> dict[int, int]:
        """Return each observed variable's state."""
        absent, present = self._plain
        pairs = [present.get(name) or self.observe(name, True) for name in findings.present]
        pairs += [absent.get(name) or self.observe(name, False) for name in findings.absent]
        for name, value in findings.observations:  # a wide table repeats the same few, thousands of times
            is_short = len(name) + len(str(value)) < 200
            pairs.append(self._remembered(name, value) if is_short else self.observe(name, value))
        evidence = dict(sorted(pairs))
        if len(evidence) < len(pairs):
            for variable, state in pairs:
                if evidence[variable] != state:
                    both = f"{self.describe(variable, state)} and {self.describe(variable, evidence[variable])}"
                    raise ContradictoryEvidenceError(f"Both {both} were given. Keep one.")
        return evidence

    def knows(self, name: str) -> bool:
        return self.variables.has(name) or self.diseases.has(name)

    def known(self, findings: Findings) -> tuple[Findings, tuple[str, ...]]:
        """Return the findings that the network has, and a warning if there were others."""
        names = (*findings.present, *findings.absent, *(name for name, _ in findings.observations))
        unknown = [repr(name[:_LONGEST_ECHO]) for name in names if not self.knows(name)]
        if not unknown:
            return findings, ()
        present, absent = (tuple(filter(self.knows, each)) for each in (findings.present, findings.absent))
        observations = tuple(pair for pair in findings.observations if self.knows(pair[0]))
        return Findings(present, absent, observations), (f"Left out, since the network lacks them: {listed(unknown)}.",)

    def state_names(self, name: str) -> frozenset[str]:
        return frozenset(state.casefold() for state in self._variables[self.variable(name)].states)

    def variable(self, name: str) -> int:
        """Find a variable by its own names, or by those of a disease that is one of its states."""
        if self.variables.get(name) is None and (position := self.diseases.get(name)) is not None:
            return self._diseases[position].variable
        return self.variables.find(name)

    def observe(self, name: str, value: Value) -> tuple[int, int]:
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
        is_present = value if isinstance(value, bool) else _yes_or_no(value)
        if is_present:
            return disease.variable, disease.state
        if is_present is not None and len(self._variables[disease.variable].states) == 2:
            return disease.variable, 1 - disease.state
        raise UnknownStateError(
            f"{disease.id!r} is one state of {self._variables[disease.variable].id!r}, so it can only be present."
        )

    def state(self, variable: int, value: Value) -> int:
        states = self._variables[variable].states
        if isinstance(value, str) and value in states:
            return states.index(value)
        if isinstance(value, str):
            matches = [position for position, state in enumerate(states) if fold(state) == fold(value)]
            if not matches and (number := _number(value)) is not None:
                matches = [position for position, state in enumerate(states) if _number(state) == number]
        elif isinstance(value, bool):
            matches = []
        else:
            matches = [position for position, state in enumerate(states) if _number(state) == value]
        if len(matches) == 1:
            return matches[0]
        is_present = _yes_or_no(value)
        # 1 and 0 mean yes and no only for a yes/no variable, whose states are not themselves numbers.
        is_digit = not isinstance(value, bool) and _number(str(value)) is not None
        if is_digit and (len(states) != 2 or any(_number(state) is not None for state in states)):
            is_present = None
        state = None if is_present is None else self._absent_and_present[variable][is_present]
        if state is None:
            given = ("absent", "present")[value] if isinstance(value, bool) else str(value)[:_LONGEST_ECHO]
            raise UnknownStateError(
                f"{self._variables[variable].id!r} has no state {given!r}. "
                f"Observe one of its states: {listed([repr(state) for state in states])}."
            )
        return state

    def describe(self, variable: int, state: int) -> str:
        item = self._variables[variable]
        name = item.id if fold(item.name) == fold(item.id) else f"{item.id} ({item.name})"
        return f"{name} = {item.states[state]}"


def _number(text: str) -> float | None:
    """Read 1, 1.0 or 1,0, but not 1,000, which could be a thousand."""
    try:
        return float(re.sub(r",(?!\d{3}$)", ".", text))
    except ValueError:
        return None


def _is_word(value: Value) -> bool:
    return fold(str(value)) in PRESENT_WORDS | ABSENT_WORDS


def _yes_or_no(value: Value) -> bool | None:
    word = fold(str(value))
    if word in PRESENT_WORDS or _number(word) == 1:
        return True
    return False if word in ABSENT_WORDS or _number(word) == 0 else None
