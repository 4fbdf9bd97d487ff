"""Which findings have states, and what those and their bands are."""

import math
from collections.abc import Sequence
from itertools import pairwise

from differentia_store.errors import InvalidNetworkError
from differentia_store.formats._nodes import warn_about
from differentia_store.formats.tables._columns import SEPARATOR
from differentia_store.formats.tables._listing import Listing, ListingEntry, split
from differentia_store.network import BINARY_STATES, Variable
from differentia_store.network.bands import Band, bands_of, between, parse_bands, parse_end
from differentia_store.network.knowledge import first_states, has_a_label_each, is_yes_or_no, lacking_state
from differentia_store.network.states import PRESENT_WORDS, absent_and_present, fold
from differentia_store.text.numbers import parse_number

STATES_NEED = (
    "States need links that name them in a `state` column, and either a leak for each but the first or "
    "exactly one disease (`exclusive=True`). A test needs a sensitivity, and a risk factor a prevalence."
)
_RISING = ("low", "normal", "high")


def read_states(findings: Listing, all_take_states: bool) -> None:
    """Take the findings' states out of their cells, and read their bands.

    Older tables may use these columns for something else, so they count only where other cells depend on them.
    """
    unusable = []
    for finding in findings.entries.values():
        if "states" not in finding.further and "bands" not in finding.further:
            continue
        with findings.errors_about(finding):
            if all_take_states or _depends_on_states(finding):
                _take_states(finding)
            elif split(fold(finding.further.get("states", ""))) == BINARY_STATES:
                _take_states(finding)
                finding.states = ()
            elif "states" in finding.further and not finding.number and findings.default is None:
                raise InvalidNetworkError(f"{finding.key!r} has states and no leak. {STATES_NEED}")
            else:
                unusable.append(finding)
    findings.leave_out("states", STATES_NEED, unusable)
    findings.leave_out("bands", f"A yes-or-no finding needs the `states` absent|present. {STATES_NEED}", unusable)
    _leave_out_units(findings)
    _leave_out_misfits(findings)
    _warn_of_unclear_presence(findings)


def _depends_on_states(finding: ListingEntry) -> bool:
    if finding.risks or finding.has_sensitivity or SEPARATOR in finding.number:
        return True
    if finding.further.keys() & {"prevalence", "specificity"}:
        return True
    states = split(fold(finding.further.get("states") or finding.further["bands"]))
    named = {fold(link.state) for link in finding.links}
    return states != BINARY_STATES and not (named - PRESENT_WORDS).isdisjoint(states)


def _take_states(finding: ListingEntry) -> None:
    """With bands alone, those name the states."""
    states = split(finding.further.pop("states", ""))
    if "bands" in finding.further:
        cell = finding.further["bands"]
        bands = _bands(finding.key, cell, states)
        finding.further["bands"] = _agreeing_with_names(finding.key, states, cell, bands)
        has_intervals = len(split(cell)) == len(bands)
        states = states or (split(cell) if has_intervals else bands)
    if len(set(map(fold, states))) < len(states):
        raise InvalidNetworkError(f"{finding.key!r} has the same state twice.")
    finding.states = states


def _agreeing_with_names(key: str, states: tuple[str, ...], cell: str, bands: tuple[str, ...]) -> tuple[str, ...]:
    """Bare edges give the lowest numbers to the first state, which the states' names may not bear out."""
    if not states or any(parse_end(text) is None for text in split(cell)):
        return bands
    named = bands_of(Variable(key, states))
    if named and _order(named) != _order(parse_bands(bands)):
        warn_about("The edges of these go against their states' names, so the names give the bands", [key])
        return tuple(map(str, named))
    if len(states) == 2 and lacking_state(states) == 1 and len(split(cell)) == 1:
        text = (
            f"The numbers below {cell} count as {states[0]!r}. To be sure of that, write intervals, as in <5|>=5, for"
        )
        warn_about(text, [key])
    return bands


def _order(bands: Sequence[Band]) -> list[int]:
    return sorted(range(len(bands)), key=bands.__getitem__)


def _bands(key: str, cell: str, states: tuple[str, ...]) -> tuple[str, ...]:
    """Read an interval for each state, or else the edges. With no states, the cell decides how many there are."""
    texts = split(cell)
    edges = [edge for edge in map(parse_end, texts) if edge is not None]
    are_edges = len(edges) == len(texts)
    if are_edges and len(edges) > 1 and all(higher > lower for higher, lower in pairwise(edges)):
        texts = between(_with_outer_edges(edges[::-1], len(states)))[::-1]
    elif are_edges:
        texts = between(_with_outer_edges(edges, len(states)))
        ranks = [_RISING.index(fold(state)) for state in states if fold(state) in _RISING]
        if ranks != sorted(ranks):
            raise InvalidNetworkError(f"Edges rise, and the states of {key!r} do not. Write intervals, as in >=92|<92.")
    bands = parse_bands(texts)
    if not bands or (states and len(bands) != len(states)):
        raise InvalidNetworkError(
            f"{key!r} needs a band for each state, none overlapping: intervals, as in <18|18-65|>65, or the edges "
            "between them in the states' order, as in 18|65 or 120|80."
        )
    return tuple(map(str, bands))


def _with_outer_edges(edges: list[float], state_count: int) -> list[float]:
    """Complete the edges, which for three states can be 0|18|65|130, 18|65, 18|65|inf or 0|18|65."""
    if len(edges) == state_count - 1:
        return [-math.inf, *edges, math.inf]
    if edges and len(edges) == state_count:
        if edges[-1] == math.inf:
            return [-math.inf, *edges]
        if edges[0] <= 0:
            return [*edges, math.inf]
    return edges


def _leave_out_units(findings: Listing) -> None:
    without_bands = []
    for key, finding in findings.filled("unit").items():
        if not bands_of(Variable(key, finding.states or BINARY_STATES, bands=finding.further.get("bands", ()))):
            del finding.further["unit"]
            without_bands.append(key)
    warn_about("These findings have no bands, so their unit is left out", without_bands)


def _leave_out_misfits(findings: Listing) -> None:
    mislabelled = []
    for finding in findings.filled("labels").values():
        if not has_a_label_each(finding.states or BINARY_STATES, finding.further["labels"]):
            mislabelled.append(finding)
    findings.leave_out("labels", "Each state needs one of its own.", mislabelled)
    graded = [finding for finding in findings.entries.values() if not is_yes_or_no(finding.states or BINARY_STATES)]
    findings.leave_out("group", "Only findings that are yes or no can be ticked.", graded)


def folded_gates(findings: Listing) -> set[str]:
    return {fold(finding.further["asked_if"]) for finding in findings.filled("asked_if").values()}


def _warn_of_unclear_presence(findings: Listing) -> None:
    # A gate that names no state, and a red flag, both need to know which states count as present.
    taken_as_yes_or_no = folded_gates(findings) | set(map(fold, findings.filled("urgency")))
    unclear = []
    for key, finding in findings.entries.items():
        if finding.states and fold(key) in taken_as_yes_or_no and lacking_state(finding.states) is None:
            unclear.append(key)
    warn_about("These gates or red flags have no state like none or normal, so all but the first count", unclear)


def find_state(key: str, states: Sequence[str], cell: str) -> str:
    """Return the state that a cell names: 2.0 is the state 2, and a blank is the one that means present."""
    if cell in states:
        return cell
    number = parse_number(cell)
    for state in states:
        if fold(state) == fold(cell) or (number is not None and parse_number(state) == number):
            return state
    _, present = absent_and_present(tuple(states))
    if cell or present is None:
        problem = f"has no state {cell[:40]!r}" if cell else "needs a state here"
        raise InvalidNetworkError(f"{key!r} {problem}. Its states are {first_states(states)}.")
    return states[present]
