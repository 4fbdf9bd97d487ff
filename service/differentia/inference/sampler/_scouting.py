"""Looking for likely assignments of table variables that the proposal all but never draws.

Belief propagation sees one mode of a loopy network. Forcing a variable out of its favourite state can reveal others.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from differentia.inference._problem import NO_FORECASTS
from differentia.inference.sampler._block import MOST_VIEWS, SampleBlock
from differentia.inference.sampler._draw import draw, scratch_tally
from differentia.inference.sampler._proposal import Proposal, humbled, make_proposal, with_view
from differentia.inference.sampler._record import NO_RECORD
from differentia.inference.splitting import Tree
from differentia_store.network import FloatArray, IntArray

_MOST_SCOUTS = 256  # about as much work as the samples that follow
_FEWEST_SCOUTS = 96  # made up with pairs of states, if there are tables alone
_SCOUTED_CELLS = 5_000_000  # scouts times the tables' cells
_FIRST_BLOCKS = 4  # for a rough mean weight
_LOG_HEAVY = math.log(30)  # over the mean weight
_LOG_GAIN = math.log(5)  # by which a view must lighten a heavy sample to count as reaching it
_LEAST_SHARE = 3e-4  # of the evidence, for a mode to get a view
_DISTRUST = 1e-20  # of the known views, so that a scout's block comes from its own


class Scouting(NamedTuple):
    messages: list[FloatArray]  # of each view but the first
    trust: FloatArray  # (views,)
    hidden_share: float  # of the evidence, in the largest mode for which there was no room


NO_SCOUTING = Scouting([], np.ones(1), 0.0)


def most_scouts(cells: int) -> int:
    return min(_MOST_SCOUTS, max(_SCOUTED_CELLS // cells, 1))


def _trust(log_masses: list[float]) -> FloatArray:
    """Give small modes more than their share, since a few samples measured them."""
    roots: FloatArray = np.exp((np.array(log_masses) - max(log_masses)) / 2) + 0.02
    return roots / float(roots.sum())


def _log_mean(log_weights: FloatArray, count: int) -> float:
    return float(np.logaddexp.reduce(log_weights, initial=-np.inf)) - math.log(count)


def _rival_messages(tree: Tree, order: IntArray) -> Iterator[tuple[FloatArray, bool]]:
    """Yield the messages with each doubtful state forced in turn, and whether the state is a cause's."""
    problem = tree.problem
    graph = tree.graph
    owners = tree.owners
    beliefs = tree.root.found
    yield beliefs.messages, False
    is_cause = np.diff(graph.edge_start) > 0
    # The strata see to causes of two states.
    scouted = (np.diff(graph.member_start) > is_cause) & (~is_cause | (np.diff(problem.slot_start) > 2))
    doubtful = scouted[owners] & (problem.log_weights > -np.inf)
    doubtful[np.lexsort((-beliefs.beliefs, owners))[problem.slot_start[:-1]]] = False
    slots = np.flatnonzero(doubtful)
    position = np.zeros(len(problem.variables), np.int64)
    position[order] = np.arange(len(order))
    slots = slots[np.argsort(position[owners[slots]], kind="stable")]
    affordable = most_scouts(len(graph.cells))
    count = min(len(slots), affordable)
    choices = [slots[[index * len(slots) // count]] for index in range(count)]
    if not len(problem.leaks) and count > 1:
        spare = min(_FEWEST_SCOUTS - count, affordable - count, count * (count - 1) // 2)
        choices += list(np.random.default_rng(0).choice(slots, (max(spare, 0), 2)))
    for chosen in choices:
        forced = np.where(np.isin(owners, owners[chosen]), -np.inf, problem.log_weights)
        forced[chosen] = problem.log_weights[chosen]
        of_cause = bool(is_cause[owners[chosen[0]]])
        tree.checkpoint()
        messages = tree.root.with_weights(forced).found.messages
        # Flat messages reach more of a mode, but only sharp ones outweigh a rare state's prior.
        if not of_cause:
            yield humbled(problem, graph, messages), False
        yield messages, of_cause


def scout(tree: Tree, block: SampleBlock) -> Scouting:
    """Find the views that the root's proposal lacks. The samples drawn here go into no estimate."""
    problem = tree.problem
    graph = tree.graph
    proposal = make_proposal(problem, graph, tree.root)

    def weigh(mixture: Proposal) -> FloatArray:
        tree.checkpoint()
        draw(problem, graph, mixture, NO_FORECASTS, block, scratch_tally(), NO_RECORD, 1)
        return block.log_weights.copy()

    first = np.concatenate([weigh(proposal) for _ in range(_FIRST_BLOCKS)])
    log_masses = [max(_log_mean(first, len(first)), -1e300)]
    found = []
    log_hidden = -math.inf
    for messages, of_cause in _rival_messages(tree, proposal.order):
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
        elif not of_cause:  # the strata can still reach a cause
            log_hidden = max(log_hidden, log_mass)
    hidden_share = math.exp(log_hidden - np.logaddexp.reduce([log_hidden, *log_masses]))
    return Scouting(found, _trust(log_masses), hidden_share)
