"""Data and arguments as users hold them, through the estimators."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow
import pytest
import scipy.sparse
import xgboost

import stoker
from stoker import boost
from stoker.boost import XGBClassifier, XGBRegressor

X = np.random.default_rng(0).normal(size=(120, 2)).round(2)
X[::7, 0] = np.nan
Y = np.nan_to_num(X[:, 0]) + X[:, 1]
GAPS = np.isnan(X)
FRAME = pd.DataFrame(X, columns=["a", "b"])


def objects(gap, kind=float):
    return np.array([[gap if np.isnan(it) else kind(str(it)) for it in row] for row in X], object)


def predictions(data, labels=Y, **options):
    return XGBRegressor(n_estimators=3, **options).fit(data, labels).predict(data)


FORMS = {
    "pd.NA": (pd.DataFrame(objects(pd.NA)), None),
    "None": (pd.DataFrame(objects(None), dtype=object), None),
    "decimals": (pd.DataFrame(objects(None, decimal.Decimal)), None),
    "array of objects": (objects(pd.NA), None),
    "lists": (objects(None).tolist(), None),
    "nullable": (FRAME.astype("Float64"), None),
    "backed by Arrow": (FRAME.astype("float64[pyarrow]"), None),
    "Arrow": (pyarrow.Table.from_pandas(FRAME), None),
    "mixed names": (FRAME.set_axis(["a", 1], axis=1), None),
    "masked": (np.ma.array(np.where(GAPS, 9, X), mask=GAPS), None),
    "infinity": (np.where(GAPS, np.inf, X), np.inf),
    "sparse": (scipy.sparse.coo_array((X[~GAPS], np.nonzero(~GAPS))), None),
    "a mark in objects": (pd.DataFrame(objects(-99)), -99),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_same_numbers_gives_the_same_model(form):
    data, missing = FORMS[form]
    expected = predictions(X)
    np.testing.assert_array_equal(predictions(data, missing=missing), expected)
    booster = boost.train({}, boost.DMatrix(data, Y, missing=missing), 3)
    np.testing.assert_array_equal(booster.predict(X), expected)


def test_a_series_is_one_feature_and_labels_may_be_objects():
    expected = predictions(X[:, :1])
    np.testing.assert_array_equal(predictions(FRAME["a"], pd.Series(Y, dtype=object)), expected)
    codes = (Y > 0) * 5
    for labels in (codes.astype(object), pd.array(codes, "Int64"), pd.Categorical(codes)):
        assert XGBClassifier(n_estimators=1).fit(X, labels).classes_.tolist() == [0, 5]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["?", *X[1:, 1]], "holds numbers and the word '[?]'"),
        (["?", *map(str, X[1:, 1])], "holds numbers and the word '[?]'"),
        (X[:, 1].astype(str), "holds numbers as text"),
        ([datetime.date(2020, 1, 1)] * 120, "holds times"),
        ([[1, 2]] * 120, "neither numbers nor names"),
        (X[:, 1] * 1j, "must be real numbers"),
    ],
)
def test_what_is_not_a_name_does_not_become_a_category(column, message):
    with pytest.raises(stoker.InvalidArgument, match=message):
        predictions(pd.DataFrame({"x": column}))


def test_what_is_declared_or_is_a_key_stays_a_category():
    keys = np.arange(120) % 40
    frame = pd.DataFrame({"text": keys.astype(str), "own": pd.Categorical(keys / 2), "none": None})
    frame["told"] = keys.astype(object)
    model = XGBRegressor(n_estimators=1, feature_types=list("qqqc")).fit(frame, Y)
    assert model.get_booster().feature_types == list("cccc")
    np.testing.assert_array_equal(model.predict(frame.assign(none="new")), model.predict(frame))


def test_columns_go_by_name_or_by_place():
    model = XGBRegressor(n_estimators=3).fit(FRAME, Y)
    expected = model.predict(FRAME)
    for other in (FRAME[["b", "a"]].assign(c="x"), pyarrow.Table.from_pandas(FRAME[["b", "a"]]), X):
        np.testing.assert_array_equal(model.predict(other), expected)
    renamed = FRAME.set_axis(["b", "c"], axis=1)
    np.testing.assert_array_equal(model.predict(renamed, validate_features=False), expected)
    with pytest.raises(ValueError, match="lacks the model's feature 'a'"):
        model.predict(renamed)
    with pytest.raises(ValueError, match="several columns named 'a'"):
        model.predict(FRAME[["a", "b", "a"]])
    with pytest.raises(ValueError, match="X has 3 features"):
        model.predict(FRAME.assign(c=1), validate_features=False)
    assert model.predict(FRAME[:0]).shape == (0,)


@pytest.mark.parametrize("names", [[0, 1, 2, 3], [-5, 2, 3, 2**60 + 1], list("abcd")])
@pytest.mark.parametrize("kept", [[0, 2, 3], [1, 3], [2]])
def test_classes_stay_when_training_goes_on(names, kept, tmp_path):
    codes = np.arange(80) % 4
    data, labels = codes[:, None], np.array(names)[codes]
    first = XGBClassifier(n_estimators=4).fit(data, labels)
    first.save_model(tmp_path / "first.json")
    batch = np.isin(codes, kept)
    for start in (first, first.get_booster(), tmp_path / "first.json"):
        model = XGBClassifier(n_estimators=1)
        model.fit(data[batch], labels[batch], eval_set=[(data, labels)], xgb_model=start)
        assert model.classes_.tolist() == model.predict(data[:4]).tolist() == names


def test_other_classes_are_refused_and_the_model_stays():
    model = XGBClassifier(n_estimators=3).fit(X, np.where(Y > 0, "up", "down"))
    before = model.predict(X)
    with pytest.raises(ValueError, match="the label 'left' is not among"):
        model.fit(X, np.where(Y > 0, "up", "left"), xgb_model=model)
    with pytest.raises(ValueError, match="infinite"):
        model.fit(X + np.inf, np.where(Y > 0, "in", "out"))
    np.testing.assert_array_equal(model.predict(X), before)


def test_codes_need_not_all_be_there():
    assert not XGBClassifier(n_estimators=1).fit(X, np.zeros(120)).predict(X).any()
    model = XGBClassifier(n_estimators=1, num_class=4).fit(X, (Y > 0) * 2)
    assert model.predict_proba(X).shape == (120, 4)


@pytest.mark.parametrize(
    ("objective", "count"), [("reg:squarederror", 2), ("reg:logistic", 3), ("multi:softmax", 3)]
)
def test_a_classifier_s_objective_means_what_it_does_in_xgboost(objective, count):
    data, labels = X.round(), np.digitize(Y, [0, 1][: count - 1])
    ours, theirs = (
        kind(n_estimators=3, objective=objective).fit(data, labels)
        for kind in (XGBClassifier, xgboost.XGBClassifier)
    )
    np.testing.assert_allclose(ours.predict_proba(data), theirs.predict_proba(data), atol=1e-4)
    np.testing.assert_array_equal(ours.predict(data), theirs.predict(data))


def test_xgboost_s_arguments_are_taken_if_they_ask_for_what_is_built():
    frame = FRAME.set_axis(["a (cm)", "b: kg"], axis=1)
    given = xgboost.XGBRegressor(
        n_estimators=2,
        callbacks=[],
        interaction_constraints="",
        multi_strategy="one_output_per_tree",
        early_stopping_rounds=0,
        monotone_constraints={"a (cm)": -1, "b: kg": -1},
    ).get_params()
    options = {"base_margin": None, "base_margin_eval_set": [None], "feature_weights": None}
    sets = {"eval_set": [(frame, Y)], "sample_weight_eval_set": np.ones((1, 120))}
    model = XGBRegressor(**given).fit(frame, Y, **options, **sets)
    assert np.ptp(model.predict(frame.dropna(), base_margin=None)) < np.ptp(Y) / 10


@pytest.mark.parametrize(
    ("parameters", "arguments", "named"),
    [
        ({"interaction_constraints": [[0], [2]]}, {}, "numbers below 2"),
        ({"feature_weights": np.ones(3)}, {}, "3 feature_weights for 2"),
        ({"multi_strategy": "multi_output_tree"}, {}, "multi_strategy"),
        ({"objective": "rank:ndcg"}, {}, "rank:ndcg"),
        ({}, {"base_margin": Y}, "120 base margins, for 120 rows of 3 outputs"),
        ({}, {"base_margin_eval_set": [Y]}, "base_margin_eval_set needs an entry"),
        ({}, {"feature_weights": [1, -2]}, "feature_weights is '-2"),
        ({}, {"y": np.full((120, 2), 2)}, "label of row 0 is 2"),
        ({}, {"y": np.array([1, pd.NA] * 60)}, "label of row 1"),
        ({}, {"X": "data.csv"}, "file's name"),
    ],
)
def test_what_is_not_built_is_named(parameters, arguments, named):
    with pytest.raises(stoker.InvalidArgument, match=named):
        XGBClassifier(**parameters).fit(**{"X": X, "y": np.arange(120) % 3} | arguments)
