"""Every file that a release has stored opens whole. stored_files.py wrote these."""

import json
import pickle
import shutil
from pathlib import Path

import mrcfile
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


def releases_with(name):
    """A test of a format that came after the first release takes the releases that wrote it."""
    found = [it for it in RELEASES if (it / name).exists()]
    assert RELEASES[-1] in found
    return pytest.mark.parametrize("release", found, ids=lambda path: path.name, indirect=True)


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


@releases_with("more-estimators.pickle")
def test_the_other_estimators_and_the_categories_open_whole():
    X, _ = stored_files.table()
    for model, expected in unpickled("more-estimators").values():
        np.testing.assert_allclose(model.predict(X), expected, rtol=1e-6)
        assert model.get_params()["max_depth"] == 2
    assert unpickled("categories").to_arrow()[1][1].to_pylist() == list(X["kind"].cat.categories)


@releases_with("dense.matrix")
def test_saved_matrices_open_whole():
    def contents(matrix):
        fields = ("label", "weight", "base_margin", "feature_weights")
        return [
            matrix.get_data().toarray().tolist(),
            [matrix.get_float_info(it).tolist() for it in fields],
            matrix.get_group().tolist(),
            (matrix.feature_names, matrix.feature_types, matrix.get_categories().to_arrow()),
        ]

    for name, expected in stored_files.matrices(xgb).items():
        assert contents(xgb.DMatrix(f"{name}.matrix")) == contents(expected)


@releases_with("config.json")
def test_a_saved_configuration_sets_its_parameters():
    booster = xgb.Booster()
    booster.load_config(Path("config.json").read_text())
    assert (
        booster.save_config() == xgb.Booster(stored_files.PARAMETERS | {"eta": 0.125}).save_config()
    )


@releases_with("kernels.pickle")
def test_a_pickled_search_and_kernel_run():
    best, kernel = unpickled("kernels")
    assert (best.configuration, len(best.trials)) == ({"VALUE": 7}, 1)
    queue = library.Queue()
    for each in kernel, best.program.kernel("fill"):
        out = queue.upload(np.zeros(3, np.int32))
        queue.launch(each, 3, out)
        assert queue.download(out).tolist() == [7, 7, 7]


@releases_with("profile.json")
def test_a_profile_gives_the_releases_measurements(stoker):
    """The advice may improve, and a row may gain fields."""
    now = json.loads(stoker("report", "profile.json", "--json").stdout)
    then = json.loads(Path("report.json").read_text())
    for name in ("wall_seconds", "device_busy_seconds", "peak_memory_bytes"):
        assert now[name] == pytest.approx(then[name])
    for name in ("kernels", "transfers"):
        assert then[name]
        for row, old in zip(now[name], then[name], strict=True):
            assert {field: row[field] for field in old} == pytest.approx(old)


@releases_with("class2d")
def test_a_classification_goes_on_to_the_releases_averages(run):
    saved = stored_files.SAVED_ITERATION
    words = ["--continue", f"run_it{saved:03}_optimiser.star", "--o", "on"]
    run("bin/stoker-class2d", *words, before=["env", "-C", "class2d"])
    found, expected = (
        mrcfile.read(f"class2d/{root}_it{saved + 1:03}_classes.mrcs") for root in ("on", "run")
    )
    np.testing.assert_allclose(found, expected, atol=1e-3)
