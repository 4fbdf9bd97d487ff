"""Looking for likely assignments of table variables that the proposal all but never draws.

Belief propagation sees one mode of a loopy network. Denying a variable its favourite state can tip it into another.
"""

import math
from typing import NamedTuple

import numpy as np

from differentia.inference._problem import NO_FORECASTS, Checkpoint, FloatArray, IntArray, Problem
from differentia.inference.sampler._beliefs import propagate
from differentia.inference.sampler._block import MOST_VIEWS, Block
from differentia.inference.sampler._draw import Tally, draw
from differentia.inference.sampler._graph import Graph
from differentia.inference.sampler._proposal import Proposal, with_view

_MOST_SCOUTS = 256
_SCOUTED_CELLS = 5_000_000  # scouts times the tables' cells
_FIRST_BLOCKS = 4
_LOG_HEAVY = math.log(30)  # over the mean weight
_LOG_GAIN = math.log(5)  # by which a view must lighten a heavy sample to count as reaching it
_LEAST_SHARE = 3e-4  # of the evidence, for a mode to get a view
_DISTRUST = 1e-20  # of the known views, so that a scout's block comes from its own


class Scouting(NamedTuple):
    messages: list[FloatArray]  # of each view but the first
    trust: FloatArray  # (views,)
    hidden_share: float  # of the evidence, in the largest mode for which there was no room


NO_SCOUTING = Scouting([], np.ones(1), 0.0)


def _trust(log_masses: list[float]) -> FloatArray:
    """Give small modes more than their share, since a few samples measured them."""
    roots: FloatArray = np.exp((np.array(log_masses) - max(log_masses)) / 2) + 0.02
    return roots / float(roots.sum())


def _log_mean(log_weights: FloatArray, count: int) -> float:
    return float(np.logaddexp.reduce(log_weights, initial=-np.inf)) - math.log(count)


def scout(
    problem: Problem, graph: Graph, proposal: Proposal, mode: IntArray, block: Block, checkpoint: Checkpoint
) -> Scouting:
    """Find the views that `proposal` lacks. The samples drawn here go into no estimate."""
    # The strata see to rival causes.
    open_to_doubt = (np.diff(graph.member_start) > 1) & (np.diff(graph.edge_start) == 0) & (proposal.only_state < 0)
    variables = proposal.order[open_to_doubt[proposal.order]]
    count = min(len(variables), _MOST_SCOUTS, max(_SCOUTED_CELLS // len(graph.cells), 1))
    if count < 1:
        return NO_SCOUTING
    scratch = Tally(np.zeros(5), np.zeros((3, len(problem.log_weights))), mode.copy())

    def weigh(mixture: Proposal) -> FloatArray:
        checkpoint()
        draw(problem, graph, mixture, NO_FORECASTS, block, scratch, 1)
        return block.log_weights.copy()

    first = np.concatenate([weigh(proposal) for _ in range(_FIRST_BLOCKS)])
    log_masses, found, log_hidden = [max(_log_mean(first, len(first)), -1e300)], [], -math.inf
    beliefs = propagate(problem, graph, problem.log_weights, mode).beliefs
    for variable in variables[np.arange(count) * len(variables) // count]:
        start, end = problem.slot_start[variable : variable + 2]
        denied = problem.log_weights.copy()
        denied[start + np.argmax(beliefs[start:end])] = -np.inf
        messages = propagate(problem, graph, denied, mode).messages
        wider = with_view(problem, graph, proposal, messages)
        log_weights = weigh(wider._replace(trust=np.append(_DISTRUST * _trust(log_masses), 1.0)))
        # The trust that is left tells how much heavier each sample would have been without the new view.
        log_gains = np.log(_DISTRUST / block.trust[: len(log_masses)].sum(axis=0))
        log_total = float(np.logaddexp.reduce(log_masses))
        missed = (log_weights + log_gains > log_total + _LOG_HEAVY) & (log_gains > _LOG_GAIN)
        log_mass = _log_mean(log_weights[missed], len(missed))
        if log_mass < log_total + math.log(_LEAST_SHARE):
            continue
        if len(log_masses) + 1 < MOST_VIEWS:
            proposal = wider
            log_masses.append(log_mass)
            found.append(messages)
        else:
            log_hidden = max(log_hidden, log_mass)
    hidden_share = math.exp(log_hidden - np.logaddexp.reduce([log_hidden, *log_masses]))
    return Scouting(found, _trust(log_masses), hidden_share)
