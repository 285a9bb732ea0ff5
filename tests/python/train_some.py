"""Trains small models that reach every kernel of the trees, and prints a digest of each.

train_some.py DEVICE ROWS
"""

import hashlib
import sys

import numpy as np
from boost_data import SAMPLED, table, task

from stoker import boost

CASES = [
    {"objective": "multi:softprob", "max_depth": 4, "eval_metric": ["auc", "mlogloss"]},
    {"objective": "reg:absoluteerror", "max_bin": 700, "max_depth": 7},
    {"objective": "count:poisson", "grow_policy": "lossguide", "max_leaves": 7},
]


def digests(device, rows):
    frame, signal = table(rows)
    weight = np.random.default_rng(1).integers(0, 4, rows)
    for case in CASES:
        usual, labels = task(case["objective"], signal)
        data = boost.DMatrix(frame, labels, weight=weight)
        parameters = usual | SAMPLED | case | {"device": device}
        model, scores = None, {}
        # The second round starts from the margins of a model.
        for _ in range(2):
            options = {"evals": [(data, "all")], "evals_result": scores, "verbose_eval": False}
            model = boost.train(parameters, data, 1, xgb_model=model, **options)
        for result in model.save_raw(), model.predict(frame), repr(scores).encode():
            yield hashlib.sha256(result).hexdigest()

    # A GPU replays a graph for each tree, and downloads eight small trees together, fewer larger
    # ones, and the largest singly.
    few = boost.DMatrix(frame[["few", "many"]], signal)
    for depth, rounds in (3, 21), (9, 6), (12, 2):
        model = boost.train({"max_depth": depth, "device": device}, few, rounds)
        yield hashlib.sha256(model.save_raw()).hexdigest()

    # Rows that local memory does not hold have a kernel of their own.
    wide = np.random.default_rng(0).normal(size=(203, 100)).astype("f4")
    model = boost.train({"max_depth": 2, "device": device}, boost.DMatrix(wide, wide[:, 99]), 1)
    yield hashlib.sha256(model.inplace_predict(wide)).hexdigest()


if __name__ == "__main__":
    print(*digests(sys.argv[1], int(sys.argv[2])), sep="\n")
