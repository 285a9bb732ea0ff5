"""stoker.boost beside the xgboost package."""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from boost_data import OBJECTIVES, SAMPLED, table, task
from conftest import missing, shared_file

import stoker
from stoker import boost

FRAME, SIGNAL = table()
NUMBERS = FRAME[list("abcd")].to_numpy()


def fit(parameters, data=FRAME, labels=SIGNAL, rounds=6, weight=None, **options):
    matrix = boost.DMatrix(data, labels, weight=weight)
    return boost.train(parameters, matrix, rounds, verbose_eval=False, **options)


def theirs(*arguments, **options):
    return xgboost.DMatrix(*arguments, enable_categorical=True, **options)


def trees(booster):
    return json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]


def assert_same(ours, expected):
    np.testing.assert_allclose(ours, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("encoding", ["json", "ubj"])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_models_cross_both_ways(objective, encoding):
    parameters, labels = task(objective, SIGNAL)
    other, _ = table(500, seed=1)
    other["few"] = other["few"].cat.reorder_categories(["blue", "red", "green"])
    ours = fit(parameters, labels=labels)
    loaded = xgboost.Booster(model_file=ours.save_raw(encoding))
    assert_same(ours.predict(other), loaded.predict(theirs(other)))
    for kind in ("weight", "gain", "total_cover"):
        assert ours.get_score(importance_type=kind) == pytest.approx(
            loaded.get_score(importance_type=kind), rel=1e-4
        )

    peer = xgboost.train(parameters, theirs(FRAME, labels), 6)
    loaded = boost.Booster(model_file=peer.save_raw(encoding))
    assert_same(loaded.predict(other), peer.predict(theirs(other)))
    again = xgboost.Booster(model_file=loaded.save_raw(encoding))
    assert_same(again.predict(theirs(other)), peer.predict(theirs(other)))


@pytest.mark.parametrize(
    "parameters",
    [{"tree_method": "exact", "gamma": 20}, {"num_parallel_tree": 3, "subsample": 0.5}],
)
def test_pruned_trees_and_forests_load(parameters):
    peer = xgboost.train(parameters, theirs(NUMBERS, SIGNAL), 4)
    loaded = boost.Booster(model_file=peer.save_raw())
    assert_same(
        loaded.predict(NUMBERS, iteration_range=(1, 3)),
        peer.predict(theirs(NUMBERS), iteration_range=(1, 3)),
    )


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"learning_rate": 0.7, "reg_lambda": 30, "reg_alpha": 4},
        {"min_split_loss": 9, "min_child_weight": 40},
        {"max_delta_step": 0.3, "base_score": 2},
        {"max_depth": 0, "min_child_weight": 60},
        {"max_leaves": 9},
        {"grow_policy": "lossguide", "max_leaves": 13, "max_depth": 0},
        {"monotone_constraints": "(1,0,-1,0)"},
        {"objective": "binary:logistic", "scale_pos_weight": 2.5, "base_score": 0.4},
        {"objective": "multi:softprob"},
        {"objective": "count:poisson"},
    ],
    ids=str,
)
def test_parameters_mean_what_they_do_in_xgboost(parameters):
    """With few distinct values both have the same bins, and so the same trees."""
    data = (NUMBERS * 4).round()
    usual, labels = task(parameters.get("objective", "reg:squarederror"), SIGNAL)
    parameters = usual | {"max_depth": 4, "min_child_weight": 5} | parameters
    weight = np.random.default_rng(0).uniform(0.5, 2, len(data))
    peer = xgboost.train(parameters, theirs(data, labels, weight=weight), 3)
    ours = fit(parameters, data, labels, 3, weight)
    np.testing.assert_allclose(ours.predict(data), peer.predict(theirs(data)), atol=1e-4)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_metrics_are_xgboosts_and_the_loss_is_as_low(objective):
    other, other_signal = table(3000, seed=1)
    parameters, labels = task(objective, SIGNAL)
    other_labels, weight = task(objective, other_signal)[1], np.linspace(0.5, 2, 3000)
    parameters["eval_metric"] = {
        "reg:absoluteerror": ["mae"],
        "binary:logistic": ["error", "auc", "logloss"],
        "multi:softprob": ["merror", "auc", "mlogloss"],
        "multi:softmax": ["mlogloss"],
        "count:poisson": ["poisson-nloglik"],
    }.get(objective, ["mae", "rmse"])
    history = {}
    evals = [(boost.DMatrix(other, other_labels, weight=weight), "other")]
    ours = fit(parameters, labels=labels, rounds=10, evals=evals, evals_result=history)

    def scores(peer):
        line = peer.eval(theirs(other, other_labels, weight=weight))
        return [float(item.split(":")[1]) for item in line.split("\t")[1:]]

    found = [scores[-1] for scores in history["other"].values()]
    loaded = xgboost.Booster(model_file=ours.save_raw())
    loaded.set_param([("eval_metric", metric) for metric in parameters["eval_metric"]])
    assert found == pytest.approx(scores(loaded), rel=2e-5)

    # On one small table the ratio swings by 3%, with the split that first meets the product.
    ratios = []
    for frame, signal in map(table, [2000] * 4, [0, 2, 4, 6]):
        labels = task(objective, signal)[1]
        loaded.load_model(fit(parameters, frame, labels, 10).save_raw())
        peer = xgboost.train(parameters, theirs(frame, labels), 10)
        ratios.append(scores(loaded)[-1] / scores(peer)[-1])
    assert np.mean(ratios) < 1.03


@pytest.mark.parametrize(
    ("name", "target", "objective", "metric", "most"),
    [
        ("binary.train", 0, "binary:logistic", "logloss", 0.594591 * 1.02),
        ("adult.csv", "income", "binary:logistic", "logloss", 0.283011 * 1.02),
        ("housing.csv", "median_house_value", "reg:squarederror", "rmse", 47970.2 * 1.02),
    ],
)
def test_public_tables(name, target, objective, metric, most):
    form = {} if name.endswith(".csv") else {"sep": "\t", "header": None}
    frame = pd.read_csv(shared_file(f"data/tables/{name}"), **form)
    labels = frame.pop(target)
    labels = labels if labels.dtype.kind in "if" else labels.astype("category").cat.codes
    is_test, history = frame.index % 5 == 4, {}
    evals = [(boost.DMatrix(frame[is_test], labels[is_test]), "test")]
    fit(
        {"objective": objective, "eta": 0.1},
        frame[~is_test],
        labels[~is_test],
        200,
        evals=evals,
        evals_result=history,
    )
    assert history["test"][metric][-1] < most


@pytest.mark.parametrize(
    "parameters",
    [
        {"objective": "multi:softprob", "max_depth": 7},
        {"objective": "reg:absoluteerror", "max_bin": 700},
        {"objective": "count:poisson", "grow_policy": "lossguide", "max_leaves": 20},
        {"objective": "binary:logistic", "max_depth": 0, "min_child_weight": 0.1},
    ],
    ids=lambda it: it["objective"],
)
def test_every_device_gives_the_same_bytes(parameters, device):
    frame, signal = table(70_000)
    usual, labels = task(parameters["objective"], signal)
    weight = np.random.default_rng(1).uniform(0, 3, len(frame))
    sets = [(boost.DMatrix(frame[:999], labels[:999]), "some")]
    models = [
        fit(
            usual | SAMPLED | parameters | {"device": name},
            frame,
            labels,
            2,
            weight,
            evals=sets,
            early_stopping_rounds=3,
        )
        for name in ("opencl:cpu", device)
    ]
    assert models[0].save_raw() == models[1].save_raw()
    np.testing.assert_array_equal(models[0].predict(frame), models[1].predict(frame))


def test_wide_rows_predict_alike_on_every_device(device):
    """Neither the rows nor each class's trees fill a GPU's last group."""
    random = np.random.default_rng(0)
    data = random.normal(size=(203, 500)).astype("f4")
    labels = (data[:, [0, 250, 499]] + random.normal(size=(203, 3))).argmax(axis=1)
    data[random.random(data.shape) < 0.1] = np.nan
    parameters = {"objective": "multi:softprob", "num_class": 3, "max_depth": 4, "eta": 0.05}
    peer = xgboost.train(parameters, theirs(data, labels), 38)
    ours, on_cpu = (
        boost.Booster({"device": it}, model_file=peer.save_raw()).inplace_predict(data)
        for it in (device, "opencl:cpu")
    )
    assert_same(ours, peer.inplace_predict(data))
    np.testing.assert_array_equal(ours, on_cpu)


def test_a_gpu_s_kernels_give_the_same_bytes_on_a_cpu(run, device_ids):
    if "sycl:cpu:0" not in device_ids:
        missing("there is no sycl device")
    arguments = ["-m", "pytest", "-p", "no:cacheprovider", __file__, "-k", "every_device and sycl"]
    assert "7 passed" in run(sys.executable, *arguments, STOKER_CPU_SUB_GROUPS=1).stdout


@pytest.mark.parametrize("seed", range(8))
def test_random_settings_train_what_the_model_predicts(seed):
    """The trainer's margins come from bins, and XGBoost's from the thresholds."""
    random = np.random.default_rng(seed)
    frame, signal = table(int(random.choice([1, 2, 33, 900, 9000])), seed)
    parameters = SAMPLED | {
        "max_depth": int(random.choice([0, 1, 5, 17])),
        "max_leaves": int(random.choice([0, 1, 2, 40])),
        "grow_policy": random.choice(["depthwise", "lossguide"]),
        "max_bin": int(random.choice([2, 7, 256, 2000])),
        "max_cat_to_onehot": int(random.choice([1, 4, 999])),
        "lambda": random.choice([0, 1]),
    }
    matrix, history = boost.DMatrix(frame, signal), {}
    booster = boost.train(
        parameters, matrix, 3, [(matrix, "all")], evals_result=history, verbose_eval=False
    )
    predicted = xgboost.Booster(model_file=booster.save_raw()).predict(theirs(frame))
    assert history["all"]["rmse"][-1] == pytest.approx(
        np.sqrt(np.mean((predicted - signal) ** 2)), rel=1e-4, abs=1e-6
    )
    assert max(tree["left_children"].count(-1) for tree in trees(booster)) <= (
        parameters["max_leaves"] or len(frame)
    )


def test_a_category_that_a_node_has_not_seen_goes_with_the_rest():
    """And not with the missing, where those join the one category that is split off."""
    codes, labels = np.repeat([0, np.nan, 1, 3, 2], 10), np.repeat([1, 1, 0, 0, 50], 10)
    matrix = boost.DMatrix(np.c_[codes == 2, codes], labels, feature_types=["q", "c"])
    booster = boost.train({"eta": 1, "lambda": 0, "max_depth": 2}, matrix, 1)
    np.testing.assert_allclose(booster.predict(np.array([[0, 2], [0, np.nan]])), [0, 1], atol=1e-4)


def test_samples_have_the_size_asked_for():
    data = np.random.default_rng(0).normal(size=(4000, 20))
    sampled = trees(fit({"subsample": 0.25, "colsample_bytree": 0.2}, data, data.sum(axis=1)))
    used = [
        frozenset(np.array(it["split_indices"])[np.array(it["left_children"]) > 0])
        for it in sampled
    ]
    assert {len(features) for features in used} == {4}
    assert len(set(used)) > 3
    assert all(900 < tree["sum_hessian"][0] < 1100 for tree in sampled)


def test_sparse_dense_and_device_arrays_agree(queue):
    dense = np.where(NUMBERS > 0.3, NUMBERS, np.nan)
    sparse = scipy.sparse.coo_array(np.nan_to_num(dense))
    on_device = queue.upload(np.ascontiguousarray(dense))
    booster = fit({"device": queue.device.id}, dense)
    for data in (sparse, on_device):
        assert fit({}, data).save_raw() == booster.save_raw()
    np.testing.assert_array_equal(booster.predict(sparse), booster.predict(dense))
    np.testing.assert_array_equal(
        queue.download(booster.predict(on_device)), booster.predict(dense)
    )
    np.testing.assert_array_equal(
        booster.inplace_predict(np.nan_to_num(dense, nan=-9), missing=-9), booster.predict(dense)
    )


def test_columns_and_categories_go_by_name():
    booster = fit({})
    other = FRAME[FRAME.columns[::-1]].astype({"few": str, "many": float})
    np.testing.assert_array_equal(booster.predict(other), booster.predict(FRAME))
    np.testing.assert_array_equal(
        booster.predict(other.assign(few="mauve")), booster.predict(other.assign(few=None))
    )
    with pytest.raises(ValueError, match="lacks the model's feature 'few'"):
        booster.predict(other.drop(columns="few"))


def test_names_that_xgboost_garbles_give_way_to_their_codes():
    frame = pd.DataFrame({"colour": pd.Categorical(["blå", "röd", "grön", "x"] * 20)})
    peer = xgboost.train({}, theirs(frame, np.arange(80) % 4), 3)
    assert_same(
        boost.Booster(model_file=peer.save_raw()).predict(frame), peer.predict(theirs(frame))
    )


def test_a_model_of_format_1_opens_whole():
    path = Path(__file__).parent / "stored/boost-model-1.json"
    model = boost.XGBClassifier()
    model.load_model(path)
    assert model.predict(
        pd.DataFrame({"size": [1, 1, 9], "colour": ["red", "blue", "blue"]})
    ).tolist() == ["b", "a", "c"]
    expected = json.loads(path.read_text())
    # Its three equal base scores are now written once, which older releases of XGBoost need.
    expected["learner"]["learner_model_param"]["base_score"] = "0e+00"
    # The bytes of names are now there a second time, under XGBoost 3.5's key.
    for names in expected["learner"]["gradient_booster"]["model"]["cats"]["enc"]:
        names |= {"utf8_bytes": names["values"]} if names["values"] else {}
    assert json.loads(model.get_booster().save_raw("json")) == expected


def test_training_goes_on_from_a_model_or_a_checkpoint(tmp_path):
    whole = fit(SAMPLED, rounds=7).save_raw()
    start = pickle.loads(pickle.dumps(fit(SAMPLED, rounds=4)))
    assert fit(SAMPLED, rounds=3, xgb_model=start).save_raw() == whole
    keeping = {"checkpoint": tmp_path / "kept.ubj", "checkpoint_every": 2}
    fit(SAMPLED, rounds=5, **keeping)
    history = {}
    evals = [(boost.DMatrix(FRAME, SIGNAL), "all")]
    assert fit(SAMPLED, rounds=7, evals=evals, evals_result=history, **keeping).save_raw() == whole
    assert len(history["all"]["rmse"]) == 3
    with pytest.raises(ValueError, match="checkpoint is of other data or parameters"):
        fit(SAMPLED, labels=-SIGNAL, **keeping)


def test_early_stopping():
    history, evals = {}, [(boost.DMatrix(*table(seed=1)), "other")]
    booster = fit(
        {"eta": 1}, rounds=200, evals=evals, early_stopping_rounds=4, evals_result=history
    )
    scores = history["other"]["rmse"]
    assert (booster.best_iteration, booster.best_score) == (np.argmin(scores), min(scores))
    assert booster.num_boosted_rounds() == len(scores) == booster.best_iteration + 5


@pytest.mark.parametrize("policy", ["depthwise", "lossguide"])
def test_windows_of_columns_give_the_same_trees_on_every_device(policy, device):
    random = np.random.default_rng(0)
    data = random.integers(6, size=(700, 900)).astype(np.float32)
    data[:, 14::150] = random.random((700, 6))
    data[random.random(data.shape) < 0.05] = np.nan
    parts = np.nan_to_num(data[:, [3, 14, 451, 614, 898]])
    labels = (parts[:, ::2] % 2).sum(axis=1) + parts[:, 1] * parts[:, 3] * 3
    matrix = boost.DMatrix(data, labels, feature_types=["q", "c"] * 450)
    parameters = {"device": device, "max_bin": 700, "grow_policy": policy, "max_leaves": 14}
    pool = stoker.Device.select(device).pool()
    expected, limit = boost.train(parameters, matrix, 2), pool.statistics().limit_bytes
    assert {"f3", "f451", "f898"} <= expected.get_score().keys()
    try:
        pool.trim()
        pool.set_limit(pool.statistics().reserved_bytes + (8 << 20))
        assert boost.train(parameters, matrix, 2).save_raw() == expected.save_raw()
    finally:
        pool.set_limit(limit)


def test_a_short_wide_table_takes_little_memory():
    data = np.random.default_rng(0).random((50, 90_000), np.float32)
    pool = stoker.Device.select().pool()
    pool.reset_peaks()
    before = pool.statistics().live_bytes
    booster = fit({"max_depth": 3}, data, data[:, 77_777] > 0.5, 1)
    assert list(booster.get_score()) == ["f77777"]
    assert pool.statistics().peak_live_bytes - before < 200e6


def test_a_small_device_changes_nothing_or_gives_the_remedy():
    pool = stoker.Device.select().pool()
    expected, limit = fit({"max_depth": 9}).save_raw(), pool.statistics().limit_bytes
    try:
        pool.trim()
        pool.set_limit(pool.statistics().reserved_bytes + (6 << 20))
        assert fit({"max_depth": 9}).save_raw() == expected
        rows = pool.statistics().limit_bytes // 16
        with pytest.raises(MemoryError, match="more ranks or workers"):
            fit({}, np.ones((rows, 1), np.float32), np.ones(rows))
    finally:
        pool.set_limit(limit)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"parameters": {"max_dept": 3}},
            "'max_dept' is unknown or not supported; the nearest is 'max_depth'",
        ),
        ({"parameters": {"objective": "rank:mrr"}}, "objective 'rank:mrr' is unknown"),
        ({"parameters": {"subsample": 0}}, "subsample is '0'"),
        ({"parameters": {"eval_metric": "merror"}}, "does not fit reg:squarederror"),
        ({"parameters": {"objective": "binary:logistic"}}, "label of row .* must be from 0 to 1"),
        ({"parameters": {"eta": 1000}, "rounds": 30}, "diverged"),
        ({"labels": np.where(np.arange(2000) == 5, np.nan, 1)}, "label of row 5 is nan"),
        ({"data": FRAME.assign(b=np.inf)}, "feature 'b' has an infinite value"),
        ({"weight": np.full(2000, 1e30)}, "scale larger ones down"),
        ({"weight": np.r_[1e9, np.ones(1999)]}, "cap the weights"),
        ({"early_stopping_rounds": 2}, "needs an evaluation set"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(stoker.InvalidArgument, match=message):
        fit(**{"parameters": {}} | change)


def test_damaged_models_are_refused():
    booster = fit({"max_depth": 2}, rounds=2)
    document = json.loads(booster.save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["trees"][1]["left_children"][1] = 0
    for damaged, message in [
        (json.dumps(document).encode(), "in tree 1, node 0 is reached twice"),
        (booster.save_raw("json")[:99], "line 1, column 100"),
        (b"[" * 99999, "nests deeper"),
        (b"{i\x01a[$Z#L\x7f" + b"\0" * 7, "more values than it has bytes"),
    ]:
        with pytest.raises(stoker.InvalidArgument, match=message):
            boost.Booster(model_file=damaged)
    random, refused = np.random.default_rng(0), 0
    for encoding in ["json", "ubj"] * 150:
        raw = booster.save_raw(encoding)
        raw[random.integers(len(raw))] = random.choice(list(b'0159-"[]\xff'))
        try:
            assert len(boost.Booster(model_file=raw).predict(np.ones((3, 6)))) == 3
        except stoker.InvalidArgument:
            refused += 1
    assert refused > 50
