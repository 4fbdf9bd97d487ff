"""From all that a caller says of a patient to `Evidence`.

1. Each name and value is read as a state, a number, weights on the states, or "not known".
2. The patient's record adds the findings that the caller did not give.
3. On an ontology, terms that other terms imply are dropped.
4. Uncertain answers, gates and the chance of a slip become weights on states.
5. Candidate genes and denied hallmarks become weights on their diseases.
"""

from collections.abc import Container, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from differentia.errors import ContradictoryEvidenceError, UnknownStateError
from differentia.messages.answers import Match
from differentia.messages.notices import Notice, Notices
from differentia.messages.requests import Findings
from differentia.messages.values import Value
from differentia.vocabulary._corrections import corrected
from differentia.vocabulary._evidence import Evidence, with_denial_weights, with_gene_weights
from differentia.vocabulary._names import LONGEST_ECHO, listed
from differentia.vocabulary._resolver import Resolver
from differentia.vocabulary._search import SearchIndex
from differentia.vocabulary._weighing import Weigher
from differentia.vocabulary.ontology import Genes, Hallmarks, Hierarchy
from differentia.vocabulary.records import NO_RECORD, RecordReading, read_record
from differentia.vocabulary.values import ParsedValue, Weights, notice_if_beyond, yes_or_no
from differentia_store.network import (
    Action,
    Disease,
    FloatArray,
    Network,
    Ontology,
    Training,
    Variable,
    sole_disease_variable,
)
from differentia_store.network.bands import Band

if TYPE_CHECKING:
    from differentia.vocabulary.notes import NoteReader  # imported on first use: its patterns are slow to compile

ID_NAMES = ("id", "case id", "case", "patient id", "patient")


class _SortedAnswers:
    """What has been read of one patient so far, sorted by the kind of value."""

    __slots__ = ("lacked", "notices", "numbers", "record", "states", "uncertain", "unknown")

    def __init__(self) -> None:
        self.states: list[tuple[int, int]] = []  # a variable and its state, which is 0 for a continuous one
        self.numbers: dict[int, Band] = {}
        self.uncertain: list[tuple[int, Weights]] = []
        self.unknown: set[int] = set()
        self.lacked: list[str] = []  # quoted names that the network lacks
        self.record = NO_RECORD
        self.notices = Notices()


class Lexicon(Resolver):
    """Reads a patient's findings in the words of one network."""

    def __init__(
        self,
        variables: Sequence[Variable],
        diseases: Sequence[Disease],
        ontology: Ontology | None = None,
        version: str = "",
        error_rate: float | None = None,
        risk_factors: Container[str] = (),
        actions: Sequence[Action] = (),
        training: Training | None = None,
    ) -> None:
        super().__init__(variables, diseases, ontology, version)
        self.actions = actions
        self.has_exactly_one_disease = sole_disease_variable(variables, diseases) is not None
        self._is_fitted = training is not None  # so its states are only those that its cases happened to have
        self._plausible = training.plausible if training else {}
        present_states = [present for _, present in self._absent_and_present]
        self.hierarchy = Hierarchy(ontology, self.variables.by_id, present_states) if ontology else None
        self._error_rate = error_rate or 0.0
        self._risk_factors = risk_factors
        self._disease_variables = {disease.variable for disease in diseases}
        self._weigher = Weigher(variables, self.gates, self._disease_variables, self.label)

        # Most requests are ids that are present or absent. One look-up here gives the variable and its state.
        self._absent_ids: dict[str, tuple[int, int]] = {}
        self._present_ids: dict[str, tuple[int, int]] = {}
        for position, variable in enumerate(variables):
            absent, present = self._absent_and_present[position]
            if absent is not None:
                self._absent_ids[variable.id] = (position, absent)
            if present is not None and position not in self._guessed_present:
                self._present_ids[variable.id] = (position, present)

    @classmethod
    def of(cls, network: Network) -> Self:
        return cls(
            network.variables,
            network.diseases,
            network.ontology,
            network.metadata.version,
            network.error_rate,
            network._risk_factors,
            network.actions or (),
            network.training,
        )

    @cached_property
    def index(self) -> SearchIndex:
        return SearchIndex(self._visible_findings(), self._diseases)

    @cached_property
    def notes(self) -> "NoteReader":
        from differentia.vocabulary.notes import NoteReader

        return NoteReader(self, self._visible_findings(), self._risk_factors)

    def search(self, text: str, kind: str | None, top: int) -> list[Match]:
        """Find findings and diseases from a few typed words, which may deny a finding or give its value."""
        from differentia.vocabulary.notes import search_typed

        return search_typed(self, self.index, self.notes.sentence_reader, text, kind, top)

    @cached_property
    def genes(self) -> Genes:
        return Genes(self._variables, self._diseases, self.ontology.other_genes)

    @cached_property
    def hallmarks(self) -> Hallmarks | None:
        return None if self.ontology.hallmarks is None else Hallmarks(self.ontology.hallmarks, self)

    def _visible_findings(self) -> list[Variable]:
        return [
            variable
            for position, variable in enumerate(self._variables)
            if position not in self._disease_variables and not variable.hidden
        ]

    def evidence(self, findings: Findings) -> Evidence:
        """Return what the findings say of the network's variables, with a warning for what was left out or assumed."""
        answers = self._read_answers(findings)
        notices = answers.notices
        pairs = answers.states
        if self.hierarchy:
            pairs, dropped = self.hierarchy.prune(pairs, self.label, self.hallmarks or ())
            notices.extend(dropped)
        stated = self._without_contradictions(pairs)

        answer_count = len(stated)
        if answers.uncertain or answers.unknown:
            answer_count = len(answers.unknown.union(stated, dict(answers.uncertain)))

        error_rate = self._error_rate if findings.error_rate is None else findings.error_rate
        has_follow_ups = not stated.keys().isdisjoint(self.gates.keys())
        states = stated
        weights: dict[int, FloatArray] = {}
        if answers.uncertain or error_rate or has_follow_ups:
            states, stated, weights = self._weigher.weigh(stated, answers.uncertain, error_rate)

        evidence = Evidence(states, answers.numbers, (), stated, weights, answers.unknown, error_rate, answer_count)
        if answers.record.use:
            evidence = evidence._replace(from_record=answers.record.shown, record_use=answers.record.use)
        if self.hallmarks:
            evidence = evidence._replace(denied=self._denied(evidence))
            evidence = with_denial_weights(evidence, self._diseases[0].variable, self.hallmarks.weights(evidence))
        if findings.genes:
            evidence = with_gene_weights(evidence, self.genes.weights(findings.genes, findings.skip_unknown, notices))
        return evidence._replace(warnings=tuple(dict.fromkeys(notices))) if notices else evidence

    def _denied(self, evidence: Evidence) -> list[int]:
        """Return the findings that were said to be absent, or probably so."""
        denied = []
        for finding in evidence.stated:
            absent, _ = self._absent_and_present[finding]
            if absent is not None and evidence.favours(finding, [absent]):
                denied.append(finding)
        return denied

    def without_record(self, findings: Findings) -> tuple[Findings, Notices]:
        """Put what is used of the record among the observations, so that it can be saved or counted."""
        notices = Notices()
        recorded = [finding.as_observation() for finding in self._read_record(findings, notices).findings]
        return replace(findings, observations=(*findings.observations, *recorded), record=None), notices

    def _read_answers(self, findings: Findings) -> _SortedAnswers:
        """Read every name and value, of the caller's and of the record's."""
        answers = _SortedAnswers()
        if findings.corrections:
            findings = corrected(self, findings, answers.notices)
        unread: list[tuple[str, Value]] = []
        for names, plain_ids, is_present in (
            (findings.present, self._present_ids, True),
            (findings.absent, self._absent_ids, False),
        ):
            for name in names:
                if name in plain_ids:
                    answers.states.append(plain_ids[name])
                else:
                    unread.append((name, is_present))
        unread.extend(findings.observations)

        # The record's warnings and errors come before those of what is given beside it.
        answers.record = self._read_record(findings, answers.notices)
        for name, value in unread:
            self._read_answer(name, value, findings.skip_unknown, answers)
        for finding in answers.record.findings:
            if self.hierarchy:
                self._current_name(finding.code, answers.notices)  # which warns if the code is retired
            self._add_answer(finding.variable, finding.parsed, finding.code, finding.value, answers)
        if answers.lacked:
            answers.notices.append(lacking(answers.lacked))
        return answers

    def _read_record(self, findings: Findings, notices: Notices) -> RecordReading:
        if findings.record is None:
            return NO_RECORD
        outright = {self.position(name): (name, value) for name, value in findings.outright()}
        return read_record(self, findings.record, outright, findings.skip_unknown or self._is_fitted, notices)

    def _read_answer(self, name: str, value: Value, skip_unknown: bool, answers: _SortedAnswers) -> None:
        may_be_row_id = name not in self._present_ids and not isinstance(value, bool)
        if may_be_row_id and _is_id(name) and not self.knows(name):
            return  # a table's row has its id among its findings
        if (skip_unknown or value is None) and not self.knows(name):
            if value is not None:
                answers.lacked.append(repr(name[:LONGEST_ECHO]))
            return
        current_name = self._current_name(name, answers.notices) if self.hierarchy else name
        if current_name is None:
            return
        try:
            variable, parsed = self.read(current_name, value)
        except UnknownStateError as error:
            variable = self.variable(current_name)
            if not self._is_fitted or variable in self._disease_variables:
                raise
            parsed = None
            answers.notices.add("UNSEEN_VALUE", f"Left out, since the fit never saw such a value: {error}")
        self._add_answer(variable, parsed, current_name, value, answers)

    def _add_answer(
        self, variable: int, parsed: ParsedValue, name: str, value: Value | Band, answers: _SortedAnswers
    ) -> None:
        finding = self._variables[variable]
        plausible = self._plausible.get(finding.id)
        if plausible and (notice := notice_if_beyond(plausible, finding, value, parsed)):
            answers.notices.append(notice)

        if isinstance(parsed, int):
            answers.states.append((variable, parsed))
            if variable in self._guessed_present and yes_or_no(str(value)) and not self.diseases.has(name):
                guess = f"{self.label(variable)} was given as present, and read as {self._guessed_present[variable]!r}."
                answers.notices.add("ASSUMED_STATE", f"{guess} Name the state to be sure.")
        elif isinstance(parsed, Band):
            answers.states.append((variable, 0))
            if answers.numbers.setdefault(variable, parsed) != parsed:
                raise ContradictoryEvidenceError(f"{self.label(variable)} was given two values. Keep one.")
        elif parsed is None:
            answers.unknown.add(variable)
        else:
            answers.uncertain.append((variable, parsed))

    def _without_contradictions(self, pairs: list[tuple[int, int]]) -> dict[int, int]:
        """Return each variable's state, in the order of the variables. Refuse one that was given two."""
        states = dict(sorted(pairs))
        if len(states) == len(pairs):
            return states
        for variable, state in pairs:
            if states[variable] != state:
                both = f"{self.describe(variable, state)} and {self.describe(variable, states[variable])}"
                raise ContradictoryEvidenceError(f"Both {both} were given. Keep one.")
        return states


def _is_id(name: str) -> bool:
    return name.lower().replace("_", " ") in ID_NAMES


def lacking(names: Sequence[str]) -> Notice:
    """Return the warning that these names were left out."""
    return Notice("UNKNOWN_FINDING", f"Left out, since the network lacks them: {listed(names)}.")
