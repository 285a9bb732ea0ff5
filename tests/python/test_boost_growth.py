"""Interaction constraints, feature weights, dropout, and matrices from files."""

import collections
import json

import numpy as np
import pytest
import xgboost
from boost_data import DISCRETE, SIGNAL_OF_DISCRETE, objective_cases
from sklearn.datasets import dump_svmlight_file

import stoker
from stoker import boost

X, Y = DISCRETE, SIGNAL_OF_DISCRETE
WIDE = np.random.default_rng(0).normal(size=(500, 70)).astype("f4")


def ways(booster):
    """For each leaf, the features on the way to it."""

    def below(node, used):
        if "leaf" in node:
            return [used]
        return [
            it for child in node["children"] for it in below(child, used | {int(node["split"][1:])})
        ]

    return [
        way
        for tree in booster.get_dump(dump_format="json")
        for way in below(json.loads(tree), set())
    ]


@pytest.mark.parametrize("seed", range(5))
def test_only_features_of_one_group_meet(seed, device):
    random, data = np.random.default_rng(seed), WIDE.copy()
    data[:, 3] = np.nan
    groups = [random.choice(70, random.integers(1, 30)) for _ in range(random.integers(1, 9))]
    policy = {"grow_policy": random.choice(["depthwise", "lossguide"]), "max_leaves": 40}
    parameters = policy | {"interaction_constraints": groups, "device": device}
    found = ways(boost.train(parameters, boost.DMatrix(data, WIDE.sum(axis=1)), 12))
    assert max(map(len, found)) > 1
    assert all(len(way) == 1 or any(way <= set(it) for it in groups) for way in found)


def test_constraints_go_by_name_too():
    data = boost.DMatrix(X, Y, feature_names=["a", "b, c", "d", "e"])
    models = [
        boost.train({"interaction_constraints": it}, data, 3).save_raw()
        for it in ([["a", "b, c"]], "[[0, 1]]", None)
    ]
    assert models[0] == models[1] != models[2]


@pytest.mark.parametrize("share", ["colsample_bytree", "colsample_bylevel", "colsample_bynode"])
def test_features_are_drawn_by_their_weights(share):
    data = boost.DMatrix(WIDE[:, :4], WIDE[:, :4].sum(axis=1), feature_weights=[0, 1, 3, 6])
    booster = boost.train({share: 0.25, "max_depth": 1, "eta": 0.001}, data, 1000)
    counts = collections.Counter(min(way) for way in ways(booster))
    assert [counts[it] / 2000 for it in range(4)] == pytest.approx([0, 0.1, 0.3, 0.6], abs=0.04)
    assert counts[0] == 0


def test_a_weighted_draw_takes_as_many_as_asked_for():
    data = boost.DMatrix(WIDE, WIDE.sum(axis=1), feature_weights=np.arange(70) % 2)
    booster = boost.train({"colsample_bytree": 0.1, "max_depth": 9}, data, 1)
    used = set().union(*ways(booster))
    assert (len(used), {it % 2 for it in used}) == (7, {1})


@pytest.mark.parametrize("kind", ["tree", "forest"])
@pytest.mark.parametrize("name", ["huber", "forest of classes"])
def test_dropping_every_tree_is_as_in_xgboost(name, kind):
    """With a rate of 1 nothing is left to chance."""
    parameters, info = objective_cases()[name]
    parameters |= {
        "booster": "dart",
        "rate_drop": 1,
        "normalize_type": kind,
        "max_depth": 2,
        "base_score": 0.5,
    }
    peer = xgboost.train(parameters, xgboost.DMatrix(X, **info), 4)
    expected = peer.predict(xgboost.DMatrix(X))
    for ours in (
        boost.train(parameters, boost.DMatrix(X, **info), 4),
        boost.Booster(model_file=peer.save_raw()),
    ):
        np.testing.assert_allclose(ours.predict(X), expected, atol=1e-4)


@pytest.mark.parametrize(
    "dropout",
    [{"rate_drop": 0.3, "skip_drop": 0.5}, {"one_drop": 1, "sample_type": "weighted"}],
    ids=str,
)
def test_with_dropout_the_scores_are_those_of_the_model(dropout):
    data, history = boost.DMatrix(X, Y), {}
    evals = [(data, "train"), (boost.DMatrix(X.copy(), Y), "again")]
    booster = boost.train(dropout, data, 30, evals, evals_result=history, verbose_eval=False)
    error = np.sqrt(np.mean((booster.predict(X) - Y) ** 2))
    assert [it["rmse"][-1] for it in history.values()] == pytest.approx([error] * 2, rel=1e-5)

    def mean_error(library):
        rows = library.DMatrix(X, Y)
        models = [library.train(dropout | {"seed": seed}, rows, 30) for seed in range(20)]
        return np.mean([np.sqrt(np.mean((it.predict(rows) - Y) ** 2)) for it in models])

    assert mean_error(boost) == pytest.approx(mean_error(xgboost), rel=0.03)
    assert booster.get_dump()[0] != boost.train({}, data, 1).get_dump()[0]


def test_a_file_with_queries_ranks_from_python_and_from_the_command(run, tmp_path):
    data, labels, qid = np.nan_to_num(X), np.digitize(Y, [0.5, 2]), np.arange(900) // 30
    dump_svmlight_file(data, labels, str(tmp_path / "rows.txt"), query_id=qid)
    whole = boost.DMatrix(data, labels, qid=qid, missing=0)
    expected = boost.train({"objective": "rank:ndcg"}, whole, 3)
    read = boost.DMatrix(f"{tmp_path}/rows.txt?format=libsvm")
    assert boost.train({"objective": "rank:ndcg"}, read, 3).get_dump() == expected.get_dump()
    words = "train", "rows.txt", "--model=m.json", "--rounds=3", "objective=rank:ndcg"
    run("bin/stoker-boost", *words)
    assert boost.Booster(model_file=tmp_path / "m.json").get_dump() == expected.get_dump()

    (tmp_path / "rows.txt").write_text("1 qid:1 0:1\n0 qid:2 0:2\n1 qid:1 1:3\n")
    assert "earlier query's qid" in run("bin/stoker-boost", *words, status=1).stderr
    (tmp_path / "narrow.txt").write_text("1 0:1\n")
    found = expected.predict(boost.DMatrix(tmp_path / "narrow.txt"))
    assert found == expected.predict(np.array([[1, np.nan, np.nan, np.nan]]))


def test_a_csv_file_and_a_feature_map(tmp_path):
    path, table = tmp_path / "rows.csv", np.c_[X, Y]
    np.savetxt(path, table, delimiter=",", fmt="%.9g")
    labelled, bare = (boost.DMatrix(f"{path}?format=csv{it}") for it in ("&label_column=4", ""))
    np.testing.assert_array_equal(bare.get_data().toarray(), np.nan_to_num(table))
    booster = boost.train({}, labelled, 2)
    assert booster.get_dump() == boost.train({}, boost.DMatrix(X, Y), 2).get_dump()
    (tmp_path / "map").write_text("\ufeff0 one q\r\n1\ttwo\tint\r\n2 a b q\r\n3 four q\r\n\r\n")
    assert list(booster.get_score(tmp_path / "map")) == ["one", "two", "a b", "four"]
    path.write_text("1,red\n2,blue\n")
    with pytest.raises(stoker.InvalidArgument, match="has text in it"):
        boost.DMatrix(path)
    with pytest.raises(stoker.InvalidArgument, match=r"rows\.csv:1 is not a number, a name"):
        booster.get_dump(path)
