"""Leaves, contributions, dumps and pictures, beside XGBoost's for the same model."""

import io
import json
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
import xgboost
from boost_data import table, task
from conftest import posing_gpu

import stoker
from stoker import boost

matplotlib.use("agg")
FRAME, SIGNAL = table(1500)
ODD = FRAME.rename(columns={"a": 'a "x" & <y>\\', "b": "$b_{"})
WAYS = [
    {"pred_leaf": True},
    {"pred_contribs": True},
    {"pred_contribs": True, "approx_contribs": True},
    {"pred_interactions": True},
]


def fit(objective="reg:squarederror", data=FRAME, rounds=3, **more):
    parameters, labels = task(objective, SIGNAL)
    return boost.train(
        parameters | {"max_cat_to_onehot": 4} | more, boost.DMatrix(data, labels), rounds
    )


@pytest.mark.parametrize("way", WAYS, ids=lambda it: " ".join(it))
@pytest.mark.parametrize(
    ("objective", "more"),
    [("binary:logistic", {}), ("multi:softprob", {"num_parallel_tree": 2, "subsample": 0.6})],
)
def test_explanations_are_xgboosts(objective, more, way, device):
    ours = fit(objective, device=device, **more)
    peer, rows = xgboost.Booster(model_file=ours.save_raw()), FRAME[:70]
    margins = ours.predict(rows, True) / 3
    for info, options in [
        ({}, {}),
        ({"base_margin": margins}, {"strict_shape": True, "iteration_range": (0, 2)}),
    ]:
        expected = peer.predict(xgboost.DMatrix(rows, **info), **way, **options)
        found = ours.predict(boost.DMatrix(rows, **info), **way, **options)
        assert found.shape == expected.shape
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_deep_trees_of_many_features_are_explained_exactly(seed):
    """More than eight features on a way take further points, and a depth past 16 another build."""
    random = np.random.default_rng(seed)
    data = random.exponential(size=(1500, int(random.choice([1, 3, 40])))).astype("f4")
    data[random.random(data.shape) < 0.1] = np.nan
    labels = (np.nan_to_num(data) ** 3).max(axis=1) * random.normal(size=1500)
    parameters = {"max_depth": int(random.choice([1, 12, 40])), "lambda": 0}
    peer = xgboost.train(parameters, xgboost.DMatrix(data, labels / labels.std()), 2)
    ours, rows = boost.Booster(model_file=peer.save_raw()), data[:20]
    found = ours.predict(rows, pred_contribs=True)
    expected = peer.predict(xgboost.DMatrix(rows), pred_contribs=True)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    np.testing.assert_allclose(found.sum(axis=1), ours.predict(rows), atol=1e-4)
    np.testing.assert_allclose(
        ours.predict(rows, pred_interactions=True).sum(axis=2), found, atol=1e-4
    )


def test_an_estimator_is_interpreted_up_to_its_best_round():
    ours = boost.XGBRegressor(n_estimators=3).fit(FRAME, SIGNAL)
    ours.get_booster().best_iteration = 1
    values, bias = boost.interpret.shap_values(ours, FRAME[:9])
    assert values.shape == (9, 6)
    np.testing.assert_allclose(values.sum(axis=1) + bias, ours.predict(FRAME[:9]), atol=1e-5)


def test_a_model_without_splits_has_only_a_bias():
    for booster in fit(rounds=0), fit(gamma=1e9):
        found = booster.predict(FRAME[:2], pred_contribs=True)
        np.testing.assert_allclose(found, [[0] * 6 + [SIGNAL.mean()]] * 2, atol=1e-5)
    assert fit().predict(FRAME[:0], pred_interactions=True).shape == (0, 7, 7)
    with pytest.raises(stoker.InvalidArgument, match="ask for one of"):
        fit().predict(FRAME, pred_leaf=True, pred_contribs=True)


def test_dumps_are_xgboosts():
    ours = fit("multi:softprob", FRAME.assign(c=(FRAME["c"] * 9).astype(int)), max_depth=4)
    peer = xgboost.Booster(model_file=ours.save_raw())
    for with_stats in False, True:
        assert ours.get_dump(with_stats=with_stats) == peer.get_dump(with_stats=with_stats)
    own, expected = (
        json.loads(it.get_dump("", True, "json")[0], parse_float=np.float32) for it in (ours, peer)
    )
    assert own == expected
    for bins in 0, 5:
        histograms = [it.get_split_value_histogram("a", bins=bins) for it in (ours, peer)]
        pd.testing.assert_frame_equal(*histograms)
    frames = ours.trees_to_dataframe(), peer.trees_to_dataframe()
    pd.testing.assert_series_equal(frames[0].dtypes, frames[1].dtypes)
    for name in "Tree", "Target", "ID", "Feature", "Yes", "No", "Missing":
        assert frames[0][name].fillna("").tolist() == frames[1][name].fillna("").tolist()
    np.testing.assert_allclose(frames[0]["Gain"], frames[1]["Gain"].astype(float), rtol=1e-6)


def test_features_can_be_described_again():
    booster = fit(data=FRAME[["a", "few"]])
    expected = booster.predict(FRAME[["a", "few"]])
    booster.feature_names, booster.feature_types = ["x", "y"], ["q", "c"]
    loaded = boost.Booster(model_file=booster.save_raw())
    assert (loaded.feature_names, loaded.feature_types) == (["x", "y"], ["q", "c"])
    renamed = FRAME.rename(columns={"a": "x", "few": "y"})
    np.testing.assert_array_equal(loaded.predict(renamed), expected)
    with pytest.raises(stoker.InvalidArgument, match="categories must stay so"):
        booster.feature_types = ["q", "q"]


def test_names_stay_text_in_dumps_and_pictures(tmp_path):
    booster = fit(data=ODD, max_depth=4)
    booster.dump_model(tmp_path / "dump.json", dump_format="json")
    assert json.dumps(ODD.columns[0]) in json.dumps(
        json.loads((tmp_path / "dump.json").read_text())
    )
    assert booster.get_dump() == xgboost.Booster(model_file=booster.save_raw()).get_dump()
    drawn = ElementTree.fromstring(boost.to_graphviz(booster, tree_idx=2).pipe(format="svg"))
    assert any(text.startswith(ODD.columns[0] + "<") for text in drawn.itertext())
    axes = boost.plot_importance(booster, importance_type="gain")
    axes.figure.savefig(io.BytesIO())
    scores = booster.get_score(importance_type="gain")
    assert [it.get_text() for it in axes.get_yticklabels()] == sorted(scores, key=scores.get)
    assert len(boost.plot_tree(booster).images) == 1


@pytest.mark.parametrize("objective", ["reg:squarederror", "multi:softprob"])
def test_the_command_explains_a_file(objective, run, posing, tmp_path):
    """On a GPU's kernels."""
    booster = fit(objective, ODD.drop(columns="many"))
    booster.save_model(tmp_path / "m.json")
    ODD[:40].to_csv(tmp_path / "rows.csv", index=False)
    words = "explain", "m.json", "rows.csv", "--picture=why.svg"
    printed = pd.read_csv(
        io.StringIO(run("bin/stoker-boost", *words, **posing | posing_gpu(32)).stdout)
    )
    expected = booster.predict(ODD[:40], pred_contribs=True).reshape(-1, 6)
    assert list(printed)[-6:] == [*booster.feature_names, "bias"]
    np.testing.assert_allclose(printed.iloc[:, -6:], expected, atol=1e-6)
    assert ODD.columns[0] in list(ElementTree.parse(tmp_path / "why.svg").getroot().itertext())
    assert (
        "would replace" in run("bin/stoker-boost", *words[:3], "--picture=m.json", status=2).stderr
    )
