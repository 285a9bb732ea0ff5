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


_FRAME, SIGNAL_OF_DISCRETE = table(900, seed=3)
DISCRETE = (_FRAME[list("abcd")].to_numpy() * 3).round()


def objective_cases():
    """By name, the parameters and the matrix's arguments, for DISCRETE."""
    signal, random = SIGNAL_OF_DISCRETE, np.random.default_rng(0)
    size, is_high = np.exp(signal / 2), signal > 1
    weight = random.uniform(0.5, 2, len(signal))
    kind = random.integers(4, size=len(signal))
    times = {
        "label_lower_bound": np.where(kind == 1, 0, size),
        "label_upper_bound": np.choose(kind, [size, size, size * 2, np.inf]),
    }
    sizes = np.tile([1, 2, 7, 50, 90], 6)
    graded = {"label": np.digitize(signal, [0.5, 1.5, 2.5]), "group": sizes}
    binary = {"label": signal > 1.5, "group": sizes, "weight": weight[: len(sizes)]}

    def case(objective, label, metrics=None, **parameters):
        info = label if isinstance(label, dict) else {"label": label, "weight": weight}
        return {"objective": objective, **parameters} | (
            {"eval_metric": metrics.split()} if metrics else {}
        ), info

    return {
        "absolute": case("reg:absoluteerror", signal, "mape mae"),
        "huber": case("reg:pseudohubererror", signal, huber_slope=0.5),
        "median": case("reg:quantileerror", signal, quantile_alpha=0.5),
        "quantiles": case("reg:quantileerror", signal, quantile_alpha=[0.1, 0.5, 0.55]),
        "expectiles": case("reg:expectileerror", signal, expectile_alpha=[0.1, 0.5, 0.9]),
        "squared log": case("reg:squaredlogerror", size),
        "poisson": case("count:poisson", size.round()),
        "gamma": case("reg:gamma", size, "gamma-nloglik gamma-deviance"),
        "tweedie": case("reg:tweedie", size * is_high, tweedie_variance_power=1.3),
        "raw": case("binary:logitraw", is_high, "error@0.2 auc aucpr", scale_pos_weight=2),
        "hinge": case("binary:hinge", is_high),
        "targets": case("reg:squarederror", np.c_[signal, size], "mae rmse"),
        "labels": case(
            "binary:logistic", np.c_[is_high, signal < 0], "error auc logloss", scale_pos_weight=2
        ),
        "forest of classes": case(
            "multi:softprob", graded["label"], "aucpr mlogloss", num_class=4, num_parallel_tree=2
        ),
        "constrained": case("reg:squarederror", signal, interaction_constraints="[[0, 1], [1, 3]]"),
        "aft": case("survival:aft", times, "interval-regression-accuracy aft-nloglik"),
        "aft logistic": case(
            "survival:aft",
            times,
            "aft-nloglik",
            aft_loss_distribution="logistic",
            aft_loss_distribution_scale=0.7,
        ),
        "aft extreme": case("survival:aft", times, aft_loss_distribution="extreme"),
        "cox": case("survival:cox", {"label": np.where(kind == 0, -size, size)}),
        "ndcg": case("rank:ndcg", graded, "ndcg ndcg@5-"),
        "linear ndcg": case(
            "rank:ndcg",
            graded,
            ndcg_exp_gain=False,
            lambdarank_num_pair_per_sample=5,
            lambdarank_score_normalization=False,
        ),
        "map": case("rank:map", binary, "pre pre@3 map@4- map"),
        "pairwise": case("rank:pairwise", graded, lambdarank_normalization=False),
        "unbiased": case(
            "rank:ndcg", binary, "auc aucpr ndcg", lambdarank_unbiased=True, lambdarank_bias_norm=2
        ),
        "mean pairs": case("rank:ndcg", graded, lambdarank_pair_method="mean"),
    }
