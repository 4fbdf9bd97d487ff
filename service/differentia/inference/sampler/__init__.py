"""Likelihood weighting with a proposal that looks ahead: an estimate, for what is too large to be exact.

Draw assignments x of the unobserved variables from any distribution q, the *proposal*, and give each the weight

    w(x) = P(x, evidence) / q(x).

The mean weight estimates P(evidence), and a state's share of the weight estimates its posterior. The textbook method
(Fung and Chang, 1989; Shachter and Peot, 1989) draws from the prior, which almost never holds the right rare diseases
together. Here the proposal looks at the findings, and the space is cut into *strata* that each have their own.

    _engine     the way in, and the verdict       _sampler    the loop that shares samples among _strata
    _proposal   builds a proposal                 _draw       draws a _block of samples from it, and sums them
    _audit      checks its reach                  _estimate   from the sums to marginals and their errors

docs/inference.md goes through the steps.
"""

from differentia.inference.sampler._engine import sample, sampling_operations
from differentia.inference.sampler._goal import samples_for_marginals

__all__ = ["sample", "samples_for_marginals", "sampling_operations"]
