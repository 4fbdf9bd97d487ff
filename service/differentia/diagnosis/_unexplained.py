"""Noticing a poor fit. With exactly one disease some disease comes first, even if the network lacks the patient's.

A present finding counts as unexplained if its leak is stronger than its link from that disease.
"""

from typing import NamedTuple

import numpy as np

from differentia.inference import Model, slot_owners
from differentia.messages.notices import Notice
from differentia_store.network import IntArray

_NOT_COUNTED = -1  # in place of a state


class PresentFindings(NamedTuple):
    """Pairs of a patient, by their row in a chunk, and a finding that they have."""

    rows: IntArray
    findings: IntArray


class Fit(NamedTuple):
    """How many findings each patient has, and how many of those their likeliest disease leaves unexplained."""

    present: IntArray
    unexplained: IntArray
    is_poor: np.ndarray  # where that is most of them

    def notice(self, row: int) -> Notice:
        text = (
            f"Even the best disease leaves {self.unexplained[row]} of {self.present[row]} present findings "
            "unexplained. The patient's disease may not be in the network, or there may be several."
        )
        return Notice("UNEXPLAINED_FINDINGS", text)


class ExplainingLinks:
    """The links that are at least as strong as their findings' leaks."""

    def __init__(self, model: Model, disease_variable: int, disease_states: IntArray) -> None:
        self._disease_states = disease_states
        link_findings = slot_owners(model.link_start)

        # Only a noisy-OR counts, and only if nothing but the disease can cause it.
        present_states = model.triggered_state.copy()
        present_states[link_findings[model.link_parent != disease_variable]] = _NOT_COUNTED
        self._present_states: list[int] = present_states.tolist()

        is_strong = model.link_strength >= model.leaks[link_findings]
        explains = is_strong & (model.link_parent == disease_variable)
        keys = self._key(link_findings[explains], model.link_state[explains])
        past_the_last = np.iinfo(np.int64).max  # so that every search lands on some key
        self._sorted_keys = np.append(np.sort(keys, kind="stable"), past_the_last)

    def _key(self, findings: IntArray, disease_states: IntArray) -> IntArray:
        """Number each pair, so that one search looks up many."""
        return findings * len(self._disease_states) + disease_states

    def present_among(self, stated: dict[int, int]) -> list[int]:
        """Return the findings that are present, and so want an explanation."""
        present_states = self._present_states
        return [finding for finding, state in stated.items() if state == present_states[finding]]

    def fit(self, present: PresentFindings, likeliest: IntArray) -> Fit:
        """Count the findings that each patient's `likeliest` disease does not explain."""
        keys = self._key(present.findings, self._disease_states[likeliest][present.rows])
        is_explained = self._sorted_keys[self._sorted_keys.searchsorted(keys)] == keys
        present_counts = np.bincount(present.rows, minlength=len(likeliest))
        unexplained_counts = np.bincount(present.rows[~is_explained], minlength=len(likeliest))
        return Fit(present_counts, unexplained_counts, is_poor=2 * unexplained_counts > present_counts)
