"""From a network and evidence to probabilities.

    model = compile_model(network)      once
    problem = reduce(model, evidence)   for each patient
    result = solve(problem)

`solve` asks each exact engine (`sweep/`, `junction/`) for a plan and its cost, and runs the cheapest that it can
afford. If there is none, `sampler/` estimates. Read `_problem.py` first: every engine speaks its types.
"""

from differentia.inference._conflict import smallest_conflict
from differentia.inference._forward import draw_variables, log_chances
from differentia.inference._information import screen
from differentia.inference._jit import always_compiled, deadline_while_compiling, kernel, subroutine
from differentia.inference._memory import EXACT_MEMORY
from differentia.inference._model import Model, compile_model
from differentia.inference._planner import automatic_operations, cheapest_plan, proved_impossible, solve
from differentia.inference._problem import (
    EVIDENCE,
    LEFT_OUT,
    MARGINALS,
    NO_FORECASTS,
    REWEIGHING,
    Plan,
    Problem,
    Result,
    slot_owners,
    variance_of_log_ratio,
)
from differentia.inference._reduce import forecasts_for, reduce, spread_marginals
from differentia.inference.sampler import samples_for_marginals
