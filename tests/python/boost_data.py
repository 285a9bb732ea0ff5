"""Made-up tables for the tests of the trees."""

import numpy as np
import pandas as pd

OBJECTIVES = [
    "reg:squarederror",
    "reg:absoluteerror",
    "reg:logistic",
    "binary:logistic",
    "multi:softprob",
    "multi:softmax",
    "count:poisson",
]
SAMPLED = {"subsample": 0.7, "colsample_bytree": 0.9, "colsample_bynode": 0.7, "seed": 5}


def table(rows=2000, seed=0):
    """A frame with missing values and categories, and a number that depends on all its columns."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(rows, 4)).astype(np.float32)
    few, many = random.integers(3, size=rows), random.integers(300, size=rows)
    signal = numbers[:, 0] * numbers[:, 1] + np.sin(2 * numbers[:, 2]) + (few == 1) + many % 2
    is_missing = random.random(rows) < 0.2
    numbers[is_missing, 3] = np.nan
    frame = pd.DataFrame(numbers, columns=list("abcd"))
    frame["few"] = pd.Categorical.from_codes(few, ["red", "green", "blue"])
    frame["many"] = pd.Categorical.from_codes(np.where(many == 7, -1, many), range(0, 3000, 10))
    return frame, (signal + is_missing + random.normal(size=rows) / 4).astype(np.float32)


def task(objective, signal):
    """Parameters and labels."""
    if objective.startswith("multi"):
        return {"objective": objective, "num_class": 3}, np.digitize(signal, [0.5, 1.5])
    labels = {
        "reg:logistic": 1 / (1 + np.exp(-signal)),
        "binary:logistic": signal > 1,
        "count:poisson": np.exp(signal / 2).round(),
    }
    return {"objective": objective}, labels.get(objective, signal)
