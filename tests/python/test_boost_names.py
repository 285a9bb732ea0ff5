"""Each of XGBoost's public names either works or says that it is left out."""

import concurrent.futures
import inspect
import warnings

import numpy as np
import pytest
import xgboost
import xgboost.dask

import stoker
from stoker import boost

X, Y = np.eye(4), np.arange(4)
LEFT_OUT = {"RabitTracker", "CommunicatorContext"}
# XGBoost's own machinery, and what only a fitted estimator has.
NOT_OF_THE_CLASS = {"get_callbacks", "proxy", "reraise", "ref", "CallbackContainer"}
NOT_OF_THE_CLASS |= {"classes_", "feature_names_in_", "n_features_in_"}


@pytest.mark.parametrize("module", ["", "callback", "dask", "interpret"])
def test_every_public_name_is_there(module):
    theirs, ours = (getattr(it, module) if module else it for it in (xgboost, boost))
    for name in set(theirs.__all__) - LEFT_OUT - NOT_OF_THE_CLASS:
        peer, own = getattr(theirs, name), getattr(ours, name)
        if inspect.isclass(peer):
            members = {it for it in dir(peer) if not it.startswith("_")}
            assert members - set(dir(own)) - NOT_OF_THE_CLASS == set(), name
        if name.startswith("XGB"):
            assert peer().get_params().keys() <= own().get_params().keys()


def train(**parameters):
    return boost.train(parameters, boost.DMatrix(X, Y), 1)


@pytest.mark.parametrize(
    ("named", "use"),
    [
        ("gblinear", lambda: train(booster="gblinear")),
        ("exact", lambda: train(tree_method="exact")),
        ("approx", lambda: train(tree_method="approx")),
        ("multi_output_tree", lambda: train(multi_strategy="multi_output_tree")),
        ("SparkXGBRegressor", lambda: boost.spark.SparkXGBRegressor),
        ("collective.init", lambda: boost.collective.init(dmlc_communicator="federated")),
        ("RabitTracker", lambda: boost.RabitTracker),
        ("RabitTracker", lambda: boost.tracker.RabitTracker),
        ("CommunicatorContext", lambda: boost.dask.CommunicatorContext),
        ("coll_cfg", lambda: boost.dask.train(None, {}, None, coll_cfg={"retry": 1})),
        ("data_split_mode", lambda: boost.DMatrix(X, data_split_mode=1)),
        ("grow_colmaker", lambda: train(updater="grow_colmaker,prune")),
        ("grow_histmaker", lambda: train(updater="grow_histmaker")),
        ("grow_gpu_approx", lambda: train(updater="grow_gpu_approx")),
        ("top_k belongs to the linear", lambda: train(top_k=1)),
        ("feature_selector belongs to the linear", lambda: train(feature_selector="cyclic")),
        ("X_background", lambda: boost.interpret.shap_values(train(), X, X_background=X)),
    ],
)
def test_what_is_left_out_is_named(named, use):
    with pytest.raises(boost.core.XGBoostError, match=named):
        use()


def test_settings_last_for_their_context_and_thread():
    usual = boost.get_config()
    assert usual == xgboost.get_config()
    with boost.config_context(verbosity=0, use_rmm=None):
        boost.set_config(nthread=1)
        assert boost.get_config() == usual | {"verbosity": 0, "nthread": 1}
        with concurrent.futures.ThreadPoolExecutor() as pool:
            assert pool.submit(boost.get_config).result() == usual
        with warnings.catch_warnings(action="error"):
            train(device="cuda")
    for name, value in {"verbosity": 4, "use_rmm": "no", "colour": 1}.items():
        with pytest.raises(stoker.InvalidArgument, match=name):
            boost.set_config(**{"nthread": 3, name: value})
    assert boost.get_config() == usual


def test_the_versions(device_ids):
    assert boost.__version__ == xgboost.__version__
    assert boost.build_info()["STOKER_VERSION"] == stoker.__version__
    assert boost.build_info()["USE_CUDA"] == any(it.startswith("cuda") for it in device_ids)
