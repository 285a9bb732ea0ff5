"""What a `shap.TreeExplainer` becomes when it is given a model of Stoker's."""

import copy
import json
from typing import Any

import numpy as np
import shap

import stoker
from stoker.boost import _arrays, _frames
from stoker.boost._booster import Booster
from stoker.boost._data import DMatrix

# shap's names for the loss and for the unit of the margins, which it needs for other outputs.
_LOSSES = {
    "reg:squarederror": {"objective": "squared_error", "tree_output": "raw_value"},
    "reg:logistic": {"objective": "binary_crossentropy", "tree_output": "log_odds"},
    "binary:logistic": {"objective": "binary_crossentropy", "tree_output": "log_odds"},
}


class TreeExplainer(shap.TreeExplainer):  # type: ignore[misc]
    """Without background data the booster computes the values. With it shap does, from the trees.

    As for XGBoost, the rounds after the best one count only if `tree_limit` asks for them.
    """

    model: Any

    def __init__(
        self, model: Any, data: Any = None, model_output: str = "raw", *more: Any, **options: Any
    ) -> None:
        # A copy keeps the values in step with the trees that shap holds, if training goes on.
        booster = model if isinstance(model, Booster) else model.get_booster()
        whole = booster._fitted()
        self._booster = booster.copy()
        self._missing: float | None = getattr(model, "missing", None)
        self._trees_per_round = whole.trees // max(whole.rounds, 1)
        if not whole.trees:
            raise stoker.InvalidArgument("the model has no trees for shap to explain")
        if model_output == "predict_proba":
            model_output = "probability_doubled" if whole.outputs == 1 else "probability"
        masker = None if data is None else self._background(data)
        best = booster.attr("best_iteration")
        count = whole.trees if best is None else (int(best) + 1) * self._trees_per_round
        described = _described(self._booster)
        # shap finds the expected value here, from all the trees that it is given.
        used = described | {"trees": described["trees"][:count]}
        super().__init__(used, masker, model_output, *more, **options)
        if count < whole.trees:
            self.model = type(self.model)(described, self.data, self.data_missing, model_output)
            self.model.tree_limit = count
        self.model.original_model = self._booster
        if _arrays.is_frame(data) and not hasattr(self, "data_feature_names"):
            self.data_feature_names = list(data.columns)

    def __call__(self, X: Any, *arguments: Any, **options: Any) -> Any:
        explanation = super().__call__(X, *arguments, **options)
        if isinstance(X, DMatrix):
            explanation.data = X.get_data()
        return explanation

    def shap_values(
        self,
        X: Any,
        y: Any = None,
        tree_limit: int | None = None,
        approximate: bool = False,
        *more: Any,
        **options: Any,
    ) -> Any:
        if self.data is not None:
            rows = self._floats(X)
            return super().shap_values(rows, y, tree_limit, approximate, *more, **options)
        return self._computed(X, tree_limit, pred_contribs=True, approx_contribs=approximate)

    def shap_interaction_values(self, X: Any, y: Any = None, tree_limit: int | None = None) -> Any:
        if self.feature_perturbation != "tree_path_dependent":
            return super().shap_interaction_values(self._floats(X), y, tree_limit)
        return self._computed(X, tree_limit, pred_interactions=True)

    def _computed(self, X: Any, tree_limit: int | None, **flags: bool) -> Any:
        """In shap's shapes: without the bias, and with the outputs last if there are several."""
        if is_one_row := len(getattr(X, "shape", ())) == 1:
            X = X.to_frame().T.infer_objects() if hasattr(X, "to_frame") else X[None]
        matrix = X if isinstance(X, DMatrix) else DMatrix(X, missing=self._missing)
        self._require_order(matrix.feature_names)
        limit = self.model.tree_limit if tree_limit is None else tree_limit
        rounds = self._booster.num_boosted_rounds()
        if limit is not None and limit > 0:
            rounds = min(rounds, max(limit // self._trees_per_round, 1))
        found = self._booster.predict(
            matrix, iteration_range=(0, rounds), validate_features=False, strict_shape=True, **flags
        )
        found, sides = np.moveaxis(found, 1, -1), found.ndim - 2
        found = found[..., 0] if found.shape[-1] == 1 else found
        if len(found):
            bias = found[0, *[-1] * sides]
            self.expected_value = list(bias) if bias.ndim else bias
        values = found[:, *[slice(-1)] * sides]
        return values[0] if is_one_row else values

    def _background(self, data: Any) -> Any:
        if "c" in (self._booster.feature_types or ()):
            raise stoker.InvalidArgument(
                "background data is not supported for a model with categories, as shap cannot "
                "follow their splits; make the explainer without it"
            )
        is_masker = isinstance(data, shap.maskers.Masker)
        masker = copy.copy(data) if is_masker else shap.maskers.Independent(data)
        if isinstance(masker, shap.maskers.Independent):
            self._require_order(getattr(masker, "feature_names", None))
            masker.data = self._floats(masker.data)
        return masker

    def _floats(self, X: Any) -> _arrays.Floats:
        """The rows as shap's own code takes them: dense, and NaN where a value is missing."""
        if isinstance(X, DMatrix) or _arrays.is_sparse(X):
            raise stoker.InvalidArgument(
                "with background data, shap takes a dense array or a frame"
            )
        self._require_order(getattr(X, "columns", None))
        values, width = _arrays.as_floats(X, "the values"), self._booster.num_features()
        if values.shape[-1] != width:
            raise stoker.InvalidArgument(
                f"the data has {values.shape[-1]} features, and the model {width}"
            )
        return _frames.without(
            values, np.float32("nan" if self._missing is None else self._missing)
        )

    def _require_order(self, columns: Any) -> None:
        """shap labels the values by their places, so the columns cannot be matched by name."""
        names, own = [] if columns is None else list(map(str, columns)), self._booster.feature_names
        if own and names != own and sorted(names) == sorted(own):
            raise stoker.InvalidArgument(
                "shap needs the columns in the order of the model's feature_names"
            )


def _described(booster: Booster) -> dict[str, Any]:
    """The dictionary that shap takes for trees of any origin."""
    model = booster._fitted()
    forest = json.loads(model.encode(True))["learner"]["gradient_booster"]["model"]
    outputs = np.eye(model.outputs)
    trees = [
        _described_tree(tree, outputs[output])
        for output, tree in zip(forest["tree_info"], forest["trees"], strict=True)
    ]
    any_row = np.zeros((1, booster.num_features()), np.float32)
    base_margins = booster[:0].predict(any_row, output_margin=True).ravel()
    common = {"trees": trees, "base_offset": base_margins.astype(float), "input_dtype": np.float32}
    return common | _LOSSES.get(model.objective, {})


def _described_tree(tree: dict[str, Any], output: Any) -> dict[str, Any]:
    """`output` is 1 for the output that the tree adds to, and 0 for the others."""
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    numbers = np.array(tree["split_conditions"], np.float32)
    return {
        "children_left": left,
        "children_right": right,
        "children_default": np.where(tree["default_left"], left, right),
        "features": np.array(tree["split_indices"]),
        # shap sends a value that equals the threshold to the left, and the model to the right.
        "thresholds": np.nextafter(numbers, np.float32("-inf")).astype(float),
        "values": np.outer(np.where(left < 0, numbers, 0), output),
        "node_sample_weight": np.array(tree["sum_hessian"], float),
    }
