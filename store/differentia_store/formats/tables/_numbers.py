"""The numbers of the findings and the risks, with their states settled, each of which remembers its row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from differentia_store.errors import InvalidArgumentError, InvalidNetworkError
from differentia_store.formats._nodes import warn_about
from differentia_store.formats.tables._columns import SEPARATOR
from differentia_store.formats.tables._files import TableFile
from differentia_store.formats.tables._listing import LinkRow, Listing, ListingEntry, split
from differentia_store.formats.tables._states import find_state
from differentia_store.network import BINARY_STATES, StatedNumber
from differentia_store.network.knowledge import first_states, is_usual, lacking_state
from differentia_store.network.stated import StatedError
from differentia_store.network.states import ABSENT_WORDS, PRESENT_WORDS, fold
from differentia_store.text.numbers import parse_probability


def choose_columns(findings: Listing) -> None:
    """Leave each finding with at most one of a leak, a specificity and a prevalence.

    A risk factor's prevalence wins. For any other finding the leak does, and a specificity comes last.
    """
    _prefer_prevalence_of_factors(findings)
    _prefer_leaks(findings)
    _keep_specificity_of_tests(findings)


def _prefer_prevalence_of_factors(findings: Listing) -> None:
    entries = findings.entries.values()
    factors = [finding for finding in entries if finding.risks and not finding.links]
    ignored_leaks = [factor for factor in factors if factor.number and "prevalence" in factor.further]
    warn_about(
        "These risk factors have a prevalence, so their leak is not used", (factor.key for factor in ignored_leaks)
    )
    for factor in factors:
        if factor.number:  # with no links, a leak is how common it is
            factor.further.setdefault("prevalence", factor.number)
            factor.number = ""


def _prefer_leaks(findings: Listing) -> None:
    entries = findings.entries.values()
    with_leak = [finding for finding in entries if finding.number]
    for column in ("specificity", "prevalence"):
        findings.leave_out(column, "The leak is used.", with_leak)
    linked = [finding for finding in entries if finding.links]
    findings.leave_out("prevalence", "It is for risk factors, and these have links.", linked)
    if findings.default is not None:
        without_risks = [finding for finding in entries if not finding.risks]
        findings.leave_out("prevalence", "They are no risk factors, so `leak=` is used.", without_risks)
        without_sensitivity = [finding for finding in linked if not finding.has_sensitivity]
        findings.leave_out("specificity", "They have no sensitivity, so `leak=` is used.", without_sensitivity)


def _keep_specificity_of_tests(findings: Listing) -> None:
    findings.leave_out("specificity", "The prevalence is used.", findings.filled("prevalence").values())
    with_grades = []
    for finding in findings.filled("states").values():
        states = split(finding.further["states"])
        if not finding.has_sensitivity and (len(states) != 2 or lacking_state(states) is None):
            with_grades.append(finding)
    findings.leave_out("specificity", "It is for a test with two results, such as negative|positive.", with_grades)
    findings.read_column("specificity", lambda cell: parse_probability(cell, "specificity"))


def settle_link_states(file: TableFile, findings: Listing) -> None:
    """Spell each link's state as its finding does. That of a finding which is absent or present becomes blank."""
    has_states = any(finding.states for finding in findings.entries.values())
    stray = None  # the first state that is given for a yes/no finding
    for finding in findings.entries.values():
        for place, link in enumerate(finding.links):
            if finding.states:
                finding.links[place] = link._replace(state=_state_of_link(file, finding, link))
            elif link.state:
                finding.links[place] = link._replace(state="")
                if fold(link.state) in PRESENT_WORDS:
                    continue
                if has_states:
                    raise file.fault(link.row, f"{finding.key!r} has no state {link.state[:40]!r}.")
                stray = stray or link
        _refuse_repeats(file, finding, finding.links, "link from {disease!r} to {finding!r}")
    if stray:
        file.warn(
            f"The column 'state' is left out. Row {stray.row} has {stray.state[:40]!r}, and no finding has states."
        )


def _state_of_link(file: TableFile, finding: ListingEntry, link: LinkRow) -> str:
    try:
        if link.column != "sensitivity":
            return find_state(finding.key, finding.states, link.state)
        positive = _presence(finding, "A sensitivity")
        if find_state(finding.key, finding.states, link.state or positive) != positive:
            raise InvalidNetworkError(f"A sensitivity is the chance of {positive!r}. Leave its state blank.")
        return positive
    except InvalidNetworkError as error:
        raise file.fault(link.row, error) from None


def _presence(finding: ListingEntry, needed_by: str) -> str:
    """Return the state that a number is about when it names none."""
    if not finding.states:
        return ""
    lacking = _sure_lacking_state(finding.states)
    if len(finding.states) != 2 or lacking is None:
        raise InvalidNetworkError(
            f"{needed_by} is for a finding with two states like absent|present or negative|positive, "
            f"and those of {finding.key!r} are {first_states(finding.states)}."
        )
    return finding.states[1 - lacking]


def _sure_lacking_state(states: tuple[str, ...]) -> int | None:
    """Return None also for states such as normal|absent, where to be absent is the finding."""
    lacking = lacking_state(states)
    if any(is_usual(state) for place, state in enumerate(states) if place != lacking):
        return None
    return lacking


def settle_risk_states(file: TableFile, factor: ListingEntry) -> None:
    """Spell each risk's state as its factor does. A blank stands for all the states in which it is present."""
    states = factor.states or BINARY_STATES
    lacking = _sure_lacking_state(states)
    settled = []
    for risk in factor.risks:
        try:
            state = _state_of_risk(factor.key, states, lacking, risk.state)
        except InvalidNetworkError as error:
            raise file.fault(risk.row, error) from None
        settled.append(risk._replace(state=state))
    factor.risks = settled

    spelt_out = []
    for risk in settled:
        meant = [risk.state] if risk.state else [state for place, state in enumerate(states) if place != lacking]
        spelt_out += [risk._replace(state=state) for state in meant]
    _refuse_repeats(file, factor, spelt_out, "risk from {finding!r} for {disease!r}")


def _state_of_risk(key: str, states: tuple[str, ...], lacking: int | None, cell: str) -> str:
    if lacking is None or fold(cell) in map(fold, states):
        state = find_state(key, states, cell)
    elif not cell or fold(cell) in PRESENT_WORDS:
        return ""
    elif fold(cell) in ABSENT_WORDS:
        return states[lacking]
    else:
        state = find_state(key, states, cell)
    is_the_presence = len(states) == 2 and lacking is not None and state != states[lacking]
    return "" if is_the_presence else state


def _refuse_repeats(file: TableFile, finding: ListingEntry, links: Sequence[LinkRow], wording: str) -> None:
    listed = set()
    for link in links:
        key = (link.disease.position, link.state)
        if key in listed:
            what = wording.format(disease=link.disease.key, finding=finding.key)
            raise file.fault(link.row, f"The {what} is listed twice.")
        listed.add(key)


@dataclass
class StatedRows:
    """Makes stated numbers from the entries, and traces a fault in one back to its row."""

    files: dict[str, TableFile]
    findings: Listing
    _places: dict[StatedNumber, tuple[str, int]] = field(default_factory=dict)

    def _number(self, table: str, row: int, kind: str, value: float, **subjects: str) -> StatedNumber:
        number = StatedNumber(cast(Any, kind), value, **subjects)
        self._places[number] = table, row
        return number

    def traced(self, error: StatedError) -> InvalidArgumentError:
        table, row = self._places[error.number]
        return self.files[table].fault(row, error)

    def prior(self, disease: ListingEntry, value: float) -> StatedNumber:
        return self._number("diseases", disease.row, "prior", value, disease=disease.key)

    def links(self, variable_id: str, rows: Sequence[LinkRow]) -> list[StatedNumber]:
        """Return a finding's links, or a factor's odds ratios."""
        numbers = []
        for link in rows:
            table = "risks" if link.column == "odds_ratio" else "links"
            subjects = {"disease": link.disease.key, "finding": variable_id, "state": link.state}
            numbers.append(self._number(table, link.row, link.column, link.value, **subjects))
        return numbers

    def background(self, finding: ListingEntry) -> list[StatedNumber]:
        """Return what is said of a finding apart from any disease: its prevalence, specificity or leaks."""
        with self.findings.errors_about(finding):
            if "prevalence" in finding.further:
                kind = "prevalence"
                by_state = _prevalences(finding)
            elif finding.risks and not finding.links:
                raise InvalidNetworkError(f"The risk factor {finding.key!r} needs a prevalence, such as 0.2.")
            elif "specificity" in finding.further:
                kind = "specificity"
                by_state = {_presence(finding, "A specificity"): finding.further["specificity"]}
            else:
                kind = "leak"
                by_state = self._leaks(finding)
        return [
            self._number("findings", finding.row, kind, value, finding=finding.key, state=state)
            for state, value in by_state.items()
        ]

    def _leaks(self, finding: ListingEntry) -> dict[str, float]:
        if not finding.states:
            return {"": self.findings.probability(finding)}
        if len(finding.states) == 1:
            raise InvalidNetworkError(f"{finding.key!r} has one state. Put {SEPARATOR} between its states.")
        if len(finding.states) == 2 and lacking_state(finding.states) != _sure_lacking_state(finding.states):
            raise InvalidNetworkError(f"Both states of {finding.key!r} sound normal. Rename one, as in normal|lost.")
        lacking = _sure_lacking_state(finding.states) or 0
        if lacking and len(finding.states) > 2:
            raise InvalidNetworkError(
                f"The states of {finding.key!r} must go from the mildest, so put {finding.states[lacking]!r} first."
            )
        others = [state for place, state in enumerate(finding.states) if place != lacking]
        if len(others) == 1 and SEPARATOR not in finding.number:
            return {others[0]: self.findings.probability(finding)}
        leaks = _probabilities(finding.number, "leak")
        if leaks == [0]:
            leaks *= len(others)
        if len(leaks) != len(others):
            raise InvalidNetworkError(
                f"{finding.key!r} needs a leak for each state but the first, with {SEPARATOR} between them: "
                f"the chances of {first_states(others)} with none of the diseases. "
                "It needs none with exactly one disease (`exclusive=True`)."
            )
        return dict(zip(others, leaks, strict=True))


def _probabilities(cell: str, column: str) -> list[float]:
    return [parse_probability(text, column) for text in split(cell)]


def _prevalences(factor: ListingEntry) -> dict[str, float]:
    shares = _probabilities(factor.further["prevalence"], "prevalence")
    states = factor.states or BINARY_STATES
    if len(shares) == 1 and len(states) == 2 and _sure_lacking_state(states) is not None:
        return {"": shares[0]}
    if not factor.states:
        raise InvalidNetworkError(f"{factor.key!r} has no states, so its prevalence is one number: how many have it.")
    if len(shares) != len(states) or len(states) < 2:
        raise InvalidNetworkError(
            f"The prevalence of {factor.key!r} needs a share for each of its states, with {SEPARATOR} between them: "
            f"{first_states(states)}."
        )
    return dict(zip(states, shares, strict=True))
