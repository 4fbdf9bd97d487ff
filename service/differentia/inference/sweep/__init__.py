"""The subset sweep: exact, for present noisy-OR findings.

Quickscore (Heckerman, 1989) sums over the subsets of the findings with alternating signs, which cancels to noise from
about 10 findings. The sweep only multiplies and adds. It keeps a vector over the subsets: the chance that exactly this
subset has been triggered by the causes so far. A link of strength w moves the share w of each "off" entry to its "on"
twin, and a disease with prior p turns the vector v into

    (1 - p) v + p (v after its links).

After the last cause, the all-on entry is the probability of the evidence. One backward pass gives every posterior.
A finding needs its bit only from its first cause to its last, so the work is 2^(the findings that are open at once).

    _choice    one whole sweep, or several halved ones (_halving)
    _engine    plans a sweep: _groups removes tables, _order orders the findings, _program lists the steps
    _run       runs it, by the vector arithmetic of _passes
"""

from differentia.inference.sweep._choice import plan_sweep

__all__ = ["plan_sweep"]
