"""The test loss of stoker.boost beside XGBoost's on every fifth row of five public tables."""

import argparse
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from sklearn.datasets import load_svmlight_file

import stoker.boost

Parameters = dict[str, Any]
BINARY: list[Parameters] = [{"objective": "binary:logistic"}, {"objective": "binary:hinge"}]
PRICES: list[Parameters] = [
    {"objective": "reg:squarederror"},
    {"objective": "reg:absoluteerror"},
    {"objective": "reg:pseudohubererror", "huber_slope": 30_000},
    {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.5, 0.9]},
    {"objective": "reg:expectileerror", "expectile_alpha": 0.8},
    {"objective": "reg:gamma"},
    {"objective": "reg:tweedie"},
    {"objective": "count:poisson"},
]
TABLES: dict[str, tuple[list[Parameters], str | int, dict[str, Any]]] = {
    "binary.train": (BINARY, 0, {"sep": "\t", "header": None}),
    "adult.csv": (BINARY, "income", {}),
    "housing.csv": (PRICES, "median_house_value", {}),
    "letter-recognition.data": ([{"objective": "multi:softprob"}], 0, {"header": None}),
    "agaricus.txt.train": (BINARY[:1], "", {}),
}


def read(path: Path, target: str | int, form: dict[str, Any]) -> tuple[Any, Any]:
    if target == "":
        data, labels = load_svmlight_file(path)
        return data, labels
    frame = pd.read_csv(path, **form)
    frame = frame.astype({name: "category" for name in frame if frame[name].dtype.kind == "O"})
    labels = frame.pop(target)
    return frame, np.asarray(labels.cat.codes if labels.dtype == "category" else labels)


def loss_of(library: Any, task: Parameters, data: Any, labels: Any) -> float:
    is_test = np.arange(len(labels)) % 5 == 4
    train, test = (
        library.DMatrix(data[rows], labels[rows], enable_categorical=True)
        for rows in (~is_test, is_test)
    )
    parameters = task | {"eta": 0.1}
    if task["objective"].startswith("multi"):
        parameters["num_class"] = labels.max() + 1
    history: dict[str, dict[str, list[float]]] = {}
    library.train(
        parameters, train, 200, evals=[(test, "test")], evals_result=history, verbose_eval=False
    )
    return next(iter(history["test"].values()))[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, ratios = parser.parse_args().folder, []
    for name, (tasks, target, form) in TABLES.items():
        data, labels = read(folder / name, target, form)
        for task in tasks:
            ours, theirs = (loss_of(it, task, data, labels) for it in (stoker.boost, xgboost))
            ratios.append(ours / theirs)
            what = f"{name:24} {task['objective']:21}"
            print(f"{what} {ours:.6g}, XGBoost {theirs:.6g}: {ours / theirs - 1:+.2%}")
    print(f"mean {statistics.mean(ratios) - 1:+.2%}")


if __name__ == "__main__":
    main()
