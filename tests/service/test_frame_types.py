"""What Arrow, pandas, Polars and scikit-learn do to a table makes no difference to the answer."""

import numpy as np
import pandas
import polars
import pyarrow
import pytest
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import cross_val_predict

import differentia
from differentia.sklearn import DifferentiaClassifier
from differentia_store.network import Disease, Network, Table, Variable
from tests.networks import by_id, flu_and_cold

DIAGNOSIS = Variable("d", ("hot", "well"))


def thermometer(variable):
    tables = [Table([], [0.5, 0.5]), Table([0], [[0.1, 0.9], [0.9, 0.1]])]
    return Network([DIAGNOSIS, variable], tables, [Disease("hot", 0, 0), Disease("well", 0, 1)])


BANDED = thermometer(Variable("temp", ("normal", "high"), bands=("[30, 37.8)", "[37.8, 45]")))


def likeliest(network, cases, **options):
    return pyarrow.table(differentia.diagnose_many(network, cases, top=1, **options))["disease"].to_pylist()


def test_a_float32_on_a_bands_edge_is_in_the_band_of_what_it_prints(tmp_path):
    frame = pandas.DataFrame({"temp": [37.8, 37.79]}, dtype="float32")
    frame.to_parquet(tmp_path / "table.parquet")
    for cases in (frame, frame.astype("Float32"), polars.from_pandas(frame), tmp_path / "table.parquet"):
        assert likeliest(BANDED, cases) == ["hot", "well"]
    for row in (frame.iloc[0], frame.iloc[0].to_dict(), {"temp": np.float32(37.8)}):
        assert differentia.diagnose(BANDED, observations=row).diseases[0].id == "hot"


def test_a_double_just_below_an_edge_stays_below_it():
    assert likeliest(BANDED, pandas.DataFrame({"temp": [np.nextafter(37.8, 0), 37.799999]})) == ["well", "well"]


def test_a_float32_is_still_the_mark_for_a_missing_value():
    frame = pandas.DataFrame({"temp": [44.4]}, dtype="float32")
    assert differentia.diagnose_many(BANDED, frame, missing=["44.4"])["probability"].tolist() == [0.5, 0.5]


def test_lists_that_pandas_holds_as_arrays_are_lists():
    table = pyarrow.table({"present": [["cough", "fever"], ["nausea"], []], "absent": [["nausea"], None, ["cough"]]})
    assert likeliest("demo", table.to_pandas()) == likeliest("demo", table)


@pytest.mark.parametrize("convert", [pyarrow.Table.from_pandas, lambda frame: polars.from_arrow(pyarrow.table(frame))])
def test_a_pandas_index_that_arrow_kept_is_no_finding(convert):
    frame = pandas.DataFrame({"cough": [1, 0] * 20, "diagnosis": ["a"] * 20 + ["b"] * 20}).sample(30, random_state=0)
    assert [variable.id for variable in differentia.fit(convert(frame)).variables] == ["diagnosis", "cough"]
    model = DifferentiaClassifier().fit(convert(frame[["cough"]]), frame["diagnosis"])
    assert list(model.feature_names_in_) == ["cough"]


@pytest.mark.parametrize(
    "states",
    [
        ("[0;6[", "[6;20]"),
        ("]-inf;5,5]", "]5,5;inf["),
        ("'(-inf-5.5]'", "'(5.5-inf)'"),
        ("'\\'(-9--1.0E-4]\\''", "'\\'(-1.0E-4-inf)\\''"),
    ],
)
def test_other_tools_intervals_are_bands(states):
    low = -1 if "E" in states[0] else 5.5
    assert likeliest(thermometer(Variable("temp", states)), pandas.DataFrame({"temp": [low, 6]})) == ["well", "hot"]


FEVERS = pandas.DataFrame({"fever": [True] * 10 + [False] * 10})


def given(labels):
    y = np.repeat(labels, 10)
    return DifferentiaClassifier(network=DifferentiaClassifier().fit(FEVERS, y).network_), y


@pytest.mark.parametrize("labels", [("flu", "cold"), (7, 3), (1, 0), (2.0, 1.0)])
def test_a_given_network_keeps_its_classes_in_ensembles_and_folds(labels):
    model, y = given(labels)
    assert model.fit(FEVERS, y).score(FEVERS, y) == 1
    assert VotingClassifier([("one", model)], voting="soft").fit(FEVERS, y).score(FEVERS, y) == 1
    chances = cross_val_predict(model, FEVERS, y, cv=2, method="predict_proba")
    assert (np.unique(y)[chances.argmax(axis=1)] == y).all()


def test_classes_whose_order_cannot_be_told_are_refused():
    model, y = given((2, 10))
    assert model.fit(FEVERS, y).score(FEVERS, y) == 1
    with pytest.raises(ValueError, match="sort one way as numbers and another as text"):
        cross_val_predict(model, FEVERS, y, cv=2, method="predict_proba")


def test_labels_may_be_the_diseases_names_and_must_be_the_networks():
    cases = pandas.DataFrame({"cough": [1, 0], "fever": [1, 0], "diarrhoea": [0, 1]})
    model = DifferentiaClassifier(network="demo")
    assert model.fit(cases, ["Flu", "Gastroenteritis"]).score(cases, ["Flu", "Gastroenteritis"]) == 1
    with pytest.warns(UserWarning, match="'gout'. They are never predicted"):
        model.fit(cases, ["flu", "gout"])
    for labels in (["mumps", "gout"], [0, 1]):
        with pytest.raises(ValueError, match="no disease of the network"):
            model.fit(cases, labels)


def test_a_row_of_other_units_stops_the_table(tmp_path):
    network = thermometer(Variable("temp", ("normal", "high"), bands=("[30, 37.8)", "[37.8, 120]"), unit="°C"))
    path = tmp_path / "table.csv"
    path.write_text("id,temp\n,(°F)\na,98.6\n")
    for cases in (path, pandas.read_csv(path)):
        with pytest.raises(differentia.errors.InvalidArgumentError, match="gives 'temp' in °F"):
            likeliest(network, cases)
    for first_cell in ("Celsius", "98.6 °F"):
        path.write_text(f"id,temp\nz,{first_cell}\na,39\n")
        assert likeliest(network, path) == [None, "hot"]


@pytest.mark.parametrize("value", [{"above": 39}, ["normal", "high"], {"likelihood": {"normal": 4, "high": 1}}])
def test_a_cell_may_hold_any_value_that_diagnose_takes(value):
    expected = differentia.diagnose(BANDED, observations={"temp": value}).diseases[0].probability
    for library in (pandas, polars):
        results = differentia.diagnose_many(BANDED, library.DataFrame({"temp": [value]}), top=1)
        assert list(results["probability"]) == [pytest.approx(expected)]


def test_a_matrix_of_labels_leaves_a_given_networks_probabilities_unscaled():
    network = flu_and_cold()
    expected = by_id(differentia.diagnose(network, ["fever"]))
    cases = pandas.DataFrame({"fever": [True, False]})
    labels = pandas.DataFrame({"flu": [1, 0], "cold": [1, 0]})
    for matrix, order in ((labels, ["flu", "cold"]), (labels.to_numpy(), ["cold", "flu"])):
        classifier = DifferentiaClassifier(network=network).fit(cases, matrix)
        assert list(classifier.classes_) == order
        assert classifier.predict_proba(cases)[0] == pytest.approx([expected[disease] for disease in order])
        assert classifier.predict(cases).shape == (2, 2)
