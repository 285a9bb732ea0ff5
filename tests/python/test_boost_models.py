"""A model has one meaning in Stoker and in each release of XGBoost, or is refused."""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost
from boost_data import OBJECTIVES, table, task
from conftest import missing

import stoker
from stoker import boost

FRAME, SIGNAL = table(600)
CODED = np.c_[FRAME[list("abcd")], FRAME["many"].cat.codes % 9].astype(np.float32)


def fit(parameters, labels, rounds=3, **options):
    matrix = boost.DMatrix(CODED, labels, feature_types=list("qqqqc"))
    return boost.train(parameters, matrix, rounds, **options)


def changed(booster, change):
    document = json.loads(booster.save_raw("json"))
    change(document["learner"])
    return json.dumps(document).encode()


def models_to_share():
    """Each has its parameters, its labels and Stoker's booster."""
    tasks = {objective: task(objective, SIGNAL) for objective in OBJECTIVES}
    for count in (2, 7):
        labels = (SIGNAL.argsort().argsort() ** 2 * count // len(SIGNAL) ** 2).astype(int)
        tasks[f"{count} classes"] = {"objective": "multi:softprob", "num_class": count}, labels
    tasks["many digits"] = {}, SIGNAL * 1e7 + 1.2345e9
    tasks["tiny"] = {}, SIGNAL * 1e-9
    cases = {name: (*it, fit(*it)) for name, it in tasks.items()}
    binary, classes = tasks["binary:logistic"], tasks["7 classes"]
    cases["no chance"] = *binary, fit(binary[0] | {"base_score": 1e-9}, binary[1])
    cases["no rounds"] = *classes, fit(*classes, rounds=0)
    peer = xgboost.train(classes[0], xgboost.DMatrix(CODED, classes[1]), 2)
    document = json.loads(peer.save_raw("json"))
    document["learner"]["feature_types"] = list("qqqqc")
    cases["a list"] = *classes, boost.Booster(model_file=json.dumps(document).encode())
    return cases


def test_other_releases_predict_alike_or_refuse(build, run, tmp_path):
    """scripts/test installs the oldest. Any other in a folder beside it is tried too."""
    folders = sorted(build.glob("packages/xgboost-*"))
    if not folders:
        missing("there is no build/packages/xgboost-2.1.4")
    cases = models_to_share()
    sent = {
        name: (parameters, CODED, labels, [ours.save_raw(it) for it in ("json", "ubj")])
        for name, (parameters, labels, ours) in cases.items()
    }
    (tmp_path / "cases").write_bytes(pickle.dumps(sent))
    for folder in folders:
        script = Path(__file__).with_name("other_xgboost.py")
        release = run(sys.executable, script, PYTHONPATH=folder).stdout.strip()
        assert folder.name == f"xgboost-{release}"
        results = pickle.loads((tmp_path / "results").read_bytes())
        for name, (margins, their_model, their_margins) in results.items():
            expected = cases[name][2].predict(CODED, output_margin=True)
            close = {"rtol": 1e-5, "atol": 1e-6 * abs(expected).max(), "err_msg": release + name}
            for found in margins:
                if name == "a list" and release < "3.1":
                    assert "needs XGBoost 3.1 or later" in found
                else:
                    np.testing.assert_allclose(found, expected, **close)
            loaded = boost.Booster(model_file=their_model)
            np.testing.assert_allclose(loaded.predict(CODED, True), their_margins, **close)
        dart = boost.Booster(model_file=tmp_path / "dart.json").predict(np.arange(50.0)[:, None])
        np.testing.assert_allclose(dart, np.load(tmp_path / "dart.npy"), rtol=1e-5)


def test_base_scores_of_classes_survive_any_route():
    parameters, labels = task("multi:softprob", SIGNAL)
    start = pickle.loads(pickle.dumps(fit(parameters, labels, 0)))
    assert start.num_boosted_rounds() == 0
    np.testing.assert_allclose(start.predict(CODED)[0], np.bincount(labels) / 600, atol=1e-5)
    whole = fit(parameters, labels, 3).save_raw()
    assert fit(parameters, labels, 3, xgb_model=start).save_raw() == whole
    assert fit(parameters, labels, 2, xgb_model=fit(parameters, labels, 1)).save_raw() == whole


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it["gradient_booster"].update(weight_drop=[1, 0.5]), "DART"),
        (lambda it: it["gradient_booster"]["model"].update(weight_drop=[1, 0.5]), "DART"),
        (lambda it: it["gradient_booster"].update(name="gblinear"), "not gblinear"),
        (lambda it: it["gradient_booster"]["model"].update(scales=[2]), "'scales'"),
        (lambda it: it["gradient_booster"]["model"]["trees"][1].update(slopes=[]), "'slopes'"),
        (lambda it: it["gradient_booster"]["model"]["trees"][0].update(split_type=[2]), "type"),
        (lambda it: it["learner_model_param"].update(num_target="0"), "num_target"),
        (lambda it: it["learner_model_param"].update(base_score="7"), "does not fit"),
        (lambda it: it["objective"].update(name="reg:newerror"), "newerror"),
    ],
)
def test_a_model_with_another_meaning_is_refused(change, message):
    with pytest.raises(stoker.InvalidArgument, match=message):
        boost.Booster(model_file=changed(fit(*task("binary:logistic", SIGNAL)), change))


def test_a_base_score_whose_meaning_changed_is_refused():
    document = json.loads(fit(*task("binary:logistic", SIGNAL)).save_raw("json"))
    document["learner"]["learner_model_param"]["base_score"] = "1E-8"
    assert boost.Booster(model_file=json.dumps(document).encode()).num_boosted_rounds() == 3
    with pytest.raises(stoker.InvalidArgument, match="another meaning since"):
        boost.Booster(model_file=json.dumps(document | {"version": [3, 0, 5]}).encode())


def test_category_names_as_xgboost_3_5_writes_them():
    frame = pd.DataFrame({"town": ["Åre", "Bern", "Zürich"] * 20})
    ours = boost.train({}, boost.DMatrix(frame, np.arange(60) % 3), 3)

    def rename(learner):
        names = learner["gradient_booster"]["model"]["cats"]["enc"][0]
        names["utf8_bytes"] = [it % 256 for it in names.pop("values")]
        learner["attributes"] = {}

    loaded = boost.Booster(model_file=changed(ours, rename).replace(b"[3, 2, 0]", b"[3, 5, 0]"))
    np.testing.assert_array_equal(loaded.predict(frame[2:3]), ours.predict(frame[2:3]))
    new = pd.DataFrame({"town": ["Umeå"]})
    np.testing.assert_array_equal(loaded.predict(new), ours.predict(new))


GARBLE = """import numpy, pandas, xgboost
assert xgboost.__version__ == "3.2.0"
frame = pandas.read_pickle("frame")
matrix = xgboost.DMatrix(frame, frame["town"].cat.codes, enable_categorical=True)
peer = xgboost.train({}, matrix, 3)
peer.save_model("m.json")
numpy.save("expected", peer.predict(matrix))
"""


@pytest.mark.parametrize("names", [["Bern", "Zürich"], ["blå", "grön", "röd"]])
def test_names_that_xgboost_cut_are_never_taken_for_missing(names, build, run, tmp_path):
    frame = pd.DataFrame({"town": pd.Categorical(names * 20)})
    frame.to_pickle(tmp_path / "frame")
    run(sys.executable, "-c", GARBLE, PYTHONPATH=build / "packages/xgboost-3.2.0")
    ours = pickle.loads(pickle.dumps(boost.Booster(model_file=tmp_path / "m.json")))
    np.testing.assert_allclose(ours.predict(frame), np.load(tmp_path / "expected.npy"), rtol=1e-5)
    with pytest.raises(stoker.InvalidArgument, match="garbled the categories of 'town'"):
        ours.predict(pd.DataFrame({"town": names[-1:]}))
    frame.to_csv(tmp_path / "new.csv", index=False)
    assert "town" in run("bin/stoker-boost", "predict", "m.json", "new.csv", status=1).stderr


def test_text_is_refused_where_a_model_has_only_codes():
    codes = pd.DataFrame({"colour": np.arange(60) % 3})
    booster = boost.train({}, boost.DMatrix(codes, codes["colour"], feature_types=["c"]), 3)
    np.testing.assert_array_equal(
        booster.predict(codes[2:3].astype(object)), booster.predict(codes)[2:3]
    )
    with pytest.raises(stoker.InvalidArgument, match="no names for the categories of 'colour'"):
        booster.predict(pd.DataFrame({"colour": ["red"]}))
