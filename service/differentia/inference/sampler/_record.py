"""A record of the samples, from which further questions can be answered without drawing again.

Nearly every variable of a sample is in its usual state, so only the other slots are written down.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import inner_loop
from differentia.inference._problem import Problem
from differentia.inference.sampler._block import BLOCK, SampleBlock
from differentia.inference.sampler._proposal import Proposal
from differentia.inference.splitting import VariableGraph
from differentia_store.network import FloatArray, IntArray

# Places in SampleRecord.counts.
SAMPLES, ENTRIES, IS_CUT_SHORT = range(3)

_MOST_SAMPLES = 2**18
_MOST_ENTRIES = 2**21  # 16 MB, of which only the part that is written takes memory


class SampleRecord(NamedTuple):
    counts: IntArray  # (3,)
    log_weights: FloatArray  # (samples,) in the order of drawing
    samples: NDArray[np.int32]  # (entries,) each entry says that this sample has...
    slots: NDArray[np.int32]  # (entries,) ...this slot


def _record_with_room(samples: int, entries: int) -> SampleRecord:
    return SampleRecord(
        np.zeros(3, np.int64), np.empty(samples), np.empty(entries, np.int32), np.empty(entries, np.int32)
    )


NO_RECORD = _record_with_room(0, 0)


def empty_record() -> SampleRecord:
    return _record_with_room(_MOST_SAMPLES, _MOST_ENTRIES)


@inner_loop
def write_down(
    problem: Problem, graph: VariableGraph, proposal: Proposal, block: SampleBlock, record: SampleRecord
) -> None:
    """Add a block, or mark the record as cut short."""
    first_sample = record.counts[SAMPLES]
    entry = record.counts[ENTRIES]
    if first_sample + BLOCK > len(record.log_weights) or record.counts[IS_CUT_SHORT]:
        record.counts[IS_CUT_SHORT] = 1
        return
    for variable, linked in enumerate(proposal.plain_state):
        if entry + BLOCK > len(record.slots):
            record.counts[IS_CUT_SHORT] = 1
            return
        first_slot = problem.slot_start[variable]
        if linked >= 0:
            for place in range(block.active_count[variable]):
                record.samples[entry] = first_sample + block.active_lanes[variable, place]
                record.slots[entry] = first_slot + linked
                entry += 1
            continue
        for lane in range(BLOCK):
            record.samples[entry] = first_sample + lane
            record.slots[entry] = first_slot + block.states[variable, lane]
            # A usual state is written over by the next lane's, which is quicker than a branch.
            entry += block.states[variable, lane] != graph.usual_state[variable]
    for lane in range(BLOCK):
        record.log_weights[first_sample + lane] = block.log_weights[lane]
    record.counts[SAMPLES] = first_sample + BLOCK
    record.counts[ENTRIES] = entry
