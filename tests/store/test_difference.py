from dataclasses import astuple

import msgspec

from differentia_store.network import Network, Table, Variable
from differentia_store.network.difference import differences
from tests.networks import flu_and_cold, two_layer


def test_every_change_is_listed():
    new = two_layer({"mumps": 0.5, "flu": 0.25}, {"fever": (0.2, {"flu": 0.7, "mumps": 0.1}), "rash": (0, {})})
    assert {astuple(change) for change in differences(flu_and_cold(), new)} == {
        ("disease", "cold", "", "cold", None),
        ("disease", "mumps", "", None, "mumps"),
        ("finding", "rash", "", None, "rash"),
        ("number", "flu", "P(flu=absent)", 0.9, 0.75),
        ("number", "flu", "P(flu=present)", 0.1, 0.25),
        ("number", "fever", "leak", 0.1, 0.2),
        ("link", "fever", "from flu=present", 0.8, 0.7),
        ("link", "fever", "from cold=present", 0.5, None),
        ("link", "fever", "from mumps=present", None, 0.1),
    }


def test_tables_are_compared_by_name_and_not_by_position():
    def network(states, rows):
        return Network([Variable("a", states), Variable("b")], [Table([], [0.5, 0.5]), Table([0], rows)])

    changes = differences(network(("x", "y"), [[1, 0], [0.2, 0.8]]), network(("y", "x"), [[0.2, 0.8], [1, 0]]))
    assert [change.field for change in changes] == ["states"]


def test_a_change_concerns_its_own_states_and_none_that_they_end_or_start_with():
    def network(chance):
        variables = [Variable("chest pain", ("none", "mild, at rest")), Variable("b")]
        return Network(variables, [Table([], [0.5, 0.5]), Table([0], [[1, 0], [1 - chance, chance]])])

    change = differences(network(0.25), network(0.5))[0]
    assert change.field == "P(b=absent | chest pain=mild, at rest)"
    assert change.concerns("b", "absent")
    assert change.concerns("chest pain", "mild, at rest")
    assert not change.concerns("chest pain", "mild")
    assert not change.concerns("pain", "mild, at rest")


def test_json_shows_the_five_fields_of_a_change():
    change = differences(flu_and_cold(0.25), flu_and_cold(0.5))[0]
    shown = {"kind": "number", "subject": "flu", "field": "P(flu=absent)", "old": 0.75, "new": 0.5}
    assert msgspec.json.decode(msgspec.json.encode(change)) == shown
