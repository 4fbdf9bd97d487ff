"""Drawing and weighing blocks of samples, and keeping the sums that estimates are made from."""

import math
from typing import NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, kernel, subroutine
from differentia.inference._problem import Forecasts, Problem
from differentia.inference.sampler._block import BLOCK, SampleBlock, keep_in_range
from differentia.inference.sampler._general import add_scores, choose, condition, find_cells, take_effect
from differentia.inference.sampler._patience import start_waiting
from differentia.inference.sampler._plain import draw_plain, share_of_paths
from differentia.inference.sampler._presence import spell_out_states, weighted_presence
from differentia.inference.sampler._proposal import Proposal
from differentia.inference.sampler._record import SampleRecord, write_down
from differentia.inference.sampler._steps import CLOSED
from differentia.inference.sampler._views import score_by_views, update_trust
from differentia.inference.splitting import VariableGraph
from differentia_store.network import FloatArray

# Places in StratumTally.scalars. Sums of weights are relative to exp(LOG_SCALE), the heaviest weight so far.
LOG_SCALE, BLOCKS, WEIGHT, WEIGHT_SQUARED, BLOCK_WEIGHT_SQUARED = range(5)
# Rows of StratumTally.sums. A is a block's weighted sum for a slot, and W the block's weight.
SUM_A, SUM_AA, SUM_AW = range(3)

_TINY_LEAK = 1e-100  # a finding's chance can then take a product out of range in one step


class StratumTally(NamedTuple):
    """Running sums over all the blocks of one stratum."""

    scalars: FloatArray  # (5,)
    sums: FloatArray  # (3, slots and forecasts), or with no columns if only the weights are wanted


def scratch_tally() -> StratumTally:
    """Return one for a caller that reads the block's weights, and wants no estimate."""
    return StratumTally(np.zeros(5), np.zeros((3, 0)))


@subroutine
def _weigh(problem: Problem, graph: VariableGraph, proposal: Proposal, block: SampleBlock) -> None:
    """Draw a block and find its log weights."""
    _start(problem, proposal, block)
    for variable in proposal.order:
        _draw_variable(problem, graph, proposal, block, variable)
    log_shared = problem.log_constant + draw_plain(problem, proposal, block)

    for factor in range(len(problem.factors.scope_start) - 1):
        find_cells(problem, graph, block, factor, -1)
        for lane in range(BLOCK):
            block.log_weights[lane] += problem.factors.log_cells[block.cell[lane]]
    likelihood = block.mass
    log_shared += _multiply_findings(problem, proposal, block, likelihood)
    for lane in range(BLOCK):
        block.log_weights[lane] += log_shared + np.log(likelihood[lane] / block.chance_so_far[lane])


@inner_loop
def _start(problem: Problem, proposal: Proposal, block: SampleBlock) -> None:
    for finding, leak in enumerate(problem.leaks):
        for lane in range(BLOCK):
            block.triggered[finding, lane] = leak
            block.kept[finding, lane] = 1 - leak
    for lane in range(BLOCK):
        block.log_weights[lane] = 0.0
        block.chance_so_far[lane] = 1.0
        start_waiting(block, lane, proposal.patience)
    for view, trust in enumerate(proposal.trust):
        for lane in range(BLOCK):
            block.trust[view, lane] = trust


@inner_loop
def _draw_variable(
    problem: Problem, graph: VariableGraph, proposal: Proposal, block: SampleBlock, variable: int
) -> None:
    if proposal.only_state[variable] >= 0:
        for lane in range(BLOCK):
            block.states[variable, lane] = proposal.only_state[variable]
    else:
        disputed = score_by_views(problem, graph, proposal, block, variable)
        choose(problem, proposal, block, variable)
        if disputed:
            update_trust(proposal, block, variable)
        for lane in range(BLOCK):
            block.chance_so_far[lane] *= block.chance[lane]
        keep_in_range(block.chance_so_far, block.log_weights, -1.0)
    take_effect(problem, block, variable)


@inner_loop
def _multiply_findings(problem: Problem, proposal: Proposal, block: SampleBlock, likelihood: FloatArray) -> float:
    """Fill in the product of the findings' chances, and return the log of a factor that was left out of it."""
    log_shared = 0.0
    for lane in range(BLOCK):
        likelihood[lane] = 1.0
    for finding, leak in enumerate(problem.leaks):
        scale = 1.0
        if leak > 1:
            log_shared += math.log(leak)
            scale = 1 / leak
        if proposal.steps.step_of[finding] == CLOSED:
            for lane in range(BLOCK):
                block.chance[lane] = block.triggered[finding, lane] * scale
        else:
            share_of_paths(block, finding, block.chance)
        if leak < _TINY_LEAK:
            keep_in_range(block.chance, block.log_weights, 1.0)
        for lane in range(BLOCK):
            likelihood[lane] *= block.chance[lane]
        keep_in_range(likelihood, block.log_weights, 1.0)
    return log_shared


@inner_loop
def _set_odds(block: SampleBlock) -> None:
    for finding in range(len(block.odds)):
        for lane in range(BLOCK):
            triggered = block.triggered[finding, lane]
            block.odds[finding, lane] = block.kept[finding, lane] / triggered if triggered > 0 else 0.0


@inner_loop
def _add_to_tally(
    problem: Problem,
    graph: VariableGraph,
    proposal: Proposal,
    forecasts: Forecasts,
    untriggered: FloatArray,
    block: SampleBlock,
    tally: StratumTally,
) -> None:
    """Count each sample toward every state of a variable, by its chance given the sample's other variables."""
    scalars = tally.scalars
    sums = tally.sums
    weights = block.chance
    heaviest = tally.scalars[LOG_SCALE]
    scalars[BLOCKS] += 1
    for lane in range(BLOCK):
        heaviest = max(heaviest, block.log_weights[lane])
    if heaviest == -np.inf:
        return
    shrink = math.exp(scalars[LOG_SCALE] - heaviest)
    scalars[LOG_SCALE] = heaviest
    block_weight = squares = 0.0
    for lane in range(BLOCK):
        weights[lane] = math.exp(block.log_weights[lane] - scalars[LOG_SCALE])
        block_weight += weights[lane]
        squares += weights[lane] ** 2
    scalars[WEIGHT] = scalars[WEIGHT] * shrink + block_weight
    scalars[WEIGHT_SQUARED] = scalars[WEIGHT_SQUARED] * shrink**2 + squares
    scalars[BLOCK_WEIGHT_SQUARED] = scalars[BLOCK_WEIGHT_SQUARED] * shrink**2 + block_weight**2
    if not sums.shape[1]:
        return

    _set_odds(block)
    for variable in range(len(problem.variables)):
        _tally_variable(problem, graph, proposal, block, variable, sums, block_weight, shrink)
    if len(untriggered):
        spell_out_states(proposal, block)
        _forecast(problem, forecasts, block, untriggered)
    for finding in range(len(untriggered)):
        share = 0.0
        for lane in range(BLOCK):
            share += weights[lane] * (1 - untriggered[finding, lane])
        _add_share(sums, len(problem.log_weights) + finding, share, block_weight, shrink)


@inner_loop
def _tally_variable(
    problem: Problem,
    graph: VariableGraph,
    proposal: Proposal,
    block: SampleBlock,
    variable: int,
    sums: FloatArray,
    block_weight: float,
    shrink: float,
) -> None:
    """Add the block's weight for each of the variable's states. The samples' weights are in `block.chance`."""
    weights = block.chance
    first = problem.slot_start[variable]
    size = problem.slot_start[variable + 1] - first
    linked = proposal.plain_state[variable]
    presence = 0.0
    if linked >= 0:
        presence = weighted_presence(problem, proposal, block, variable, weights)
    else:
        condition(problem, graph, proposal, block, variable)
        add_scores(block, size)
        for lane in range(BLOCK):
            block.mass[lane] = weights[lane] / block.mass[lane] if block.mass[lane] > 0 else 0.0
    for state in range(size):
        share = 0.0
        if linked >= 0:
            share = presence if state == linked else block_weight - presence
        else:
            for lane in range(BLOCK):
                share += block.scores[state, lane] * block.mass[lane]
        _add_share(sums, first + state, share, block_weight, shrink)


@inner_loop
def _add_share(sums: FloatArray, column: int, share: float, block_weight: float, shrink: float) -> None:
    """Add one block's share to a column, whose earlier sums shrink if the block has the heaviest weight so far."""
    sums[SUM_A, column] = sums[SUM_A, column] * shrink + share
    sums[SUM_AA, column] = sums[SUM_AA, column] * shrink**2 + share**2
    sums[SUM_AW, column] = sums[SUM_AW, column] * shrink**2 + share * block_weight


@inner_loop
def _forecast(problem: Problem, forecasts: Forecasts, block: SampleBlock, untriggered: FloatArray) -> None:
    for finding, leak in enumerate(forecasts.leaks):
        for lane in range(BLOCK):
            untriggered[finding, lane] = 1 - leak
    for variable in range(len(block.states)):
        for lane in range(BLOCK):
            slot = problem.slot_start[variable] + block.states[variable, lane]
            for link in range(forecasts.link_start[slot], forecasts.link_start[slot + 1]):
                untriggered[forecasts.link_finding[link], lane] *= 1 - forecasts.link_strength[link]


@kernel()
def draw(
    problem: Problem,
    graph: VariableGraph,
    proposal: Proposal,
    forecasts: Forecasts,
    block: SampleBlock,
    tally: StratumTally,
    record: SampleRecord,
    blocks: int,
) -> None:
    """Add blocks to the tally and the record."""
    untriggered = np.empty((len(forecasts.leaks), BLOCK))
    for _ in range(blocks):
        _weigh(problem, graph, proposal, block)
        if len(record.log_weights):
            write_down(problem, graph, proposal, block, record)
        _add_to_tally(problem, graph, proposal, forecasts, untriggered, block, tally)
