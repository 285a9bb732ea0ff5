"""Trains a small model for each objective, and prints a digest of it and its results."""

import hashlib

from boost_data import DISCRETE, objective_cases

from stoker import boost

DRAWN = {
    "colsample_bytree": 0.8,
    "colsample_bynode": 0.7,
    "feature_weights": [4, 3, 2, 1],
    "rate_drop": 0.3,
}
CASES = objective_cases()
CASES["constrained"][0].update(DRAWN)
for name in "huber", "forest of classes":
    CASES[name][0].update(sampling_method="gradient_based")
UPDATE = {"process_type": "update", "updater": "refresh,prune", "gamma": 1}

for name, (parameters, info) in CASES.items():
    data, history = boost.DMatrix(DISCRETE, **info), {}
    options = {"evals": [(data, "all")], "evals_result": history, "verbose_eval": False}
    # Eight rounds are enough for a GPU to replay its trees.
    booster = boost.train(parameters | {"max_depth": 2, "subsample": 0.8}, data, 8, **options)
    results = bytes(booster.save_raw()) + booster.predict(data).tobytes() + repr(history).encode()
    if name == "labels":
        results += boost.train(UPDATE, data, 8, xgb_model=booster).save_raw()
    print(name, hashlib.sha256(results).hexdigest())
