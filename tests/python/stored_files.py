"""Writes a file of each stored format with a released build: python stored_files.py BUILD FOLDER.

test_stored_files.py repeats the calls that are defined here, on what this wrote.
"""

import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import class2d_samples
import numpy as np
import pandas as pd
import scipy.sparse

TILES = """#include "value.h"
kernel void tiles(global int* out) {
  for (volatile int wait = 0; wait < 3000; ++wait) {}
  for (int i = 0; i < EACH; ++i) out[get_global_id(0) * EACH + i] = VALUE;
}"""
SPIN = "kernel void spin(global int* out) { for (volatile int i = 0; i < 200; ++i) *out = 0; }"
TRAIN = "train rows.csv --target=y --valid=rows.csv --rounds=6 --early-stopping=5 subsample=0.8"
TUNE = "tune tiles.cl tiles --range=64/EACH --arg=out:y.npy:int32:64 --param=EACH=1,8,3"
PARAMETERS = {"objective": "multi:softprob", "num_class": 3, "max_depth": 2, "subsample": 0.8}
FILL = "kernel void fill(global int* out) { out[get_global_id(0)] = VALUE; }"
CLASSIFY = "--i a.star --o run --K 5 --iter 9 --ctf --norm --scale --maxsig 5 --random_seed 1"
# The classes are regrouped after this iteration, which takes all of the saved state.
SAVED_ITERATION = 4


def write_inputs(folder):
    (folder / "tiles.cl").write_text(TILES)
    (folder / "value.h").write_text("#define VALUE 7\n")
    rows = [
        (
            f"{n * 37 % 101 / 10}" if n % 11 else "",
            "abcd"[n * n % 7 % 4],
            (n * 37 % 101 + n % 7) // 36,
        )
        for n in range(120)
    ]
    text = "".join(f"{x},{kind},{('low', 'mid', 'top')[y]}\n" for x, kind, y in rows)
    (folder / "rows.csv").write_text("x,kind,y\n" + text)


def table():
    rows = pd.read_csv("rows.csv").astype({"kind": "category"})
    return rows[["x", "kind"]], rows["y"]


def search(stoker, size):
    """Gives the chosen tile, the trials and what that tile writes."""
    queue = stoker.Queue()
    out = queue.upload(np.zeros(size, np.int32))

    def run(knobs, program):
        queue.launch(program.kernel("tiles"), size // knobs["EACH"], out, group=1)

    options = {"size": size, "source": Path("tiles.cl"), "constraints": ["EACH > 0"]}
    best = stoker.autotune(queue, "fill", {"EACH": [1, 8, 3]}, run, buffers=[out], **options)
    run(best.configuration, best.program)
    return best.configuration["EACH"], best.trials, queue.download(out)


def explore_groups(stoker):
    queue = stoker.Queue()
    kernel, out = queue.device.kernel(SPIN, "spin"), queue.allocate(1, np.int32)
    for _ in range(60):
        queue.launch(kernel, 2**14, out)
        queue.finish()


def train(xgb, **options):
    X, y = table()
    data = xgb.DMatrix(X, y.astype("category").cat.codes)
    return xgb.train(PARAMETERS, data, 6, [(data, "all")], verbose_eval=False, **options)


def write_trees(build, xgb):
    def command(words):
        return subprocess.check_output([build / "bin/stoker-boost", *words.split()], text=True)

    # After six rounds, each checkpoint is still that of the fourth.
    command(f"{TRAIN} --model=model.ubj --checkpoint=checkpoint.json --checkpoint-every=4")
    Path("model-predictions.txt").write_text(command("predict model.ubj rows.csv --target=y"))
    booster = train(xgb, checkpoint="python-checkpoint.ubj", checkpoint_every=4)
    X, y = table()
    options = {"n_estimators": 3, "max_depth": 2, "early_stopping_rounds": 2}
    size = X["x"].fillna(5)
    pickles = {
        "booster": booster,
        "classifier": xgb.XGBClassifier(**options).fit(X, y, eval_set=[(X, y)], verbose=False),
        "regressor": xgb.XGBRegressor(**options).fit(X, size, eval_set=[(X, size)], verbose=False),
    }
    for name, model in pickles.items():
        Path(f"{name}.pickle").write_bytes(pickle.dumps(model))
    predictions = {name: model.predict(X).tolist() for name, model in pickles.items()}
    Path("predictions.json").write_text(json.dumps(predictions) + "\n")


def matrices(xgb):
    X, y = table()
    labels, rows = y.astype("category").cat.codes, np.arange(len(y))
    sparse = scipy.sparse.csr_array(np.c_[X["x"].fillna(0), rows % 3])
    return {
        "dense": xgb.DMatrix(X, labels, weight=1 + rows % 2, base_margin=rows / 100),
        "sparse": xgb.DMatrix(sparse, labels, qid=rows // 10, feature_weights=[1, 2]),
    }


def write_more_of_the_trees(xgb):
    for name, matrix in matrices(xgb).items():
        matrix.save_binary(f"{name}.matrix")
    Path("config.json").write_text(xgb.Booster(PARAMETERS | {"eta": 0.125}).save_config() + "\n")
    X, y = table()
    options, codes = {"n_estimators": 3, "max_depth": 2}, y.astype("category").cat.codes
    models = {
        "ranker": xgb.XGBRanker(**options).fit(X, codes, qid=np.arange(len(y)) // 10),
        "forest": xgb.XGBRFRegressor(**options).fit(X, codes),
    }
    predicted = {name: (model, model.predict(X).tolist()) for name, model in models.items()}
    Path("more-estimators.pickle").write_bytes(pickle.dumps(predicted))
    Path("categories.pickle").write_bytes(pickle.dumps(xgb.DMatrix(X).get_categories()))


def write_pickled_kernels(stoker):
    best = stoker.autotune(stoker.Queue(), "pickled", {"VALUE": [7]}, lambda *_: None, source=FILL)
    Path("kernels.pickle").write_bytes(pickle.dumps((best, best.program.kernel("fill"))))


def write_profile(build):
    stoker, trace = build / "bin/stoker", Path("profile.json").resolve()
    recording = [stoker, "profile", "-o", trace, "--", "./plain_opencl", "commands"]
    subprocess.run(recording, cwd=build / "tests", check=True)
    Path("report.json").write_bytes(subprocess.check_output([stoker, "report", trace, "--json"]))


def write_classification(build):
    folder = Path("class2d")
    folder.mkdir()
    class2d_samples.write_particles(folder)
    command = [build / "bin/stoker-class2d", *CLASSIFY.split()]
    printed = subprocess.check_output(command, cwd=folder, stderr=subprocess.STDOUT, text=True)
    assert re.search(f"Iteration {SAVED_ITERATION}/.* regrouped", printed)
    saved = {f"{SAVED_ITERATION:03}_{it}" for it in ("data.star", "optimiser.star", "stoker.cbor")}
    kept = {*saved, f"{SAVED_ITERATION + 1:03}_classes.mrcs"}
    for path in folder.glob("run_*"):
        if path.name.removeprefix("run_it") not in kept:
            path.unlink()


def write_all(build, folder, cache):
    folder.mkdir(parents=True)
    os.chdir(folder)
    os.environ |= {"STOKER_DEVICE": "opencl:cpu", "STOKER_CACHE_DIR": cache}
    sys.path.insert(0, str(build / "python"))
    import stoker
    import stoker.boost

    write_inputs(Path())
    search(stoker, 64)
    explore_groups(stoker)
    # On a busy machine `bench cache` may store nothing. The tests then fail, so write it all again.
    for words in (TUNE, "bench cache", "tuning export export.json"):
        subprocess.run([build / "bin/stoker", *words.split()], check=True)
    shutil.copytree(Path(cache, "tuning"), "tuning")
    write_trees(build, stoker.boost)
    write_more_of_the_trees(stoker.boost)
    write_pickled_kernels(stoker)
    write_profile(build)
    write_classification(build)
    stoker.finish_builds()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_all(*(Path(word).resolve() for word in sys.argv[1:]), scratch)
