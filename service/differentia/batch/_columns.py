"""From a table's header and rows to cases."""

import math
import re
from collections.abc import Sequence
from typing import Any

from differentia._cases import Case, CaseError, case_from
from differentia._requests import Findings
from differentia.diagnosis._lexicon import Lexicon
from differentia.diagnosis._names import listed
from differentia.errors import InvalidArgumentError, UnknownFindingError
from differentia_store.network._states import fold

_ID_NAMES = ("id", "case id", "case", "patient id", "patient")
_LIST_NAMES = ("present", "absent")
_UNKNOWN = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "unknown", "?"})
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")


def _key(name: str) -> str:
    return fold(name.replace("_", " "))


def _is_blank(value: object) -> bool:
    return (
        value is None
        or (isinstance(value, float) and math.isnan(value))
        or (isinstance(value, str) and value.casefold() in _UNKNOWN)
    )


def header_score(names: Sequence[str], lexicon: Lexicon) -> int:
    return sum(_key(name) in (*_ID_NAMES, *_LIST_NAMES) or lexicon.knows(name) for name in set(names) if name)


class Columns:
    """Each column is the id, the label, a list of present or absent findings, or one finding."""

    def __init__(self, names: Sequence[str], lexicon: Lexicon, label: str, skip_unknown: bool) -> None:
        self._lexicon, self._skip_unknown = lexicon, skip_unknown
        keys = [_key(name) for name in names]
        id_key = next((key for key in _ID_NAMES if key in keys and (key == "id" or not lexicon.knows(key))), None)
        roles = (
            {key: key for key in (*_LIST_NAMES, "findings")}
            | {_key(label): "diagnosis"}
            | ({id_key: "id"} if id_key else {})
        )
        if repeated := [key for key in roles if keys.count(key) > 1]:
            raise InvalidArgumentError(f"The column {repeated[0]!r} occurs twice.")
        self._roles = {roles[key]: place for place, key in enumerate(keys) if key in roles}
        self._unnamed = [place for place, key in enumerate(keys) if not key]
        if self._unnamed[:1] == [0]:  # the row names that R and pandas write
            self._roles.setdefault("id", self._unnamed.pop(0))
        others = [(place, name) for place, name in enumerate(names) if keys[place] and keys[place] not in roles]
        self.skipped = [name for _, name in others if not lexicon.knows(name)]
        if self.skipped and not skip_unknown:
            described = listed([lexicon.variables.with_nearest(name) for name in self.skipped[:30]] + self.skipped[30:])
            raise UnknownFindingError(
                f"These columns name no finding: {described}. Rename them, or leave them out with --skip-unknown."
            )
        self._findings = [(place, name, lexicon.state_names(name)) for place, name in others if lexicon.knows(name)]
        if not self._findings and not self._roles.keys() & {*_LIST_NAMES, "findings"}:
            raise InvalidArgumentError("No column names a finding, and there is no `present` or `absent` column.")

    def _split(self, value: Any) -> Any:
        if not isinstance(value, str):
            return None if _is_blank(value) else value
        if value.startswith("[") and value.endswith("]"):  # a list as JSON or pandas writes it
            value = value[1:-1].strip()
            if not _QUOTED.sub("", value).strip(", \n"):
                return [double or single for double, single in _QUOTED.findall(value)]
        if _is_blank(value):
            return None
        if self._lexicon.knows(value):
            return [value]
        separator = "[;|\n]" if re.search("[;|\n]", value) else ","
        parts = [part.strip() for part in re.split(separator, value) if part.strip()]
        return [] if [fold(part) for part in parts] == ["none"] else parts

    def case(self, cells: Sequence[Any], row: int, number: int) -> Case:
        record = {role: cells[place] for role, place in self._roles.items()}
        for role in (*_LIST_NAMES, "diagnosis"):
            record[role] = self._split(record.get(role))
        given = record.pop("findings", None)
        observations = [] if _is_blank(given) else list(given.items()) if isinstance(given, dict) else given
        case = case_from(record, number, f"row {row}: ")
        if not isinstance(observations, list) or (
            not self._skip_unknown and any(cells[place] not in ("", None) for place in self._unnamed)
        ):
            problem = (
                "A value is in a column with no header"
                if isinstance(observations, list)
                else "`findings` must be a map"
            )
            return Case(case.id, error=CaseError(InvalidArgumentError.reason, f"row {row}: {problem}."))
        for place, name, states in self._findings:
            value = cells[place]
            if value != "" and (not _is_blank(value) or str(value).casefold() in states):
                observations.append((name, value))
        if case.error or not observations:
            return case
        known = tuple(
            (name, value if isinstance(value, int | float) else str(value))
            for name, value in observations
            if value is not None
        )
        return Case(case.id, Findings(case.findings.present, case.findings.absent, known), case.diagnosis)
