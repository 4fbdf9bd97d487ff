"""Many cases' differentials as an Arrow table, with the columns of a batch job's output."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow

from differentia.diagnosis import NOT_URGENT, Diagnoser, Differentials, Ranking
from differentia.jobs._output import COLUMNS, as_table, error_row
from differentia.jobs.in_memory import AnsweredChunk
from differentia.messages.answers import Quality
from differentia.messages.notices import warning_fields

_Columns = dict[str, Any]  # NumPy or Arrow arrays, by name; one that is left out is all null


def results_table(diagnoser: Diagnoser, chunks: Iterable[AnsweredChunk]) -> Any:
    """Return a row for each case and listed disease, or one for a case's error."""
    prepared = diagnoser.prepared
    of_diseases = {
        "disease": _texts([disease.id for disease in prepared.diseases]),
        "name": _texts([disease.name for disease in prepared.diseases]),
        "codes": _texts(["|".join(disease.codes) for disease in prepared.diseases]),
        "prior": pyarrow.array(prepared.priors.probabilities),
    }
    tables = [as_table([])]
    for chunk in chunks:
        tables.append(_chunk_table(chunk, diagnoser.ranking(chunk.differentials), of_diseases))
    return pyarrow.concat_tables(tables)


def _chunk_table(chunk: AnsweredChunk, ranking: Ranking, of_diseases: _Columns) -> Any:
    differentials = chunk.differentials
    patient_count, rank_count = ranking.diseases.shape
    patients = np.repeat(np.arange(patient_count, dtype=np.int32), rank_count)  # of each row of the table
    of_patients = {
        "id": pyarrow.array(chunk.ids, "string"),
        "revision": pyarrow.repeat(differentials.prepared.revision, patient_count),
        **_report_columns(differentials),
        **_warning_columns(differentials),
        **_triage_column(differentials),
    }
    columns = {
        **_spread(of_patients, patients),
        **_spread(of_diseases, ranking.diseases.ravel()),
        **_ranked_columns(differentials, ranking),
    }
    for name, kind in COLUMNS.items():
        if name not in columns:
            columns[name] = pyarrow.nulls(len(patients), kind)
    table = pyarrow.table(columns, as_table([]).schema)
    return _with_errors(table, patients, chunk) if differentials.errors else table


def _spread(columns: _Columns, places: np.ndarray) -> _Columns:
    """Give each row of the table its patient's or its disease's values."""
    return {name: values.take(places) for name, values in columns.items() if values.null_count < len(values)}


def _texts(texts: Sequence[str]) -> Any:
    return pyarrow.array([text or None for text in texts], "string")


def _ranked_columns(differentials: Differentials, ranking: Ranking) -> _Columns:
    patient_count, rank_count = ranking.diseases.shape
    columns = {
        "rank": np.tile(np.arange(1, rank_count + 1, dtype=np.int32), patient_count),
        "probability": ranking.probabilities.ravel(),
        "observed": differentials.observed(ranking).ravel(),
    }
    if differentials.is_calibrated:
        columns["calibrated_probability"] = np.take_along_axis(
            differentials.calibrated, ranking.diseases, axis=1
        ).ravel()
    if ranges := differentials.ranges(ranking):
        columns["low"] = ranges.low.ravel()
        columns["high"] = ranges.high.ravel()
    sampled = {}
    for row, solution in differentials.solutions.items():
        if solution.standard_errors is not None:
            sampled[row] = solution.standard_errors[ranking.diseases[row]]
    if sampled:
        errors = np.full(ranking.diseases.shape, np.nan)
        errors[list(sampled)] = list(sampled.values())
        columns["standard_error"] = pyarrow.array(errors.ravel(), from_pandas=True)  # which makes NaN null
    return columns


def _report_columns(differentials: Differentials) -> _Columns:
    """A row that was solved by column is exact. The others have reports of their own."""
    count = len(differentials)
    known_qualities = list(Quality)
    qualities = np.full(count, known_qualities.index(Quality.EXACT))
    log_evidence = differentials.by_column.log_evidence.copy() if differentials.by_column else np.zeros(count)
    seeds = np.zeros(count, np.int64)
    is_exact = np.ones(count, bool)
    for row, solution in differentials.solutions.items():
        report = solution.report
        qualities[row] = known_qualities.index(report.quality)
        log_evidence[row] = report.log_evidence
        if report.sampling:
            seeds[row] = report.sampling.seed
            is_exact[row] = False
    return {
        "quality": _texts([quality.value for quality in known_qualities]).take(qualities),
        "log_evidence": pyarrow.array(log_evidence),
        "seed": pyarrow.array(seeds, mask=is_exact),
    }


def _warning_columns(differentials: Differentials) -> _Columns:
    first_rows, groups = differentials.warned_alike()
    by_group = [warning_fields(differentials.notices(row)) for row in first_rows.tolist()]
    columns = {}
    for name in ("warnings", "warning_codes"):
        columns[name] = _texts([" ".join(fields[name]) for fields in by_group]).take(groups)
    return columns


def _triage_column(differentials: Differentials) -> _Columns:
    if differentials.triages is None:
        return {}
    urgencies = differentials.triages.urgencies
    return {"triage": pyarrow.array(urgencies, "int32", mask=urgencies == NOT_URGENT)}


def _with_errors(table: Any, patients: np.ndarray, chunk: AnsweredChunk) -> Any:
    """Put one row for each error in place of that patient's rows, which mean nothing."""
    errors = chunk.differentials.errors
    revision = chunk.differentials.prepared.revision
    is_answered = ~np.isin(patients, list(errors))
    error_rows = [error_row(chunk.ids[row], error.reason, error.message, revision) for row, error in errors.items()]
    together = pyarrow.concat_tables([table.filter(is_answered), as_table(error_rows)])
    return together.take(np.append(patients[is_answered], list(errors)).argsort(kind="stable"))
