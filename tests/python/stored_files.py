"""Writes a file of each stored format with a released build: python stored_files.py BUILD FOLDER.

test_stored_files.py repeats the calls that are defined here, on what this wrote.
"""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

TILES = """#include "value.h"
kernel void tiles(global int* out) {
  for (volatile int wait = 0; wait < 3000; ++wait) {}
  for (int i = 0; i < EACH; ++i) out[get_global_id(0) * EACH + i] = VALUE;
}"""
SPIN = "kernel void spin(global int* out) { for (volatile int i = 0; i < 200; ++i) *out = 0; }"
TRAIN = "train rows.csv --target=y --valid=rows.csv --rounds=6 --early-stopping=5 subsample=0.8"
TUNE = "tune tiles.cl tiles --range=64/EACH --arg=out:y.npy:int32:64 --param=EACH=1,8,3"
PARAMETERS = {"objective": "multi:softprob", "num_class": 3, "max_depth": 2, "subsample": 0.8}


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
    for words in (TUNE, "bench cache", "tuning export export.json"):
        subprocess.run([build / "bin/stoker", *words.split()], check=True)
    shutil.copytree(Path(cache, "tuning"), "tuning")
    write_trees(build, stoker.boost)
    stoker.finish_builds()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_all(*(Path(word).resolve() for word in sys.argv[1:]), scratch)
