"""Likelihood weighting from a problem to a result, with a verdict on how far that can be trusted.

Each sample is weighted by its exact probability with the evidence, over the chance that the proposal had of drawing
it. So a poor proposal costs samples, and does not bias the answer, as long as it reaches everything that has weight.
`_proposal.py` makes it good, and `_audit.py` checks its reach.
"""

import numpy as np

from differentia.inference._problem import EVIDENCE, LEFT_OUT, Forecasts, Problem, Result, Sampling
from differentia.inference.sampler._block import BLOCK
from differentia.inference.sampler._estimate import Estimate
from differentia.inference.sampler._goal import LEAST_EFFECTIVE_SAMPLES, goal_of
from differentia.inference.sampler._record import IS_CUT_SHORT
from differentia.inference.sampler._reweighing import ALGORITHM, Reweighing
from differentia.inference.sampler._sampler import LEAST_BLOCKS_WITH_TABLES, LEAST_DEGREES, Sampler
from differentia.inference.sampler._scouting import most_scouts
from differentia.inference.sampler._tabulate import parity_checks, tables_dominate, tabulated
from differentia.messages.requests import Checkpoint, Options

_PLAIN_OPERATIONS = 1.3e7  # of a default run at QMR-DT's size
_LEAST_EFFICIENCY = 0.04  # effective samples for each one drawn: enough for the default error and budget
_LARGEST_LEAK = 1e12  # a larger one would lose all its digits as links are added to it
_LEAST_LINK = 1e-14  # with no larger leak, it is lost when a strong link is divided out again
_MOST_PARITY_CHECKS = 3  # scouts force two states at once, which reaches through so many
_PARITY_SHARE = 0.1  # of the tables; a twentieth of sharp ones are parity checks by chance, too far apart to matter


def sampling_operations(problem: Problem) -> float:
    """Return about what a default run costs: its blocks, which tables slow down, and its scouts."""
    if not len(members := problem.factors.scope):
        return _PLAIN_OPERATIONS
    sizes, is_cause = np.diff(problem.slot_start), np.diff(problem.link_start[problem.slot_start]) > 0
    cells = len(problem.factors.log_cells)
    scouts = min(int((sizes - 1)[~is_cause].sum()), most_scouts(cells))
    return _PLAIN_OPERATIONS + 1e5 * int(sizes[members].sum()) + 400 * scouts * cells


def sample(
    problem: Problem, forecasts: Forecasts, options: Options, checkpoint: Checkpoint, wanted: int
) -> Result | None:
    """Estimate what is wanted. None means that no sample agreed with the evidence."""
    sampler = _sampler_for(_with_leaks_in_range(problem), forecasts, options, checkpoint, wanted)
    estimate = sampler.run()
    if estimate is None:
        return None
    marginals, errors = estimate.marginals, estimate.standard_errors
    if doubt := _doubt(problem, sampler, estimate):
        errors = np.hypot(errors, min(_hidden_share(sampler) / 2, estimate.largest_error)).clip(max=0.5)
    helper_slots = slice(len(problem.log_weights), len(sampler.tree.owners))  # of chains that stand for findings
    sampling = Sampling(
        np.delete(errors, helper_slots),
        sampler.blocks_drawn * BLOCK,
        estimate.effective_sample_size,
        doubt,
        log_evidence_variance=1 / estimate.effective_sample_size,
    )
    result = Result(ALGORITHM, np.delete(marginals, helper_slots), estimate.log_evidence, sampling)
    result.operations = sampling_operations(problem)
    is_tabulated = len(sampler.tree.problem.leaks) != len(problem.leaks)
    if wanted != EVIDENCE and not (doubt or is_tabulated or sampler.record.counts[IS_CUT_SHORT]):
        result.plan = reweighing = Reweighing(problem, sampler, estimate, options)
        if wanted == LEFT_OUT:
            result.left_out, result.left_out_variances = reweighing.left_out(checkpoint)
    return result


def _with_leaks_in_range(problem: Problem) -> Problem:
    if problem.leaks.max(initial=0) <= _LARGEST_LEAK:
        return problem
    log_excess = np.log(np.maximum(problem.leaks / _LARGEST_LEAK, 1)).sum()
    return problem._replace(leaks=problem.leaks.clip(max=_LARGEST_LEAK), log_constant=problem.log_constant + log_excess)


def _sampler_for(
    problem: Problem, forecasts: Forecasts, options: Options, checkpoint: Checkpoint, wanted: int
) -> Sampler:
    """Prefer tables alone, which overlook less, unless a trial shows that rare causes make their weights uneven."""

    def new_sampler(problem: Problem, forecasts: Forecasts) -> Sampler:
        columns = 0 if wanted == EVIDENCE else len(problem.log_weights) + len(forecasts.leaks)
        return Sampler(problem, forecasts, options, goal_of(options, wanted), checkpoint, columns)

    if tables_dominate(problem):
        sampler = new_sampler(*tabulated(problem, forecasts))
        sampler.draw(sampler.partition.strata[0], min(LEAST_BLOCKS_WITH_TABLES // 2, sampler.most_blocks))
        trial = sampler.estimate()
        if trial and trial.effective_sample_size >= _LEAST_EFFICIENCY * sampler.blocks_drawn * BLOCK:
            return sampler
    return new_sampler(problem, forecasts)


def _hidden_share(sampler: Sampler) -> float:
    """Return the share of the evidence that is known to be out of the samples' reach."""
    return max(sampler.partition.scouting.hidden_share, sampler.audit.unreached_share)


def _doubt(problem: Problem, sampler: Sampler, estimate: Estimate) -> str:
    """Say why the estimate is unreliable, if it is."""
    if _hidden_share(sampler) > sampler.goal.promised_error:
        return "a likely explanation may be out of the sampler's reach"
    if parity_checks(problem) > max(_MOST_PARITY_CHECKS, _PARITY_SHARE * len(problem.factors.scope_start)):
        return "tables that act as parity checks can hide a likely explanation from the sampler"
    if (np.maximum(problem.link_strength, problem.leaks[problem.link_finding]) < _LEAST_LINK).any():
        return "some links are too weak for the sampler's arithmetic"
    if estimate.effective_sample_size < LEAST_EFFECTIVE_SAMPLES:
        return "too few samples carry the weight"
    if estimate.largest_error > sampler.goal.promised_error:
        return "the samples ran out before the wanted standard error was reached"
    if estimate.degrees_of_freedom < LEAST_DEGREES or sampler.blocks_drawn < sampler.least_blocks:
        return "the samples ran out before their errors could be measured"
    return ""
