"""Diagnosing one case of many, the same in a batch job and in the streaming RPC."""

import hashlib
from array import array

import msgspec

from differentia._cases import Case, CaseResult, case_error
from differentia._requests import DiagnosisRequest
from differentia.diagnosis._differential import differential
from differentia.diagnosis._prepared import Prepared
from differentia.errors import InvalidArgumentError, NoEstimateError, TooExpensiveError
from differentia.inference._problem import Checkpoint


def _case_seed(job_seed: int, evidence: dict[int, int]) -> int:
    """The seed depends on what was observed alone, not on the case's place or how its findings were spelt."""
    numbers = array("Q", [job_seed, *evidence, *evidence.values()])
    return int.from_bytes(hashlib.blake2b(numbers, digest_size=6).digest())


def diagnose_case(
    prepared: Prepared, case: Case, shared: DiagnosisRequest, skip_unknown: bool, checkpoint: Checkpoint
) -> CaseResult:
    """`shared` has the job's settings. A fault of the case becomes its result; any other is raised."""
    if case.error:
        return CaseResult(case.id, error=case.error)
    try:
        findings, skipped = prepared.lexicon.known(case.findings) if skip_unknown else (case.findings, ())
        evidence = prepared.lexicon.evidence(findings)
        options = msgspec.structs.replace(shared.options, seed=_case_seed(shared.options.seed, evidence))
        diagnosis = differential(prepared, evidence, msgspec.structs.replace(shared, options=options), checkpoint)
    except (InvalidArgumentError, TooExpensiveError, NoEstimateError) as error:
        return CaseResult(case.id, error=case_error(error))
    return CaseResult(
        case.id, msgspec.structs.replace(diagnosis, warnings=diagnosis.warnings + skipped) if skipped else diagnosis
    )
