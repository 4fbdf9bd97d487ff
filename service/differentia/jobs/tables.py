"""Many cases' results in memory, as an Arrow table with a batch job's columns, or as a matrix of probabilities."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from differentia.cases import Reading, Source, group_text, id_text, open_cases
from differentia.cases.frames import Frame
from differentia.diagnosis import Diagnoser, case_request, posteriors_of, tempered, unexplained_notice
from differentia.jobs._blocks import Block, Blocks, blocks_of
from differentia.jobs._output import COLUMNS, as_table, rows_of
from differentia.jobs._runners import chunked
from differentia.messages.answers import Quality
from differentia.messages.cases import CASE_ERRORS, Case
from differentia.messages.notices import Notice, WarningCounts, Watcher
from differentia.messages.requests import deadline_in
from differentia_store.network import FloatArray, IntArray

_TIE_BITS = 9  # of a probability's last, which hold the place of the disease's id while they are sorted


def results_table(diagnoser: Diagnoser, source: Source, reading: Reading, watcher: Watcher) -> Any:
    tables, done = [as_table([])], 0
    if blocks := isinstance(source, Frame) and blocks_of(source, diagnoser, reading, watcher):
        for block in blocks:
            tables.append(_block_table(blocks, block))
            watcher.progress(block.rows.stop, len(blocks.frame))
        return pyarrow.concat_tables(tables)
    file = open_cases(source, diagnoser.prepared.lexicon, reading, watcher)
    for chunk in chunked(file.cases):
        tables.append(as_table([row for own in _rows_by_case(diagnoser, chunk) for row in own]))
        watcher.progress(done := done + len(chunk), file.expected)
    return pyarrow.concat_tables(tables)


def _rows_by_case(diagnoser: Diagnoser, cases: list[Case]) -> list[list[tuple[Any, ...]]]:
    return [list(rows_of(result.to_dict(), diagnoser.prepared.revision)) for result in diagnoser(cases)]


def _ranked(chances: FloatArray, ids: list[str], top: int) -> IntArray:
    """Return each row's leading diseases, with ties by id. A positive double sorts as its bits do."""
    by_id, bits = np.argsort(ids)[::-1], max(len(ids).bit_length(), _TIE_BITS)
    keys = (chances.view(np.int64) + (1 << bits - 1)) >> bits << bits
    keys |= np.argsort(by_id)
    keys.sort(axis=1)
    ranked: IntArray = by_id[keys[:, ::-1][:, : top or None] & (1 << bits) - 1]
    return ranked


def _ids(blocks: Blocks, rows: slice) -> Any:
    frame, numbers = blocks.frame, range(rows.start + 1, rows.stop + 1)
    if "id" not in blocks.columns.roles:
        own = np.arange(numbers.start, numbers.stop) if frame.index is None else np.asarray(frame.index[rows])
        if own.dtype.kind == "i":
            return pyarrow.array(own).cast("string")
    given = (
        frame.cells(blocks.columns.roles["id"], rows) if "id" in blocks.columns.roles else frame.index[rows].tolist()
    )
    return pyarrow.array(map(id_text, given, numbers), "string")


def _warnings(blocks: Blocks, block: Block, best: IntArray) -> tuple[list[tuple[Notice, ...]], IntArray]:
    """Return the distinct sets of warnings, and each row's."""
    prepared, count = blocks.arrays.prepared, len(block.chances)
    model, width = prepared.model, len(blocks.columns.findings) + 1
    # A present finding counts `width`, and one more if the disease leaves it unexplained.
    counts = np.zeros((len(blocks.arrays.rows), len(prepared.diseases)))
    for place, finding in blocks.triggered.items():
        links = slice(*model.link_start[finding : finding + 2])
        counts[place] = width + 1
        counts[place, model.link_state[links][model.link_strength[links] >= model.leaks[finding]]] = width
    sums = np.bincount(block.cases, counts[block.places, prepared.disease_states[best][block.cases]], count).astype(int)
    distinct, of_row = np.unique(sums * (2 * (sums % width) > sums // width), return_inverse=True)
    return [unexplained_notice(each % width, each // width) + prepared.notices for each in distinct.tolist()], of_row


def _block_table(blocks: Blocks, block: Block) -> Any:
    prepared, shared, is_odd = blocks.arrays.prepared, blocks.diagnoser.shared, np.isnan(block.log_evidence)
    block.chances[is_odd], diseases, temperature = 1, prepared.diseases, prepared.network.temperature
    ranked = _ranked(block.chances, [each.id for each in diseases], shared.top)
    chances = tempered(block.chances, temperature) if temperature else block.chances
    urgency = np.zeros(len(chances), np.int32)
    for level, chosen in reversed(prepared.levels.items()):
        urgency[chances[:, chosen].sum(axis=1) >= max(shared.risk, 1e-300)] = level
    notices, of_row = _warnings(blocks, block, block.chances.argmax(axis=1))
    row, at = np.repeat(np.arange(len(ranked), dtype=np.int32), ranked.shape[1]), ranked.ravel()

    def texts(values: Iterable[str], places: np.ndarray) -> Any:
        listed = [each or None for each in values]
        return pyarrow.array(listed, "string").take(places) if any(listed) else None

    own = {
        "id": _ids(blocks, block.rows).take(row),
        "rank": np.tile(np.arange(1, ranked.shape[1] + 1, dtype=np.int32), len(ranked)),
        "disease": texts((each.id for each in diseases), at),
        "name": texts((each.name for each in diseases), at),
        "probability": np.take_along_axis(block.chances, ranked, 1).ravel(),
        "calibrated_probability": np.take_along_axis(chances, ranked, 1).ravel() if temperature else None,
        "prior": prepared.root_priors[at],
        "quality": pyarrow.repeat(Quality.EXACT.value, len(row)),
        "log_evidence": block.log_evidence[row],
        "revision": pyarrow.repeat(prepared.revision, len(row)),
        "warnings": texts((" ".join(each.text for each in own) for own in notices), of_row[row]),
        "warning_codes": texts((" ".join(each.code for each in own) for own in notices), of_row[row]),
        "codes": texts(("|".join(each.codes) for each in diseases), at),
        "triage": pyarrow.array(urgency[row], mask=urgency[row] == 0) if prepared.levels else None,
    }
    columns = [pyarrow.nulls(len(row), kind) if own.get(name) is None else own[name] for name, kind in COLUMNS.items()]
    table = pyarrow.table(columns, as_table([]).schema)
    if not is_odd.any():
        return table
    odd = _rows_by_case(blocks.diagnoser, blocks.cases(block.rows.start + np.flatnonzero(is_odd)))
    order = np.append(row[~is_odd[row]], np.repeat(np.flatnonzero(is_odd), [len(each) for each in odd]))
    parts = table.filter(~is_odd[row]), as_table([each for own in odd for each in own])
    return pyarrow.concat_tables(parts).take(order.argsort(kind="stable"))


class Answered(NamedTuple):
    """Some cases, in their order."""

    chances: FloatArray  # (cases, diseases), raw; NaN for a case with a fault
    groups: list[str]
    faults: list[str]


def posterior_blocks(diagnoser: Diagnoser, source: Source, reading: Reading, watcher: Watcher) -> Iterator[Answered]:
    warnings, done = WarningCounts(), 0
    if blocks := isinstance(source, Frame) and blocks_of(source, diagnoser, reading, watcher):
        for block in blocks:
            odd, by = np.flatnonzero(np.isnan(block.log_evidence)), blocks.columns.roles.get("group")
            block.chances[odd], _, faults = _one_by_one(diagnoser, blocks.cases(block.rows.start + odd), warnings)
            groups = (
                [""] * len(block.chances) if by is None else list(map(group_text, blocks.frame.cells(by, block.rows)))
            )
            watcher.progress(block.rows.stop, len(blocks.frame))
            yield Answered(block.chances, groups, faults)
    else:
        file = open_cases(source, diagnoser.prepared.lexicon, reading, watcher)
        for chunk in chunked(file.cases):
            watcher.progress(done := done + len(chunk), file.expected)
            yield _one_by_one(diagnoser, chunk, warnings)
    for notice in warnings.notices():
        watcher.notice(*notice)


def _one_by_one(diagnoser: Diagnoser, cases: list[Case], warnings: WarningCounts) -> Answered:
    (prepared, shared), faults = diagnoser.settled, []
    chances = np.full((len(cases), len(prepared.diseases)), np.nan)
    for at, case in enumerate(cases):
        try:
            if case.error:
                faults.append(f"case {case.id}: {case.error.message}")
                continue
            evidence, request = case_request(prepared, case, shared)
            given = prepared.given(evidence)
            chances[at] = posteriors_of(given, evidence.states, request.options, deadline_in(None))[1]
            warnings.add_case(case.id, given.notices)
        except CASE_ERRORS as error:
            faults.append(f"case {case.id}: {error}")
    return Answered(chances, [case.group for case in cases], faults)
