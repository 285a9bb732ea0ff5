"""shap's explainers on Stoker's models, beside what they give for the same model in XGBoost."""

import pickle
import sys

import numpy as np
import pytest
import shap
import xgboost
from boost_data import table, task

import stoker
from stoker import boost

FRAME, SIGNAL = table(600)
NUMBERS = FRAME[list("abcd")]


def pair(objective, data, **more):
    parameters, labels = task(objective, SIGNAL)
    ours = boost.train(parameters | {"max_depth": 3} | more, boost.DMatrix(data, labels), 4)
    return ours, xgboost.Booster(model_file=ours.save_raw())


def assert_same(found, expected):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, atol=2e-5)


@pytest.mark.parametrize("best", [None, 1])
@pytest.mark.parametrize("objective", ["binary:logistic", "count:poisson", "multi:softprob"])
def test_values_are_those_for_xgboost(objective, best):
    ours, peer = pair(objective, FRAME, num_parallel_tree=2, subsample=0.8)
    for booster in ours, peer:
        booster.set_attr(best_iteration=best)
    own, theirs = shap.Explainer(ours), shap.TreeExplainer(peer)
    assert type(theirs) is shap.TreeExplainer
    rows, matrix, before = FRAME[:30], xgboost.DMatrix(FRAME[:30]), own.expected_value
    assert_same(own.shap_values(rows), theirs.shap_values(matrix))
    assert_same(own.expected_value, theirs.expected_value)
    assert_same(np.ravel(before), np.ravel(own.expected_value))
    assert_same(own.shap_interaction_values(rows), theirs.shap_interaction_values(matrix))
    for options in {"approximate": True}, {"tree_limit": 6}, {"tree_limit": -1}:
        assert_same(own.shap_values(rows, **options), theirs.shap_values(matrix, **options))
    found, expected = pickle.loads(pickle.dumps(own))(boost.DMatrix(rows)), theirs(matrix)
    assert_same(found.values, expected.values)
    assert_same(found.base_values, expected.base_values)
    assert_same(found.data.toarray(), expected.data.toarray())
    assert_same(own.shap_values(rows.iloc[3]), found.values[3])
    assert own(rows).feature_names == list(FRAME)


@pytest.mark.parametrize(
    ("objective", "output"),
    [
        ("reg:squarederror", "raw"),
        ("multi:softprob", "raw"),
        ("binary:logistic", "probability"),
        ("binary:logistic", "log_loss"),
    ],
)
def test_values_against_a_background_are_those_for_xgboost(objective, output):
    boosters, labels = pair(objective, NUMBERS), (SIGNAL[:20] > 1).astype(float)
    for booster in boosters:
        booster.set_attr(best_iteration=2)
    own, theirs = (shap.TreeExplainer(it, NUMBERS[:50], output) for it in boosters)
    assert_same(own.shap_values(NUMBERS[:20], labels), theirs.shap_values(NUMBERS[:20], labels))
    if output != "log_loss":
        assert_same(own.expected_value, theirs.expected_value)


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        (boost.XGBRegressor, np.c_[SIGNAL, 9 - SIGNAL]),
        (boost.XGBRFClassifier, np.array(list("xyz"))[np.digitize(SIGNAL, [0.5, 1.5])]),
    ],
)
def test_an_estimator_s_values_add_up_to_its_margins(kind, labels, background):
    data = NUMBERS.round(1).fillna(-99)
    model = kind(n_estimators=3, missing=-99).fit(data, labels)
    found = shap.Explainer(model, data[:40] if background else None)(data[:60])
    margins = model.predict(data[:60], output_margin=True)
    assert_same(found.values.sum(axis=1) + found.base_values, margins)


def test_a_classifier_s_chances_are_explained():
    model = boost.XGBClassifier(n_estimators=3).fit(NUMBERS, SIGNAL > 1)
    found = shap.TreeExplainer(model, NUMBERS[:40], "predict_proba")(NUMBERS[:9])
    assert_same(found.values.sum(axis=1) + found.base_values, model.predict_proba(NUMBERS[:9]))


def test_what_shap_would_get_wrong_is_refused():
    with pytest.raises(stoker.InvalidArgument, match="background data is not supported"):
        shap.Explainer(pair("reg:squarederror", FRAME)[0], FRAME[:9])
    booster = pair("reg:squarederror", NUMBERS)[0]
    for background in None, NUMBERS[:9]:
        explainer = shap.TreeExplainer(booster, background)
        with pytest.raises(stoker.InvalidArgument, match="in the order of"):
            explainer(NUMBERS[list("bacd")])
        with pytest.raises(stoker.InvalidArgument, match="has 3 features, and the model 4"):
            explainer(NUMBERS[list("abc")])
    with pytest.raises(stoker.InvalidArgument, match="no model yet"):
        shap.Explainer(boost.Booster())


WITHOUT_XGBOOST = """
import sys
sys.modules["xgboost"] = None
import {}
assert len({{"shap", "stoker.boost"}} & sys.modules.keys()) == 1
import numpy, shap, stoker.boost as xgb
data = numpy.eye(4)
booster = xgb.train({{}}, xgb.DMatrix(data, [1, 2, 3, 9]), 2)
values = shap.TreeExplainer(booster).shap_values(data)
assert values.any() and (values == booster.predict(data, pred_contribs=True)[:, :-1]).all()
"""


@pytest.mark.parametrize("first", ["shap", "stoker.boost"])
def test_either_may_be_imported_first_and_xgboost_is_not_needed(first, run):
    run(sys.executable, "-c", WITHOUT_XGBOOST.format(first))
