"""Likelihood weighting from a problem to a result, with a verdict on how far that can be trusted.

Each sample is weighted by its exact probability with the evidence, over the chance that the proposal had of drawing
it. So a poor proposal costs samples, and does not bias the answer, as long as it reaches everything that has weight.
`_proposal.py` makes it good, and `_audit.py` checks its reach.
"""

import numpy as np
from msgspec.structs import replace

from differentia.inference._problem import EVIDENCE, LEFT_OUT, Forecasts, Problem, Result, Sampling
from differentia.inference.sampler._block import BLOCK
from differentia.inference.sampler._estimate import Estimate
from differentia.inference.sampler._goal import LEAST_EFFECTIVE_SAMPLES, goal_of
from differentia.inference.sampler._holding import parts_without_tables
from differentia.inference.sampler._mixture import goal_of_part, sample_parts
from differentia.inference.sampler._record import IS_CUT_SHORT
from differentia.inference.sampler._reweighing import ALGORITHM, Reweighing
from differentia.inference.sampler._sampler import LEAST_BLOCKS_WITH_TABLES, LEAST_DEGREES, Sampler
from differentia.inference.sampler._scouting import most_scouts
from differentia.inference.sampler._tabulate import parity_checks, tables_dominate, tabulated
from differentia.messages.requests import Checkpoint, Options

_PLAIN_OPERATIONS = 1.3e7  # of a default run at QMR-DT's size
_OPERATIONS_PER_MEMBER_STATE = 1e5  # for each state of each variable of each table
_SCOUT_OPERATIONS_PER_CELL = 400
_MOST_PARTS = 32  # each costs about a plain run
_SAMPLES_PER_PART = 8192  # of `max_samples`, without which the problem is not taken apart
_RAN_OUT = "the samples ran out before the wanted standard error was reached"
_LEAST_EFFICIENCY = 0.04  # effective samples for each one drawn: enough for the default error and budget
_LARGEST_LEAK = 1e12  # a larger one would lose all its digits as links are added to it
_LEAST_LINK = 1e-14  # with no larger leak, it is lost when a strong link is divided out again
_MOST_PARITY_CHECKS = 3  # scouts force two states at once, which reaches through so many
_PARITY_SHARE = 0.1  # of the tables; a twentieth of sharp ones are parity checks by chance, too far apart to matter


def sampling_operations(problem: Problem) -> float:
    """Return about what a default run costs: its blocks, which tables slow down, and its scouts."""
    members = problem.factors.scope
    if not len(members):
        return _PLAIN_OPERATIONS
    sizes = np.diff(problem.slot_start)
    is_cause = np.diff(problem.link_start[problem.slot_start]) > 0
    cells = len(problem.factors.log_cells)
    scouts = min(int((sizes - 1)[~is_cause].sum()), most_scouts(cells))
    for_tables = _OPERATIONS_PER_MEMBER_STATE * int(sizes[members].sum())
    return _PLAIN_OPERATIONS + for_tables + _SCOUT_OPERATIONS_PER_CELL * scouts * cells


def sample(
    problem: Problem, forecasts: Forecasts, options: Options, checkpoint: Checkpoint, wanted: int
) -> Result | None:
    """Estimate what is wanted. None means that no sample agreed with the evidence."""
    if len(problem.factors.scope) and len(problem.leaks):
        most_parts = min(_MOST_PARTS, options.max_samples // _SAMPLES_PER_PART)
        parts = parts_without_tables(_with_leaks_in_range(problem), most_parts)
        if parts and (result := _sample_parts(parts, forecasts, options, checkpoint, wanted)):
            return result
    return _sample_whole(problem, forecasts, options, checkpoint, wanted)


def _sample_parts(
    parts: list[Problem], forecasts: Forecasts, options: Options, checkpoint: Checkpoint, wanted: int
) -> Result | None:
    """Sample each combination of the held variables' states by itself, and mix the estimates."""
    goal = goal_of(options, wanted)
    columns = _columns(parts[0], forecasts, wanted)
    part_goal = goal_of_part(goal)
    samplers = []
    for number, part in enumerate(parts):
        # Half of the samples are kept for the parts that turn out to matter.
        part_options = replace(
            options,
            seed=(options.seed * _MOST_PARTS + number) % 2**64,
            max_samples=options.max_samples // (2 * len(parts)),
        )
        samplers.append(Sampler(part, forecasts, part_options, part_goal, checkpoint, columns, keeps_record=False))
    mixture = sample_parts(samplers, goal, options.max_samples // BLOCK)
    if mixture is None:
        return None
    doubts = [
        _doubt(part, sampler, estimate)
        for part, sampler, estimate, share in zip(parts, samplers, mixture.estimates, mixture.shares, strict=True)
        if share > goal.aimed_error
    ]
    if mixture.standard_errors.max(initial=0) > goal.promised_error:
        doubts.append(_RAN_OUT)
    sampling = Sampling(
        mixture.standard_errors,
        sum(sampler.blocks_drawn for sampler in samplers) * BLOCK,
        mixture.effective_sample_size,
        next(filter(None, doubts), ""),
        log_evidence_variance=1 / mixture.effective_sample_size,
    )
    return Result(ALGORITHM, mixture.marginals, mixture.log_evidence, sampling, len(parts) * _PLAIN_OPERATIONS)


def _columns(problem: Problem, forecasts: Forecasts, wanted: int) -> int:
    return 0 if wanted == EVIDENCE else len(problem.log_weights) + len(forecasts.leaks)


def _sample_whole(
    problem: Problem, forecasts: Forecasts, options: Options, checkpoint: Checkpoint, wanted: int
) -> Result | None:
    """Sample the problem in one piece. A sound result keeps its samples, to be weighed again for other questions."""
    sampler = _sampler_for(_with_leaks_in_range(problem), forecasts, options, checkpoint, wanted)
    estimate = sampler.run()
    if estimate is None:
        return None
    marginals = estimate.marginals
    errors = estimate.standard_errors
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
            result.left_out, result.sampled_ratios = reweighing.left_out(checkpoint)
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
        columns = _columns(problem, forecasts, wanted)
        return Sampler(
            problem, forecasts, options, goal_of(options, wanted), checkpoint, columns, keeps_record=wanted != EVIDENCE
        )

    if tables_dominate(problem):
        sampler = new_sampler(*tabulated(problem, forecasts))
        sampler.draw(sampler.partition.strata[0], min(LEAST_BLOCKS_WITH_TABLES, sampler.most_blocks) // 2)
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
        return _RAN_OUT
    if estimate.degrees_of_freedom < LEAST_DEGREES or sampler.blocks_drawn < sampler.least_blocks:
        return "the samples ran out before their errors could be measured"
    return ""
