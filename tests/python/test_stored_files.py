"""Every file that a release has stored opens whole. stored_files.py wrote these."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import stored_files

import stoker as library
import stoker.boost as xgb

RELEASES = sorted((Path(__file__).parent / "stored").glob("[0-9]*"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name, autouse=True)
def release(request, tmp_path, monkeypatch):
    """A copy of the release's folder is the working folder, and the cache folder too."""
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STOKER_DEVICE", "opencl:cpu")


def results_in(*paths):
    results = [it for path in paths for it in json.loads(Path(path).read_text())["results"]]
    return sorted(results, key=lambda it: it["key"]["name"])


def test_the_tuning_store_opens_whole(stoker):
    files = sorted(Path("tuning").iterdir())
    listed = json.loads(stoker("tuning", "list", "--json", STOKER_CACHE_DIR=".").stdout)["results"]
    assert sorted(it["kind"] for it in listed) == ["cache", "group", "search", "search"]
    stoker("tuning", "export", "again.json", STOKER_CACHE_DIR=".")
    assert results_in("again.json") == results_in("export.json")
    # A result that is read and stored again has the same name, by which it is found, and trials.
    for path in files:
        stoker("tuning", "import", path, STOKER_CACHE_DIR="copy")
        assert results_in("copy" / path) == results_in(path)


@pytest.fixture
def own_results(stoker):
    """The release's results, as if this machine had measured them."""
    info = library.Device.select().info
    device = {"device": f"{info.name}, {info.compute_units} units", "driver": info.driver}
    for path in Path("tuning").iterdir():
        document = json.loads(path.read_text())
        document["results"][0]["key"] |= device
        path.write_text(json.dumps(document))
        stoker("tuning", "import", path, STOKER_CACHE_DIR="own")
    library.configure_builds(cache_dir="own")
    yield results_in(*Path("own/tuning").iterdir())
    library.configure_builds()


def test_stored_results_are_found_and_a_winner_is_checked(stoker, own_results):
    cache, search, _, _ = own_results
    for size, expected in [(64, 8), (61, 1)]:
        tile, trials, written = stored_files.search(library, size)
        assert (tile, written.tolist()) == (expected, [7] * size)
        assert [it.seconds for it in trials] == [it["seconds"] for it in search["trials"]]
    stored_files.explore_groups(library)
    assert library.cache_bytes(library.Device.select()) == int(cache["best"]["bytes"])
    report = json.loads(stoker(*stored_files.TUNE.split(), "--json", STOKER_CACHE_DIR="own").stdout)
    assert report["resumed"] == report["evaluations"] == 3
    now = results_in(*Path("own/tuning").iterdir())
    assert [it["key"] for it in now] == [it["key"] for it in own_results]
    assert now[2] == own_results[2], "the groups were explored again"


def test_the_commands_checkpoint_resumes_to_the_releases_model(run):
    words = [*stored_files.TRAIN.split(), "--model=new.json", "--checkpoint=checkpoint.json"]
    report = json.loads(run("bin/stoker-boost", *words, "--json").stdout)
    assert (report["rounds"], len(report["history"]["train"]["mlogloss"])) == (6, 2)
    for model in ("new.json", "model.ubj"):
        printed = run("bin/stoker-boost", "predict", model, "rows.csv", "--target=y").stdout
        assert printed == Path("model-predictions.txt").read_text()


def test_the_packages_checkpoint_resumes_to_the_releases_model():
    history = {}
    booster = stored_files.train(xgb, checkpoint="python-checkpoint.ubj", evals_result=history)
    assert (booster.num_boosted_rounds(), len(history["all"]["mlogloss"])) == (6, 2)
    expected = json.loads(Path("predictions.json").read_text())["booster"]
    np.testing.assert_allclose(booster.predict(stored_files.table()[0]), expected, rtol=1e-6)


def unpickled(name):
    return pickle.loads(Path(f"{name}.pickle").read_bytes())


def test_pickled_models_open_whole():
    X, y = stored_files.table()
    expected = json.loads(Path("predictions.json").read_text())
    booster, classifier, regressor = map(unpickled, ["booster", "classifier", "regressor"])
    np.testing.assert_allclose(booster.predict(X), expected["booster"], rtol=1e-6)
    np.testing.assert_allclose(regressor.predict(X), expected["regressor"], rtol=1e-6)
    assert classifier.predict(X).tolist() == expected["classifier"]
    assert (booster.num_boosted_rounds(), booster.feature_names) == (6, ["x", "kind"])
    assert classifier.classes_.tolist() == ["low", "mid", "top"]
    for estimator, labels in [(classifier, y), (regressor, X["x"].fillna(5))]:
        assert (estimator.get_params()["max_depth"], estimator.best_iteration) == (2, 2)
        fresh = type(estimator)(n_estimators=3, max_depth=2, early_stopping_rounds=2)
        for each in estimator, fresh:
            each.fit(X, labels, eval_set=[(X, labels)], verbose=False)
        assert estimator.get_booster().save_raw() == fresh.get_booster().save_raw()
