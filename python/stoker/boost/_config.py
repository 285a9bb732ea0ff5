"""A booster's parameters as XGBoost's JSON."""

import json
from typing import Any

import stoker
from stoker.boost import _parameters
from stoker.boost._trees import _Model

Pairs = list[tuple[str, str]]
_VERSION = 1


def encode(pairs: Pairs, model: _Model) -> str:
    """XGBoost's members tell the values in force, and `stoker` holds the parameters as given."""
    parsed, given = _parameters.parse(pairs), dict(pairs)
    saved = json.loads(model.slice(0, 0, 1).encode(True))["learner"] if model.outputs else {}
    objective = saved.get("objective", {"name": parsed.objective or model.objective})
    growth = dict(parsed.growth())
    aliases = {"learning_rate": "eta", "min_split_loss": "gamma"}
    aliases |= {"reg_lambda": "lambda", "reg_alpha": "alpha"}
    sizes = saved.get("learner_model_param", {}) | {"base_score": json.dumps(model.base_scores)}
    seed = given.get("seed", given.get("random_state", "0"))
    threads = given.get("nthread", given.get("n_jobs", "0"))
    general = {"seed": seed, "random_state": seed, "nthread": threads, "n_jobs": threads}
    learner: dict[str, Any] = {
        "generic_param": {"device": parsed.device or "auto", **general},
        "gradient_booster": {
            "name": "gbtree",
            "gbtree_model_param": {
                "num_parallel_tree": str(parsed.parallel_trees),
                "num_trees": str(model.trees),
            },
            "gbtree_train_param": {"tree_method": "hist"},
            "tree_train_param": growth | {alias: growth[name] for alias, name in aliases.items()},
        },
        "learner_model_param": sizes,
        "learner_train_param": {"booster": "gbtree", "objective": objective["name"]},
        "metrics": [{"name": name} for name in parsed.metrics_for(model)],
        "objective": objective,
    }
    return json.dumps({"learner": learner, "stoker": {"version": _VERSION, "parameters": pairs}})


def decode(text: str) -> Pairs:
    """From Stoker's or XGBoost's. Of XGBoost's, the growth, the objective and the metrics count."""
    config = json.loads(text)
    if "stoker" in config:
        if config["stoker"]["version"] > _VERSION:
            raise stoker.InvalidArgument("a later Stoker saved this configuration; upgrade")
        return [(name, value) for name, value in config["stoker"]["parameters"]]
    learner = config["learner"]
    forest, known = learner["gradient_booster"], dict(_parameters.parse(None).growth())
    pairs = [("booster", forest["name"]), ("objective", learner["objective"]["name"])]
    pairs += [("seed", learner["generic_param"]["seed"])]
    pairs += [
        (name, value) for name, value in forest.get("tree_train_param", {}).items() if name in known
    ]
    pairs += forest.get("dart_train_param", {}).items()
    for group in learner["objective"].values():
        pairs += group.items() if isinstance(group, dict) else ()
    pairs += [("num_parallel_tree", forest["gbtree_model_param"]["num_parallel_tree"])]
    return pairs + [("eval_metric", metric["name"]) for metric in learner["metrics"]]
