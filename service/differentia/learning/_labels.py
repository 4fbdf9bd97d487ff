"""The diagnoses that the cases are labelled with."""

from collections import Counter
from collections.abc import Collection, Container, Iterable

from differentia.errors import InvalidArgumentError
from differentia.learning._estimates import FEW
from differentia.learning._records import Labels, Records
from differentia.messages.notices import Notices
from differentia.vocabulary import listed
from differentia_store.network.states import fold
from differentia_store.text.numbers import parse_number


def note_near_doubles(names: Collection[str], notices: Notices) -> None:
    """Warn of names that differ only by a stray full stop or zero, which quietly makes another class or state."""
    shortest_spellings: dict[str | float, str] = {}
    for name in sorted(names, key=len):
        number = parse_number(name)
        meaning = fold(name.strip(".,;:!?*")) if number is None else number
        twin = shortest_spellings.setdefault(meaning, name)
        if twin != name:
            notices.add(
                "DOUBTFUL_LABEL", f"{name!r} and {twin!r} count as different. If they are the same, correct one."
            )


def case_counts(labels_by_case: Iterable[Labels]) -> Counter[str]:
    """Count each diagnosis's cases, under its first spelling."""
    counts = Counter[str]()
    spellings: dict[str, str] = {}
    for labels, count in Counter(labels_by_case).items():
        for label in labels or ():
            spelling = spellings.setdefault(fold(label), label.strip())
            counts[spelling] += count
    return counts


def disease_names(records: Records, notices: Notices) -> dict[str, str]:
    """Return the first spelling of each diagnosis by its folded form, in sorted order."""
    counts = case_counts(records.labels)
    if not counts:
        raise InvalidArgumentError("No case has a diagnosis. Use `label=` if it is under another name.")
    note_near_doubles(counts, notices)
    if rare := [name for name, count in counts.most_common() if count < FEW]:
        notices.add(
            "FEW_CASES", f"These have under {FEW} cases, so their numbers are little more than guesses: {listed(rare)}."
        )
    return dict(sorted((fold(name), name) for name in counts))


def with_blanks_as_healthy(records: Records, notices: Notices) -> list[Labels]:
    """Read a blank diagnosis as no disease, unless other cases say that outright. For networks that allow none."""
    blanks = records.labels.count(None) - len(records.undiagnosed)
    some_say_none = () in records.labels
    if blanks in (0, len(records)) or some_say_none:
        return records.labels
    notices.add(
        "BLANKS",
        f"The {blanks:,} cases with a blank diagnosis count as having no disease. "
        "To leave them out instead, remove them, or label the healthy cases `none`.",
    )
    return [None if case in records.undiagnosed else labels or () for case, labels in enumerate(records.labels)]


def free_id(wanted: str, taken: Container[str]) -> str:
    """Return an id for a disease's variable that no finding has. `taken` is folded.

    It is the findings that keep their names, since callers type them.
    """
    while fold(wanted) in taken:
        wanted = f"disease:{wanted}"
    return wanted
