"""XGBoost's lesser parameters, and what a model or a matrix tells of those in force."""

import json
import pickle

import numpy as np
import pytest
import scipy.sparse
import xgboost
from boost_data import DISCRETE, SIGNAL_OF_DISCRETE, objective_cases, table

import stoker
from stoker import boost

X, Y = DISCRETE, SIGNAL_OF_DISCRETE


def model_for(labels=Y, **parameters):
    return boost.train(parameters, boost.DMatrix(X, labels), 2).save_raw()


@pytest.mark.parametrize(
    "given",
    [
        {"objective": "reg:linear"},
        {"updater": "grow_quantile_histmaker"},
        {"updater": "grow_gpu_hist,prune"},
        {"debug_synchronize": True, "max_cached_hist_node": 8, "sparse_threshold": 0.5},
        {"use_rmm": False, "use_cuda_async_pool": False, "num_target": 1},
    ],
    ids=str,
)
def test_these_leave_the_model_as_it_is(given):
    assert model_for(**given) == model_for()


def test_num_target_must_fit_the_labels():
    assert model_for(np.c_[Y, -Y], num_target=2) == model_for(np.c_[Y, -Y])
    with pytest.raises(stoker.InvalidArgument, match=r"num_target is 3, but .* has 2"):
        model_for(np.c_[Y, -Y], num_target=3)


@pytest.mark.parametrize("name", ["tweedie", "linear ndcg", "hinge", "absolute"])
def test_the_configuration_names_the_metrics_in_force(name):
    def metrics(library, **more):
        data = library.DMatrix(X, **info)
        booster = library.train(parameters | more, data, 1, [(data, "all")], verbose_eval=False)
        return [it["name"] for it in json.loads(booster.save_config())["learner"]["metrics"]]

    parameters, info = objective_cases()[name]
    assert [it.split("@")[0] for it in metrics(boost)] == [
        it.split("@")[0] for it in metrics(xgboost)
    ]
    assert metrics(boost, disable_default_eval_metric=True) == parameters.get("eval_metric", [])


def test_the_classes_intercepts_are_xgboosts_and_last():
    labels = np.digitize(Y, [0, 2])
    model = boost.XGBClassifier(n_estimators=2).fit(X, labels)
    expected = xgboost.XGBClassifier(n_estimators=2).fit(X, labels).intercept_
    np.testing.assert_allclose(model.intercept_, expected, atol=1e-4)
    loaded = boost.XGBClassifier()
    loaded.load_model(model.get_booster().save_raw("json"))
    longer = boost.XGBClassifier(n_estimators=1).fit(X, labels, xgb_model=loaded)
    for other in loaded, longer, pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(other.intercept_, model.intercept_)
    loaded.load_model(model.get_booster()[1:].save_raw())
    assert not loaded.intercept_.any()


def cuts_of(matrix):
    starts, cuts = matrix.get_quantile_cut()
    assert (starts.dtype, cuts.dtype, starts[-1]) == (np.uint64, np.float32, len(cuts))
    return [it.tolist() for it in np.split(cuts, starts[1:-1].astype(int))]


def test_the_cuts_are_the_thresholds_that_training_chooses_from():
    frame, labels = table()
    frame = frame.drop(columns="many").assign(empty=np.nan)
    weights = np.exp(frame["a"])
    matrix = boost.DMatrix(frame, labels, weight=weights)
    splits = boost.train({"max_bin": 8}, matrix, 20).trees_to_dataframe()
    cuts = cuts_of(matrix)
    for name, own in zip("abc", cuts, strict=False):
        used = np.unique(splits["Split"][splits["Feature"] == name].astype("f4"))
        assert own == [-np.inf, *used, np.inf]
    assert cuts[4:] == [[0, 1, 2], [-np.inf, np.inf]]
    unlabelled = boost.QuantileDMatrix(frame, weight=weights, max_bin=8)
    assert cuts_of(unlabelled) == cuts
    assert cuts_of(boost.QuantileDMatrix(frame[:9], ref=unlabelled)) == cuts


def test_the_cuts_have_xgboosts_form():
    data = scipy.sparse.random_array((999, 3), density=0.5, rng=0).tocsr()
    ours, theirs = (cuts_of(it.QuantileDMatrix(data, max_bin=16)) for it in (boost, xgboost))
    np.testing.assert_allclose(np.array(ours)[:, :-1], np.array(theirs)[:, :-1], atol=0.03)
