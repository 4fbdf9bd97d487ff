from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from differentia.structure import d_separated, markov_blanket, parameter_count, to_dot
from differentia_store.network import Network, Table, Variable
from tests import oracle
from tests.networks import flu_and_cold, mixed_cases, two_layer


@given(case=mixed_cases(most_variables=6), data=st.data())
def test_d_separation_is_independence_under_generic_numbers(case, data):
    rng, graph = np.random.default_rng(0), [conditional.parents for conditional in case[0].conditionals]
    tables = [Table(parents, rng.dirichlet([1, 1], [2] * len(parents))) for parents in graph]
    network = Network([Variable(f"v{place}") for place in range(len(graph))], tables)
    joint = np.array([float(mass) for mass in oracle.joint(network, {}).values()]).reshape([2] * len(graph))
    observed = data.draw(st.sets(st.sampled_from(range(len(graph)))))
    for first, second in combinations(set(range(len(graph))) - observed, 2):
        both = joint.sum(tuple(set(range(len(graph))) - observed - {first, second}), keepdims=True)
        apart = (
            both.sum(first, keepdims=True) * both.sum(second, keepdims=True) / both.sum((first, second), keepdims=True)
        )
        independent = np.allclose(both, apart, rtol=1e-11, atol=0)
        assert d_separated(network, f"v{first}", f"v{second}", [f"v{each}" for each in observed]) == independent


@given(mixed_cases())
def test_the_blanket_is_what_no_other_variables_can_separate(case):
    ids = [variable.id for variable in case[0].variables]
    for name in ids:
        tied = [
            other for other in ids if other != name and not d_separated(case[0], name, other, set(ids) - {name, other})
        ]
        assert markov_blanket(case[0], name) == tied


def test_parameters_are_counted_against_the_full_joint():
    count = parameter_count(flu_and_cold())
    assert (count.network, count.full_joint) == (5, 7)


def test_the_graph_stops_at_its_depth_and_keeps_names_as_text():
    network = two_layer({'say "x"\\': 0.1, "cold": 0.1}, {"fever": (0, {'say "x"\\': 1, "cold": 1})})
    assert "say" not in to_dot(network, "cold")
    assert '  "say \\"x\\"\\\\" -> "fever";' in to_dot(network, "cold", depth=2).splitlines()
