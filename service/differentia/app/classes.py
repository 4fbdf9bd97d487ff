"""Matching a classifier's labels to the diseases of a network that it did not learn.

scikit-learn expects the classes in sorted order. Its ensembles and `cross_val_predict` hand on, in place of the labels,
their places in that order: 0, 1, 2 and so on.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from differentia.app.questions import prepared_for
from differentia.vocabulary import listed
from differentia_store.network import Disease, IntArray, Network
from differentia_store.text.numbers import parse_number


def classes_of(network: Network, labels: np.ndarray) -> tuple[np.ndarray, IntArray]:
    """Return the classes in order, and the place of each among the diseases. `labels` are distinct and sorted."""
    diseases = prepared_for(network).lexicon.diseases
    label_by_place: dict[int, Any] = {}
    unknown = []
    for label in labels.tolist():
        name = str(label)
        place = diseases.get(name)
        if place is None:
            unknown.append(repr(name))
        elif label_by_place.setdefault(place, label) != label:
            raise ValueError(f"The labels {label_by_place[place]!r} and {label!r} are the same disease.")

    if unknown:
        problem = f"These labels are no disease of the network: {listed(unknown)}."
        are_places = labels.dtype.kind in "iu" and len(labels) > 1 and labels[0] == 0
        if are_places and labels[-1] == len(network.diseases) - 1:
            return np.arange(len(network.diseases)), _sorted_order(network.diseases)
        if are_places or (len(labels) > 1 and not label_by_place):
            raise ValueError(f"{problem} Its diseases are {listed([disease.id for disease in network.diseases])}.")
        warnings.warn(f"{problem} They are never predicted.", stacklevel=3)

    are_numbers = bool(label_by_place) and labels.dtype.kind in "iuf"
    for place, disease in enumerate(network.diseases):
        label = parse_number(disease.id) if are_numbers else disease.id
        if label is not None:  # among numbers, a disease whose id is a word can be no class
            label_by_place.setdefault(place, label)
    places = sorted(
        label_by_place, key=lambda place: label_by_place[place] if are_numbers else str(label_by_place[place])
    )
    classes = np.array([label_by_place[place] for place in places], labels.dtype if are_numbers else object)
    return classes, np.array(places)


def classes_of_columns(network: Network, columns: Sequence[Any]) -> tuple[np.ndarray, IntArray]:
    """Do the same for a matrix of 0 and 1. Unless its `columns` name diseases, they are all of them, sorted by id."""
    diseases = prepared_for(network).lexicon.diseases
    places = [diseases.get(str(column)) for column in columns]
    if not places or None in places:
        return classes_of(network, np.array([]))
    return np.array(columns, object), np.array(places)


def _sorted_order(diseases: Sequence[Disease]) -> IntArray:
    """Return the diseases in the order of labels that were replaced by their places. Those are taken to be the ids."""
    by_id = np.argsort([disease.id for disease in diseases])
    numbers = [parse_number(disease.id) for disease in diseases]
    if None not in numbers and not np.array_equal(np.argsort(np.array(numbers)), by_id):
        raise ValueError(
            "The labels were replaced by 0, 1, 2 and so on, and the diseases' ids sort one way as numbers and another "
            "as text, so the classes cannot be told. Give the diseases ids of one length, such as 02 and 10."
        )
    if not np.array_equal(np.argsort([disease.name for disease in diseases]), by_id):
        text = "The labels 0, 1, 2 and so on are taken as the diseases in the order of their ids, and not their names."
        warnings.warn(text, stacklevel=4)
    return by_id
