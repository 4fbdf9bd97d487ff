"""Diagnosing one case of many, the same in a batch job and in the streaming RPC."""

import hashlib
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from differentia.diagnosis._arrays import Arrays, takes_arrays
from differentia.diagnosis._differential import diagnose
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._priors import with_priors
from differentia.inference import deadline_while_compiling
from differentia.messages.cases import CASE_ERRORS, Case, CaseResult, case_error
from differentia.messages.requests import Checkpoint, DiagnosisRequest, Method, deadline_in
from differentia.vocabulary import Evidence


def _case_seed(job_seed: int, evidence: dict[int, int]) -> int:
    """The seed depends on what was observed alone, not on the case's place or how its findings were spelt."""
    numbers = array("Q", [job_seed]).tobytes() + array("q", [*evidence, *evidence.values()]).tobytes()
    return int.from_bytes(hashlib.blake2b(numbers, digest_size=6).digest())


def case_request(prepared: Prepared, case: Case, shared: DiagnosisRequest) -> tuple[Evidence, DiagnosisRequest]:
    """`shared` has the job's settings."""
    evidence = prepared.lexicon.evidence(case.findings.read_as(shared.findings))
    options = replace(shared.options, seed=_case_seed(shared.options.seed, evidence.states))
    return evidence, replace(shared, options=options)


def diagnose_case(prepared: Prepared, case: Case, shared: DiagnosisRequest, checkpoint: Checkpoint) -> CaseResult:
    """A fault of the case becomes its result; any other is raised."""
    if case.error:
        return CaseResult(case.id, error=case.error)
    try:
        evidence, request = case_request(prepared, case, shared)
        with deadline_while_compiling(checkpoint):
            diagnosis = diagnose(prepared, request, checkpoint, evidence)
    except CASE_ERRORS as error:
        return CaseResult(case.id, error=case_error(error))
    return CaseResult(case.id, diagnosis)


@dataclass(frozen=True)
class Diagnoser:
    prepared: Prepared
    shared: DiagnosisRequest

    def __reduce__(self) -> tuple[type["Diagnoser"], tuple[Prepared, DiagnosisRequest]]:
        return type(self), (self.prepared, self.shared)

    @cached_property
    def settled(self) -> tuple[Prepared, DiagnosisRequest]:
        """The job's priors, applied once."""
        return with_priors(self.prepared, self.shared.priors, deadline_in(None)), replace(self.shared, priors=())

    @cached_property
    def arrays(self) -> Arrays | None:
        may = self.shared.options.method is not Method.SAMPLE and takes_arrays(self.prepared)
        return Arrays(self.settled[0]) if may else None

    def __call__(self, cases: Iterable[Case]) -> Iterator[CaseResult]:
        (prepared, shared), chunk, never = self.settled, list(cases), deadline_in(None)
        read: dict[int, tuple[Evidence, DiagnosisRequest]] = {}
        for at, case in enumerate(chunk if self.arrays else ()):
            with suppress(*CASE_ERRORS):  # it is met again below
                read |= {} if case.error else {at: case_request(prepared, case, shared)}
        solved = self.arrays.inferences([each for each, _ in read.values()], shared.options) if self.arrays else []
        known = {at: each for at, each in zip(read, solved, strict=True) if each}
        for at, case in enumerate(chunk):
            if at in known:
                yield CaseResult(case.id, diagnose(prepared, read[at][1], never, read[at][0], known[at]))
            else:
                yield diagnose_case(prepared, case, shared, never)
