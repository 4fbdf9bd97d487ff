"""A guard against a proposal that is too eager to explain the findings.

The look-ahead treats findings as explained independently by later causes. It so undervalues one later cause that
explains many at once, and the samples switch on earlier causes long before they could reach it. Such a hole
leaves no trace in the weights. So the proposal is a defensive mixture (Hesterberg, 1995) with a patient one, which
discounts each cause's odds by the odds that the sample has already turned down.
"""

from typing import Any

from differentia.inference._jit import inner_loop
from differentia.inference._simd import address_of, at_most, load_wide, splat_wide, store
from differentia.inference.sampler._block import ALMOST_ONE, SampleBlock

_DISCOUNT = 3.0  # the chance of waiting falls as the cube root of the odds turned down
_LARGEST_ODDS = 1e80  # three of which can be multiplied
_CONTENDER = 0.02  # a cause with this share of the odds so far is what the sample was waiting for


@inner_loop
def start_waiting(block: SampleBlock, lane: int, patience: float) -> None:
    block.eager[lane] = 1 - patience
    block.patient[lane] = patience
    block.declined[lane] = 0.0


@inner_loop
def chance_of_cause(block: SampleBlock, offset: int, odds: Any, background: float, hedge: float) -> Any:
    """Turn look-ahead odds into the mixture's chance of a cause, and update the lanes as if they turn it down.

    `offset` is in bytes. Even a patient sample takes the cause with the `background` chance.
    """
    odds = at_most(odds, _LARGEST_ODDS)
    store(address_of(block.offered) + offset, odds)
    eager = load_wide(address_of(block.eager) + offset)
    patient = load_wide(address_of(block.patient) + offset)
    declined = load_wide(address_of(block.declined) + offset) + odds
    eager_whole = odds + 1.0
    patient_whole = declined * _DISCOUNT + odds + 1.0
    both = eager + patient
    inverse = splat_wide(1.0) / (eager_whole * patient_whole * both)
    eager_rest = inverse * patient_whole * eager
    patient_part = inverse * eager_whole * patient
    patient_take = patient_part * (odds + declined * (_DISCOUNT * background))
    store(address_of(block.eager) + offset, eager_rest)
    store(address_of(block.patient) + offset, patient_part * (declined * (_DISCOUNT * (1 - background)) + 1.0) + 1e-30)
    store(address_of(block.declined) + offset, declined)
    return (eager_rest * odds + patient_take) * (ALMOST_ONE - hedge) + hedge


@inner_loop
def took_cause(block: SampleBlock, lane: int, patience: float) -> None:
    if block.offered[lane] >= _CONTENDER * block.declined[lane]:
        start_waiting(block, lane, patience)
