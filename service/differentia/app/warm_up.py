"""Loading every kernel before the first real question. What is not in Numba's cache is compiled first."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from differentia.course import Chain, beliefs, likeliest_path
from differentia.diagnosis import Prepared, diagnose, explain, query
from differentia.inference import always_compiled, screen
from differentia.messages.requests import (
    DiagnosisRequest,
    ExplanationRequest,
    Findings,
    Method,
    Options,
    QueryRequest,
    deadline_in,
)
from differentia.system.machine import usable_cores
from differentia_store.network import Conditional, Disease, Network, NoisyOr, Table, Variable

_MOST_COMPILERS = 2  # each is a process of several hundred megabytes
_SIGN = Findings(present=("sign",))
_NO_DEADLINE = deadline_in(None)


def _prepared() -> Prepared:
    """Return a risk factor, two diseases that it raises, and a sign of both."""
    by_risk = Table([0], np.array([[0.99, 0.01], [0.98, 0.02]]))
    conditionals: list[Conditional] = [
        Table([], [0.5, 0.5]),
        by_risk,
        by_risk,
        NoisyOr([(1, 1), (2, 1)], [0.9, 0.8], 0.001),
    ]
    variables = [Variable(name) for name in ("risk", "one", "other", "sign")]
    return Prepared(Network(variables, conditionals, [Disease("one", 1)]))


def _tables() -> None:
    query(_prepared(), QueryRequest(Findings(absent=("one",))), _NO_DEADLINE)


def _sweep() -> None:
    diagnose(_prepared(), DiagnosisRequest(_SIGN, options=Options(Method.EXACT)), _NO_DEADLINE)


def _sampler() -> None:
    # With so few samples the risk factor is not held, so the kernels for tables run too.
    options = Options(Method.SAMPLE, standard_error=0.05, max_samples=4096)
    diagnose(_prepared(), DiagnosisRequest(_SIGN, options=options), _NO_DEADLINE)
    explain(_prepared(), ExplanationRequest(Findings(present=("risk", "sign")), options=options), _NO_DEADLINE)


def _the_rest() -> None:
    model = _prepared().model
    nothing = np.zeros(model.slot_start[-1])
    screen(model, np.array([3]), nothing, nothing > 0, np.ones(len(model.depth)))
    chain = Chain(np.array([0, 1]), np.array([0]), np.zeros((1, 1, 1)), np.zeros((1, 1)))
    beliefs(chain)
    likeliest_path(chain)


# The slowest to compile comes first.
_STEPS: list[Callable[[], None]] = [_sampler, _sweep, _tables, _the_rest]


def _compiled(step: Callable[[], None]) -> None:
    with always_compiled():
        step()


def warm_up() -> None:
    with ThreadPoolExecutor(min(usable_cores(), _MOST_COMPILERS)) as threads:
        list(threads.map(_compiled, _STEPS))


if __name__ == "__main__":
    warm_up()
