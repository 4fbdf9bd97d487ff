"""Running chunks on a Dask cluster."""

import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from differentia.errors import DifferentiaError
from differentia.jobs._runners import CHUNKS_PER_WORKER, Chunk, Outcome, Runner, Work, in_order

try:
    import distributed
    from distributed.comm.core import CommClosedError
except ImportError:
    raise DifferentiaError("`dask=` needs an extra. In Differentia's folder, run: pip install '.[dask]'") from None

_CONNECT_SECONDS = 15
_FEWEST_WORKERS = 2  # that are counted on, since more may join


class _HoldWork(distributed.WorkerPlugin):
    """The scheduler sends a plugin once to each worker, even to one that joins later."""

    def __init__(self, work: Work[Any]) -> None:
        self.work = work


def _run_on_worker(plugin_name: str, chunk: Chunk) -> Any:
    plugin = distributed.get_worker().plugins[plugin_name]
    assert isinstance(plugin, _HoldWork)
    return plugin.work(chunk)


@contextmanager
def on_dask(work: Work[Outcome], address: str) -> Iterator[Runner[Outcome]]:
    """Run chunks on a cluster. Tasks only compute, so one that runs twice after a worker's death does no harm."""
    name = f"differentia-{uuid.uuid4().hex}"
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DifferentiaError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.register_plugin(_HoldWork(work), name=name)
            window = CHUNKS_PER_WORKER * max(sum(client.nthreads().values()), _FEWEST_WORKERS)
            submit = partial(client.submit, _run_on_worker, name, pure=False)
            yield partial(in_order, submit, window=window)
        except (distributed.KilledWorker, CommClosedError, CancelledError, ImportError) as error:
            raise DifferentiaError(
                f"The cluster failed ({type(error).__name__}). Its workers need this release of Differentia."
            ) from None
        finally:
            with suppress(Exception):  # the scheduler may be what failed
                client.unregister_worker_plugin(name)
