"""Each objective and metric, beside XGBoost's. Few distinct values give both the same bins."""

import json
import os
import sys

import numpy as np
import pytest
import xgboost
from boost_data import DISCRETE, SIGNAL_OF_DISCRETE, objective_cases
from conftest import ROOT, posing_gpu

import stoker
from stoker import boost

CASES = objective_cases()
SHAPE = {"max_depth": 3, "min_child_weight": 2}


def both(name, **more):
    parameters, info = CASES[name]
    info = info | more
    return parameters | SHAPE, boost.DMatrix(DISCRETE, **info), xgboost.DMatrix(DISCRETE, **info)


def scores(line):
    return {
        it.partition("-")[2]: float(score)
        for it, score in (cell.split(":") for cell in line.split("\t")[1:])
    }


@pytest.mark.parametrize("name", CASES)
def test_models_cross_both_ways_with_their_metrics(name):
    parameters, ours, theirs = both(name)
    for trained in boost.train(parameters, ours, 4), xgboost.train(parameters, theirs, 4):
        own = boost.Booster(parameters, model_file=trained.save_raw())
        peer = xgboost.Booster(parameters, model_file=own.save_raw("json"))
        for options in {}, {"output_margin": True}, {"strict_shape": True}:
            expected = peer.predict(theirs, **options)
            assert own.predict(ours, **options).shape == expected.shape
            np.testing.assert_allclose(own.predict(ours, **options), expected, rtol=2e-5, atol=2e-6)
        assert scores(own.eval(ours)) == pytest.approx(scores(peer.eval(theirs)), rel=1e-4)


@pytest.mark.parametrize("name", [it for it in CASES if "mean" not in it])
def test_the_gradients_are_xgboosts(name):
    """From the same margins, the same gradients give the same tree."""
    parameters, ours, _ = both(name)
    shape = boost.train(parameters, ours, 0).predict(ours, True).shape
    margins = np.random.default_rng(0).uniform(0.1, 0.9, shape)
    parameters, ours, theirs = both(name, base_margin=margins)
    own, peer = boost.train(parameters, ours, 1), xgboost.train(parameters, theirs, 1)
    expected = peer.predict(theirs, output_margin=True)
    np.testing.assert_allclose(own.predict(ours, True), expected, atol=3e-4)
    assert np.abs(expected - margins).max() > 0.01


@pytest.mark.parametrize("name", CASES)
def test_the_loss_falls_as_low(name):
    parameters, ours, theirs = both(name)

    def last_score(trained):
        """XGBoost's own aft-nloglik ignores the distribution's scale during training."""
        judge = boost.Booster(parameters, model_file=trained.save_raw())
        return scores(judge.eval(ours)).popitem()[1]

    start, own, peer = (
        last_score(library.train(parameters, data, rounds))
        for library, data, rounds in [(boost, ours, 0), (boost, ours, 30), (xgboost, theirs, 30)]
    )
    assert (own - start) / (peer - start) > 0.95


def test_every_device_and_a_gpu_s_kernels_give_the_same_bytes(run, posing, device):
    script = ROOT / "tests/python/train_objectives.py"
    settings = {"STOKER_DEVICE": device} if device != "opencl:cpu" else posing | posing_gpu(32)
    expected = run(sys.executable, script, STOKER_DEVICE="opencl:cpu").stdout
    assert len(expected.splitlines()) == len(CASES)
    assert run(sys.executable, script, **settings).stdout == expected


def test_the_translation_for_cuda_gives_the_same_bytes(run, build, toolkit_headers):
    """On the host, where a sub-group is one item, and so often has only gradients of 0."""
    script = ROOT / "tests/python/train_objectives.py"
    path = os.pathsep.join([f"{build}/tests/host-cuda", os.environ.get("LD_LIBRARY_PATH", "")])
    found = run(sys.executable, script, STOKER_DEVICE="cuda", LD_LIBRARY_PATH=path)
    assert found.stdout == run(sys.executable, script, STOKER_DEVICE="opencl:cpu").stdout


def test_a_long_run_of_rows_without_weight_changes_nothing(device):
    data, labels = np.tile(DISCRETE, (40, 1)), np.tile(SIGNAL_OF_DISCRETE, 40)
    has_weight = np.arange(len(labels)) < 900
    padded, plain = (
        boost.DMatrix(data, labels, weight=has_weight),
        boost.DMatrix(data[:900], labels[:900]),
    )
    models = [boost.train({"device": device}, it, 3).get_dump() for it in (padded, plain)]
    assert models[0] == models[1]


@pytest.mark.parametrize("name", ["absolute", "quantiles", "tweedie"])
def test_whole_weights_equal_repeated_rows(name):
    parameters, info = CASES[name]
    times = np.arange(len(DISCRETE)) % 3 + 1
    weighted = boost.DMatrix(DISCRETE, info["label"], weight=times)
    repeated = boost.DMatrix(DISCRETE.repeat(times, axis=0), info["label"].repeat(times))
    models = [boost.train(parameters, it, 3).save_raw() for it in (weighted, repeated)]
    assert models[0] == models[1]


@pytest.mark.parametrize("distribution", ["normal", "logistic", "extreme"])
def test_times_far_from_the_margin_still_pull_it_their_way(distribution):
    parameters = {"objective": "survival:aft", "aft_loss_distribution": distribution}
    for lower, upper, sign in (1e9, np.inf, 1), (1e9, 2e9, 1), (0, 1e-9, -1), (1e-9, 1e-9, -1):
        bounds = {"label_lower_bound": [lower] * 9, "label_upper_bound": [upper] * 9}
        data = boost.DMatrix(np.zeros((9, 1)), base_margin=np.zeros(9), **bounds)
        booster = boost.train(parameters | {"min_child_weight": 0}, data, 1)
        assert 0.01 < sign * booster.predict(data, True)[0] < 100


def test_long_queries_are_sampled_without_bias():
    """A query past 256 rows takes some partners for each row, and not all."""
    labels = np.digitize(SIGNAL_OF_DISCRETE, [0.5, 2])
    parameters = {"objective": "rank:pairwise", "lambdarank_pair_method": "mean"}
    booster = boost.train(parameters, boost.DMatrix(DISCRETE, labels), 1)
    tree = json.loads(booster.get_dump(with_stats=True, dump_format="json")[0])
    # Each row draws one pair, which gives both its rows a hessian of a half.
    assert tree["cover"] == pytest.approx(len(labels), rel=0.02)


@pytest.mark.parametrize("rounds", [0, 1, 9])
@pytest.mark.parametrize(("name", "metric"), [("ndcg", "auc"), ("map", "auc"), ("map", "aucpr")])
def test_areas_within_queries_are_xgboosts(name, metric, rounds):
    """Early rounds leave many ties, and some queries are too short or have only one label."""
    parameters, ours, theirs = both(name)
    parameters["eval_metric"] = metric
    own = boost.train(parameters, ours, rounds)
    peer = xgboost.Booster(parameters, model_file=own.save_raw())
    assert scores(own.eval(ours)) == pytest.approx(scores(peer.eval(theirs)), rel=1e-6)


def biases(booster):
    objective = json.loads(booster.save_raw("json"))["learner"]["objective"]
    return np.array([objective["ti+"], objective["tj-"]])


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"objective": "rank:pairwise", "lambdarank_bias_norm": 0},
        {"objective": "rank:map", "lambdarank_num_pair_per_sample": 6},
    ],
)
def test_position_biases_are_xgboosts(more):
    """Margins without ties give both the same order, and so the same pairs."""
    margins = np.random.default_rng(0).uniform(0, 1, len(DISCRETE))
    parameters, ours, theirs = both("unbiased", base_margin=margins)
    parameters |= more
    own, peer = boost.train(parameters, ours, 3), xgboost.train(parameters, theirs, 3)
    np.testing.assert_allclose(biases(own), biases(peer), rtol=1e-3, atol=1e-6)
    found = own.predict(ours)
    np.testing.assert_allclose(found, peer.predict(theirs), atol=1e-3)
    biased = boost.train(parameters | {"lambdarank_unbiased": False}, ours, 3)
    assert np.abs(found - biased.predict(ours)).max() > 0.01

    for library, data, other in (boost, ours, peer), (xgboost, theirs, own):
        start = library.Booster(parameters, model_file=other.save_raw())
        assert np.array_equal(biases(start).astype("f"), biases(other).astype("f"))
        assert np.allclose(start.predict(data), found, atol=1e-3)
    start = boost.Booster(model_file=boost.train(parameters, ours, 2).save_raw())
    assert boost.train(parameters, ours, 1, xgb_model=start).save_raw() == own.save_raw()


def test_a_forest_s_trees_share_their_gradients():
    data = boost.DMatrix(DISCRETE, SIGNAL_OF_DISCRETE)
    one, forest = (boost.train({"num_parallel_tree": it}, data, 2) for it in (1, 4))
    assert (forest.num_boosted_rounds(), len(forest.get_dump())) == (2, 8)
    np.testing.assert_allclose(forest.predict(data), one.predict(data), atol=1e-5)
    sampled = boost.train({"num_parallel_tree": 4, "subsample": 0.5}, data, 1)
    assert len(set(sampled.get_dump())) == 4


@pytest.mark.parametrize(
    "name", ["targets", "ndcg", "aft", "forest of classes", "expectiles", "unbiased"]
)
def test_a_checkpoint_resumes(name, tmp_path):
    parameters, data, _ = both(name)
    keeping = {"checkpoint": tmp_path / "kept.json", "checkpoint_every": 2}
    boost.train(parameters, data, 3, **keeping)
    assert (
        boost.train(parameters, data, 5, **keeping).save_raw()
        == boost.train(parameters, data, 5).save_raw()
    )
    data.set_base_margin(boost.train(parameters, data, 1).predict(data, True))
    with pytest.raises(stoker.InvalidArgument, match="differs in its labels"):
        boost.train(parameters, data, 5, **keeping)


def test_aucpr_within_queries_needs_labels_up_to_one():
    parameters, data, _ = both("ndcg")
    with pytest.raises(stoker.InvalidArgument, match=r"row 1 is 3; for aucpr .* from 0 to 1"):
        boost.train(parameters | {"eval_metric": "aucpr"}, data, 1, [(data, "all")])


def at_row_7(value, others=1):
    return np.where(np.arange(len(DISCRETE)) == 7, value, others)


QUERIES = np.arange(len(DISCRETE)) // 10
TIMES = {"label_lower_bound": at_row_7(3), "label_upper_bound": at_row_7(2)}


@pytest.mark.parametrize(
    ("parameters", "info", "message"),
    [
        ({"objective": "reg:gamma"}, {"label": at_row_7(0)}, "row 7 is 0; .* above 0"),
        ({"objective": "reg:tweedie"}, {"label": at_row_7(-1)}, "row 7 is -1"),
        ({"objective": "reg:squaredlogerror"}, {"label": at_row_7(-1)}, "row 7 .* above -1"),
        ({"objective": "binary:hinge"}, {"label": at_row_7(0.5)}, "row 7 .* 0 or 1"),
        ({"objective": "rank:map"}, {"label": at_row_7(2), "qid": QUERIES}, "row 7 .* 0 or 1"),
        ({"objective": "rank:ndcg"}, {"label": at_row_7(32), "qid": QUERIES}, "row 7 .* up to 31"),
        ({"objective": "rank:ndcg"}, {"qid": at_row_7(2)}, "row 8 has the qid 1 of an earlier"),
        ({"objective": "rank:ndcg"}, {"qid": at_row_7(np.nan)}, "qid of row 7 is missing"),
        ({"objective": "rank:ndcg"}, {"group": [5, 5]}, "groups hold 10 rows"),
        (
            {"objective": "rank:ndcg"},
            {"qid": QUERIES, "weight": at_row_7(2)},
            "each query takes one",
        ),
        ({"objective": "survival:aft"}, TIMES, "time of row 7 is from 3 to 2"),
        ({"objective": "survival:aft"}, {}, "needs label_lower_bound"),
        ({"objective": "reg:quantileerror"}, {}, "quantile_alpha must be given"),
        ({"quantile_alpha": [0.9, 0.1]}, {}, "rising order"),
        ({"eval_metric": "rmse@3"}, {}, "'rmse@3' is unknown"),
        ({"eval_metric": "aft-nloglik"}, {}, "does not fit reg:squarederror"),
        ({}, {"base_margin": at_row_7(np.inf)}, "base margin of row 7 is inf"),
        ({}, {"label": np.c_[at_row_7(1), at_row_7(np.nan)]}, "label of row 7 is nan"),
        ({"objective": "survival:cox"}, {"label": DISCRETE[:, :2].round()}, "have 2 columns"),
    ],
)
def test_bad_input_is_named(parameters, info, message):
    with pytest.raises(stoker.InvalidArgument, match=message):
        boost.train(parameters, boost.DMatrix(DISCRETE, **{"label": at_row_7(1)} | info), 1)
