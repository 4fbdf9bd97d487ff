"""What a patient's record says of a network's findings."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from differentia.errors import UnknownFindingError
from differentia.messages.notices import Notices
from differentia.messages.records import ABSENT, SUPERSEDED, Record, Statement, is_before, latest
from differentia.messages.requests import Value
from differentia.vocabulary._entries import Match, UnusableError, agreed_value, as_text, unrefuted
from differentia.vocabulary._follow_ups import NOW, Stated, unasked
from differentia.vocabulary._names import LONGEST_ECHO, listed
from differentia_store.network.knowledge import BACKGROUND_CODES
from differentia_store.network.states import fold

if TYPE_CHECKING:
    from differentia.vocabulary._lexicon import Lexicon


class _Used(NamedTuple):
    pair: tuple[str, Value]
    entry: Statement
    text: str


_Given = Mapping[int | None, tuple[str, Value]]  # by variable, or None for names that the network lacks


def _variable_of(lexicon: "Lexicon", entry: Statement, notices: Notices) -> tuple[int, str] | None:
    found: dict[int, str] = {}
    for code in filter(lexicon.knows, entry.codes):
        if (at := lexicon.position(code)) is not None:
            found.setdefault(at, code)
        elif lexicon.variables.has(code) or lexicon.diseases.has(code):
            notices.add("RECORD_DOUBT", f"Left out {code[:LONGEST_ECHO]}, since it stands for several findings.")
    if len(found) > 1:
        labels = listed([lexicon.label(at) for at in found])
        notices.add("RECORD_DOUBT", f"Left out an entry whose codes stand for several findings: {labels}.")
    return next(iter(found.items())) if len(found) == 1 else None


def _as_used(lexicon: "Lexicon", pair: tuple[str, Value], entry: Statement) -> str:
    at, reading = lexicon.read(*pair)
    variable, shown = lexicon.variables.items[at], as_text(entry)
    state = variable.states[reading] if isinstance(reading, int) else shown
    details = ", ".join(filter(None, (shown * (fold(shown) != fold(state)), entry.time[:10])))
    return f"{variable.name} {state}" + f" ({details})" * bool(details)


def _unused(counts: Counter[str], lacked: Sequence[Statement]) -> str:
    codes = listed([*dict.fromkeys(each.codes[0][:LONGEST_ECHO] for each in lacked if each.codes)])
    reasons = {f"that the network lacks ({codes})": len(lacked), **counts}
    return "; ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)


def _is_a_finding(entry: Statement) -> bool:
    return BACKGROUND_CODES.isdisjoint(entry.codes)


def _old(lexicon: "Lexicon", record: Record, used: Mapping[int, _Used]) -> list[str]:
    last = max((each.time for each in filter(_is_a_finding, record.entries)), default="")[:10]
    year_before = last and f"{int(last[:4]) - 1:04}{last[4:]}"
    passing = ((at, each.entry) for at, each in used.items() if not each.entry.is_standing)
    return [lexicon.label(at) for at, entry in passing if is_before(entry.time, year_before)]


def _unasked(lexicon: "Lexicon", used: Mapping[int, _Used], given: _Given) -> dict[int, str]:
    gated = {*lexicon.gates, *(gate.variable for gate in lexicon.gates.values())}
    stated = {at: Stated(lexicon.read(*each.pair)[1], each.entry.time) for at, each in used.items() if at in gated}
    return unasked(lexicon, stated | {at: Stated(lexicon.read(*given[at])[1], NOW) for at in gated if at in given})


def _nothing_used(record: Record, reasons: str, notices: Notices) -> UnknownFindingError:
    causes = [f"Not used: {reasons}."] * bool(reasons) + [each.text for each in notices[:3]]
    nothing = "Nothing in the record" if record.is_whole else "There are no phenotypicFeatures, and nothing else"
    otherwise = "It has only a sex or an age." if record.entries else "It is empty."
    return UnknownFindingError(f"{nothing} could be used. {' '.join(causes) or otherwise}")


def read_record(
    lexicon: "Lexicon", record: Record, given: _Given, skips: bool, notices: Notices
) -> list[tuple[str, Value]]:
    """`given` are the findings that the caller states outright, which replaces what the record says."""
    matches, lacked, counts = defaultdict[int, list[Match]](list), list[Statement](), Counter(dict(record.left_out))
    for entry in record.entries:
        doubts = len(notices)
        if found := _variable_of(lexicon, entry, notices):
            matches[found[0]].append(Match(found[1], entry))
        elif len(notices) == doubts and _is_a_finding(entry):
            lacked.append(entry)
    used: dict[int, _Used] = {}
    for at, own in matches.items():
        is_exclusive = at in lexicon.exclusive and all(lexicon.diseases.has(each.name) for each in own)
        last = own if is_exclusive else latest(own, lambda each: each.entry.time)
        counts[SUPERSEDED] += len(own) - len(last)
        try:
            if at in given:
                counts["replaced by what was given"] += len(last) * record.is_whole
            elif is_exclusive:
                pair, refuted = unrefuted(lexicon, at, own), [each for each in own if each.entry.value == ABSENT]
                oldest = min((each.entry for each in refuted), key=attrgetter("time"))
                used[at] = _Used(pair, oldest, "; ".join(f"{each.name} {ABSENT}" for each in refuted))
            else:
                pair = agreed_value(lexicon, at, last, skips)
                used[at] = _Used(pair, last[0].entry, _as_used(lexicon, pair, last[0].entry))
        except UnusableError as doubt:
            notices.add("RECORD_DOUBT", f"Left out the record's {lexicon.label(at)}, since {doubt}.")
    for at, reason in _unasked(lexicon, used, given).items():
        del used[at]
        if reason:
            notices.add("RECORD_DOUBT", f"Left out the record's {lexicon.label(at)}, since {reason}.")
        else:
            counts["denying a follow-up whose gate is not known to be open"] += 1
    reasons = _unused(counts, lacked)
    if record.is_whole:
        if not (used or given.keys() & matches.keys()):
            raise _nothing_used(record, reasons, notices)
        texts = "; ".join(each.text for each in used.values())
        notices.add("RECORD_USED", f"Used from the record: {texts or 'nothing that was not also given'}.")
    elif not (given or any(_is_a_finding(each.entry) for each in used.values())):
        raise _nothing_used(record, reasons, notices)
    if reasons:
        notices.add("RECORD_UNUSED", f"Not used from the record: {reasons}.")
    if record.is_whole and (old := listed(_old(lexicon, record, used))):
        notices.add("RECORD_OLD", f"Over a year older than the record's latest finding, and may no longer hold: {old}.")
    return [each.pair for each in used.values()]
