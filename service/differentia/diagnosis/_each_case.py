"""Diagnosing one case of many, the same in a batch job and in the streaming RPC."""

import hashlib
from array import array

from msgspec.structs import replace

from differentia._cases import Case, CaseResult, case_error
from differentia._requests import DiagnosisRequest
from differentia.diagnosis._differential import differential
from differentia.diagnosis._lexicon import Evidence
from differentia.diagnosis._prepared import Prepared
from differentia.errors import InvalidArgumentError, NoEstimateError, TooExpensiveError
from differentia.inference._problem import Checkpoint

CASE_ERRORS = (InvalidArgumentError, TooExpensiveError, NoEstimateError)


def _case_seed(job_seed: int, evidence: dict[int, int]) -> int:
    """The seed depends on what was observed alone, not on the case's place or how its findings were spelt."""
    numbers = array("Q", [job_seed, *evidence, *evidence.values()])
    return int.from_bytes(hashlib.blake2b(numbers, digest_size=6).digest())


def case_request(prepared: Prepared, case: Case, shared: DiagnosisRequest) -> tuple[Evidence, DiagnosisRequest]:
    """`shared` has the job's settings."""
    evidence = prepared.lexicon.evidence(replace(case.findings, skip_unknown=shared.findings.skip_unknown))
    options = replace(shared.options, seed=_case_seed(shared.options.seed, evidence.states))
    return evidence, replace(shared, options=options)


def diagnose_case(prepared: Prepared, case: Case, shared: DiagnosisRequest, checkpoint: Checkpoint) -> CaseResult:
    """A fault of the case becomes its result; any other is raised."""
    if case.error:
        return CaseResult(case.id, error=case.error)
    try:
        diagnosis = differential(prepared, *case_request(prepared, case, shared), checkpoint)
    except CASE_ERRORS as error:
        return CaseResult(case.id, error=case_error(error))
    return CaseResult(case.id, diagnosis)
