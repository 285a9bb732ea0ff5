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

TABLES: dict[str, tuple[str, str | int, dict[str, Any]]] = {
    "binary.train": ("binary:logistic", 0, {"sep": "\t", "header": None}),
    "adult.csv": ("binary:logistic", "income", {}),
    "housing.csv": ("reg:squarederror", "median_house_value", {}),
    "letter-recognition.data": ("multi:softprob", 0, {"header": None}),
    "agaricus.txt.train": ("binary:logistic", "", {}),
}


def read(path: Path, target: str | int, form: dict[str, Any]) -> tuple[Any, Any]:
    if target == "":
        data, labels = load_svmlight_file(path)
        return data, labels
    frame = pd.read_csv(path, **form)
    frame = frame.astype({name: "category" for name in frame if frame[name].dtype.kind == "O"})
    labels = frame.pop(target)
    return frame, np.asarray(labels.cat.codes if labels.dtype == "category" else labels)


def loss_of(library: Any, objective: str, data: Any, labels: Any) -> float:
    is_test = np.arange(len(labels)) % 5 == 4
    train, test = (
        library.DMatrix(data[rows], labels[rows], enable_categorical=True)
        for rows in (~is_test, is_test)
    )
    parameters: dict[str, Any] = {"objective": objective, "eta": 0.1}
    if objective.startswith("multi"):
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
    for name, (objective, target, form) in TABLES.items():
        data, labels = read(folder / name, target, form)
        ours, theirs = (loss_of(it, objective, data, labels) for it in (stoker.boost, xgboost))
        ratios.append(ours / theirs)
        print(f"{name:24} {ours:.6g}, XGBoost {theirs:.6g}: {ours / theirs - 1:+.2%}")
    print(f"mean {statistics.mean(ratios) - 1:+.2%}")


if __name__ == "__main__":
    main()
