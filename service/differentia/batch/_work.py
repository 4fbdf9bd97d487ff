"""What is done to each chunk of a batch job."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from differentia._cases import CaseResult
from differentia._requests import DiagnosisRequest, deadline_in
from differentia._results import has_far_value
from differentia.batch._runners import Chunk, Runner, in_order
from differentia_store.network import Network

if TYPE_CHECKING:
    from differentia.client import Client
    from differentia.diagnosis._prepared import Prepared

OUT_OF_RANGE = ", out of range"  # after a quality, among the outcomes


class Lines(NamedTuple):
    text: bytes
    outcomes: Counter[str]


def as_lines(results: Iterable[CaseResult]) -> Lines:
    listed = list(results)
    answers = (each.diagnosis for each in listed if each.diagnosis)
    outcomes = Counter(each.report.quality.value + OUT_OF_RANGE * has_far_value(each.warnings) for each in answers)
    outcomes.update(each.error.reason for each in listed if each.error)
    return Lines(msgspec.json.Encoder().encode_lines([each.line() for each in listed]), outcomes)


@dataclass(frozen=True)
class Diagnoser:
    """Can be sent to another process, which prepares the network for itself."""

    network: Network
    revision: str
    notices: tuple[str, ...]
    shared: DiagnosisRequest

    @cached_property
    def prepared(self) -> "Prepared":
        from differentia.diagnosis._prepared import Prepared

        return Prepared(self.network, self.revision, self.notices)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "prepared"}

    def __call__(self, chunk: Chunk) -> Lines:
        from differentia.diagnosis._each_case import diagnose_case

        return as_lines(diagnose_case(self.prepared, case, self.shared, deadline_in(None)) for case in chunk)


@contextmanager
def on_server(client: "Client", revision: str, shared: DiagnosisRequest, streams: int) -> Iterator[Runner[Lines]]:
    """Each chunk is a stream of its own, so that several keep several of the server's cores busy."""

    def work(chunk: Chunk) -> Lines:
        return as_lines(client._diagnose_batch(revision, iter(chunk), shared, None))

    threads = ThreadPoolExecutor(streams)
    try:
        yield lambda chunks: in_order(lambda chunk: threads.submit(work, chunk), chunks, 2 * streams)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
