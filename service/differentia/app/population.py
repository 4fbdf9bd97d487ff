"""Estimating the diseases' shares of a population, and storing them as a network's priors."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from differentia.app.catalog import Catalog
from differentia.cases import Reading, Source, open_cases
from differentia.diagnosis import Cohort, Diagnoser, Prepared, case_request, with_priors
from differentia.errors import InvalidArgumentError
from differentia.jobs.tables import posterior_blocks
from differentia.learning import Expect, exactly_one, fit_shares
from differentia.messages.answers import Group, Prevalence, Share
from differentia.messages.cases import CASE_ERRORS
from differentia.messages.notices import WarningCounts, Watcher, warning_fields
from differentia.messages.requests import DiagnosisRequest, deadline_in
from differentia.vocabulary import listed
from differentia_store.limits import require_at_most
from differentia_store.network import FloatArray, Network, Table

_MOST_DISEASES, _MOST_CELLS, _MOST_GROUPS = 2000, 100_000_000, 1000
_LEAST_CASES = 0.1  # as which a disease that was not seen is stored, since a prior of 0 would rule it out for good

Populations = Iterator[tuple[str | None, Expect, FloatArray]]  # None is the whole; the last are the cases' weights


def _exactly_one(
    diagnoser: Diagnoser, source: Source, reading: Reading, watcher: Watcher, faults: list[str]
) -> Populations:
    """Under even priors, a case's posteriors are its likelihoods."""
    blocks, names = [], []
    for block in posterior_blocks(diagnoser, source, reading, watcher):
        blocks.append(block.chances)
        names += block.groups
        faults += block.faults
        require_at_most(len(names) * block.chances.shape[1], _MOST_CELLS, "cases times diseases")
    likelihoods, groups = np.concatenate(blocks) if blocks else np.empty((0, 1)), np.array(names, object)
    is_read = ~np.isnan(likelihoods[:, 0])
    for group in (None, *_groups(set(groups[is_read]), reading)):
        own = likelihoods[is_read if group is None else is_read & (groups == group)]
        yield group, exactly_one(own), np.ones(len(own))


def _independent(
    diagnoser: Diagnoser, source: Source, reading: Reading, watcher: Watcher, faults: list[str]
) -> Populations:
    (prepared, shared), warnings = diagnoser.settled, WarningCounts()
    cohorts = defaultdict[str | None, Cohort](lambda: Cohort(prepared, shared.options))
    file = open_cases(source, prepared.lexicon, reading, watcher)
    for done, case in enumerate(file.cases, start=1):
        watcher.progress(done, file.expected)
        require_at_most(done * len(prepared.diseases), _MOST_CELLS // 10, "cases times diseases")
        try:
            if case.error:
                raise InvalidArgumentError(case.error.message)
            evidence = case_request(prepared, case, shared)[0]
            for group in (None, *[case.group] * bool(reading.by)):
                cohorts[group].add(evidence)
            warnings.add_case(case.id, prepared.given(evidence).notices)
        except CASE_ERRORS as error:
            faults.append(f"case {case.id}: {error}")
    for notice in warnings.notices():
        watcher.notice(*notice)
    for group in (None, *_groups({each for each in cohorts if each is not None}, reading)):
        yield group, cohorts[group].expect, np.array(cohorts[group].weights, float)


def _groups(names: set[str], reading: Reading) -> list[str]:
    require_at_most(len(names), _MOST_GROUPS, "groups")
    if reading.by and names == {""}:
        raise InvalidArgumentError(f"No case has a value for {reading.by!r}.")
    return sorted(names) if reading.by else []


def estimate(
    prepared: Prepared, source: Source, reading: Reading, shared: DiagnosisRequest, watcher: Watcher
) -> Prevalence:
    prepared.require_diseases()
    diseases, is_exclusive, faults = prepared.diseases, prepared.sole_variable is not None, list[str]()
    require_at_most(len(diseases), _MOST_DISEASES, "diseases to estimate")
    is_binary = (prepared.state_counts[prepared.disease_variables] == 2).all()
    if len(prepared.dependent_diseases) or not (
        is_exclusive or (is_binary and len({*prepared.disease_variables}) == len(diseases))
    ):
        raise InvalidArgumentError(
            "Shares need a network of exactly one disease, or of independent ones with no parents."
        )
    start = np.full(len(diseases), 1 / len(diseases)) if is_exclusive else prepared.root_priors.clip(1e-3, 0.5)
    even = with_priors(prepared, [*zip((each.id for each in diseases), start.tolist(), strict=True)], deadline_in(None))
    groups: list[Group] = []
    for name, expect, weights in (_exactly_one if is_exclusive else _independent)(
        Diagnoser(even, shared), source, reading, watcher, faults
    ):
        if not len(weights):
            raise InvalidArgumentError(f"There is no case to estimate from. {''.join(faults[:1])}".strip())
        watcher.progress(len(groups), None, "Estimating")
        shares, among = fit_shares(expect, weights, start, is_exclusive), "" if name is None else f" in {name!r}"
        rows = zip(diseases, *(each.round(9).tolist() for each in shares[:3]), strict=True)
        own = sorted(
            (Share(each.id, each.name, *numbers) for each, *numbers in rows), key=lambda each: (-each.fraction, each.id)
        )
        groups.append(Group(name or "", int(weights.sum()), tuple(own)))
        if confused := [" and ".join(diseases[at].name for at in each) for each in shares.confused]:
            watcher.notice(
                "INDISTINGUISHABLE",
                f"The findings cannot tell these diseases' shares apart{among}: {listed(confused)}.",
            )
        if not shares.is_settled:
            watcher.notice("NOT_CONVERGED", f"The estimate{among} had not settled when its rounds ran out.")
    if faults:
        watcher.notice("SKIPPED_CASE", f"Left out: {len(faults):,} with an error, such as {faults[0]}")
    warnings = warning_fields((*watcher.notices, *prepared.notices))
    return Prevalence(prepared.revision, groups[0].cases, groups[0].diseases, **warnings, groups=tuple(groups[1:]))


def with_shares(network: Network, found: Prevalence) -> Network:
    """A temperature was fitted to the old priors, so it goes."""
    least, by_id = _LEAST_CASES / found.cases, {each.id: each.fraction for each in found.diseases}
    tables = {each.variable: np.zeros(len(network.variables[each.variable].states)) for each in network.diseases}
    for disease in network.diseases:
        tables[disease.variable][disease.state] = min(max(by_id[disease.id], least), 1 - least)
    for row in tables.values():
        row[row == 0] = 1 - row.sum()
    conditionals = [
        Table((), tables[at] / tables[at].sum()) if at in tables else each
        for at, each in enumerate(network.conditionals)
    ]
    return network.replace(conditionals=conditionals, temperature=None)


def stored(found: Prevalence, catalog: Catalog, activate: bool) -> Prevalence:
    revision = catalog.revision(found.revision)
    network, message = (
        with_shares(catalog.network(revision), found),
        f"{found.revision}, with the priors of {found.cases:,} cases",
    )
    added = catalog.store.add(revision.network, network, activate=activate, message=message)
    return replace(found, stored=added.reference)
