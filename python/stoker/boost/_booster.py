import copy
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import EllipsisType
from typing import IO, Any

import numpy as np

import stoker
from stoker.boost import _arrays, _config, _dump, _parameters
from stoker.boost._columns import Categories
from stoker.boost._data import DMatrix
from stoker.boost._prediction import Predictions, explanation_for
from stoker.boost._session import Metric, Objective, Session, scores_by
from stoker.boost._trees import _Feature, _Model, _Part, _Task, _Trainer, _write_atomically

ModelFile = str | os.PathLike[str] | bytes | bytearray
_PICKLE_VERSION = 2
_NO_LAST_ROUND = 2**31
_ETA = {"eta", "learning_rate"}
_NO_UPDATE = [("process_type", "default"), ("updater", "")]


class Booster:
    """A model. `model_file` is XGBoost's JSON or UBJSON, as a path or as bytes.

    `update`, `boost` and `eval` keep their data on the device, until `reset` or the booster's end.
    The first matrix of `cache` lets a booster without a model predict its base score.
    """

    def __init__(
        self,
        params: _parameters.Given = None,
        cache: Sequence[DMatrix] | None = None,
        model_file: "ModelFile | Booster | None" = None,
    ) -> None:
        self._parameters: list[tuple[str, str]] = []
        self._device = ""
        self._rank = 0  # among the workers that are training it
        self._cache = list(cache or ())
        self._session: Session | None = None
        # Under process_type=update, the model that the rounds take their trees from.
        self._original: _Model | None = None
        self._take(_Model())
        self.set_param(params)
        if isinstance(model_file, Booster):
            self._take(_Model(model_file._model))
        elif model_file is not None:
            self.load_model(model_file)

    def set_param(self, params: _parameters.Given | str, value: Any = None) -> None:
        """For later rounds. A change of any but `eta` makes the next one bin the data again."""
        pairs = _parameters.as_text({params: value} if isinstance(params, str) else params)
        names = {name for name, _ in pairs}
        merged = [it for it in self._parameters if it[0] not in names - {"eval_metric"}] + pairs
        parsed = _parameters.parse(merged)
        if self._session and names <= _ETA:
            self._session.trainer.set_eta(parsed.eta)
        elif not set(pairs) <= set(self._parameters):
            self._end_session()
        self._parameters, self._device, self._updates = merged, parsed.device, parsed.updates
        if not parsed.updates:
            self._original = None

    def save_config(self) -> str:
        """Its parameters, as JSON that `load_config` takes."""
        return _config.encode(self._parameters, self._model)

    def load_config(self, config: str) -> None:
        """Sets the parameters from what `save_config` gave."""
        self.set_param(_config.decode(config))

    def update(self, dtrain: DMatrix, iteration: int, fobj: Objective | None = None) -> None:
        """Adds a round. `fobj(margins, dtrain)` gives the gradients and the hessians.

        Under `process_type=update` the model has only the rounds that have been updated so far.
        """
        session = self._session_for(dtrain, fobj is not None)
        session.trainer.grow_round(*session.gradients_by(fobj))

    def boost(self, dtrain: DMatrix, iteration: int, grad: Any, hess: Any) -> None:
        """Adds a round that follows these gradients. The rows' weights are not applied to them."""
        session = self._session_for(dtrain, True)
        session.trainer.grow_round(*session.checked(grad, hess))

    def eval_set(
        self,
        evals: Sequence[tuple[DMatrix, str]],
        iteration: int = 0,
        feval: Metric | None = None,
        output_margin: bool = True,
    ) -> str:
        """The metrics on each named matrix, as one line of text."""
        scores = [
            f"{name}-{metric}:{score!r}"
            for matrix, name in evals
            for metric, score in self._scores(matrix, feval, output_margin).items()
        ]
        return "\t".join([f"[{iteration}]", *scores])

    def eval(self, data: DMatrix, name: str = "eval", iteration: int = 0) -> str:
        """The metrics on one matrix, as one line of text."""
        return self.eval_set([(data, name)], iteration)

    def reset(self) -> "Booster":
        """Gives up the data that it keeps."""
        self._end_session()
        self._cache = []
        return self

    def predict(
        self,
        data: Any,
        output_margin: bool = False,
        *,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: tuple[int, int] = (0, 0),
        strict_shape: bool = False,
    ) -> Any:
        """From a DMatrix, or from what one takes. A device's float32 array gives one too.

        Columns go by their names, or without `validate_features` by their places.
        """
        matrix = data if isinstance(data, DMatrix) else DMatrix(data)
        kind = explanation_for(pred_leaf, pred_contribs, approx_contribs, pred_interactions)
        is_plain = kind is None and not any(iteration_range) and not strict_shape
        if is_plain and self._session and self._session.trains_on(matrix):
            return self._session.predictions(None, output_margin, self._gives_classes())
        model = self._fitted()
        if not validate_features:
            matrix = copy.copy(matrix)
            matrix.feature_names = None
        matrix._require_codes(self._features, self._coded)
        rounds = iteration_range[0], iteration_range[1] or model.rounds
        device = _arrays.device_of(matrix._data) or _parameters.select_device(self._device)
        if kind is None:
            return self._predictions.predict(device, matrix, rounds, output_margin, strict_shape)
        return self._predictions.explain(device, matrix, rounds, kind, strict_shape)

    def inplace_predict(
        self,
        data: Any,
        *,
        iteration_range: tuple[int, int] = (0, 0),
        predict_type: str = "value",
        missing: float | None = None,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
    ) -> Any:
        """Predicts from an array or a frame, without a DMatrix. The type is `value` or `margin`."""
        if predict_type not in ("value", "margin"):
            raise stoker.InvalidArgument(f"predict_type is value or margin, not {predict_type!r}")
        if isinstance(data, np.ndarray) and data.ndim == 1 and self.num_features() == 1:
            data = data[:, None]
        return self.predict(
            DMatrix(data, missing=missing, base_margin=base_margin),
            predict_type == "margin",
            validate_features=validate_features,
            iteration_range=iteration_range,
            strict_shape=strict_shape,
        )

    def save_model(self, fname: str | os.PathLike[str]) -> None:
        """As UBJSON if the name ends in .ubj, and else as JSON."""
        self._fitted().save(Path(fname).expanduser())

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        """The model's file as bytes, in the format `ubj` or `json`."""
        if raw_format not in ("json", "ubj"):
            raise stoker.InvalidArgument(f"the format is json or ubj, not {raw_format!r}")
        return bytearray(self._fitted().encode(raw_format == "json"))

    def load_model(self, fname: ModelFile) -> None:
        """Replaces the model with that of a file, or of a file's bytes."""
        if isinstance(fname, bytes | bytearray):
            self._take(_Model.decode(bytes(fname)))
        else:
            self._take(_Model.load(Path(fname).expanduser()))
        self._session = self._original = None

    def get_dump(
        self, fmap: _dump.FeatureMap = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Each tree as text, json or dot."""
        if dump_format not in _dump.WRITERS:
            raise stoker.InvalidArgument(f"the format is text, json or dot, not {dump_format!r}")
        trees = _dump.trees_of(self._fitted(), fmap)
        return [_dump.WRITERS[dump_format](nodes, with_stats) for _, nodes in trees]

    def dump_model(
        self,
        fout: str | os.PathLike[str] | IO[str],
        fmap: _dump.FeatureMap = "",
        with_stats: bool = False,
        dump_format: str = "text",
    ) -> None:
        """Writes the trees of `get_dump` to a file, for people to read. It cannot be loaded."""
        trees = self.get_dump(fmap, with_stats, dump_format)
        text = "".join(f"booster[{place}]:\n{tree}" for place, tree in enumerate(trees))
        if dump_format == "json":
            text = "[\n" + ",\n".join(trees) + "\n]"
        if isinstance(fout, str | os.PathLike):
            _write_atomically(Path(fout).expanduser(), text.encode())
        else:
            fout.write(text)

    def trees_to_dataframe(self, fmap: _dump.FeatureMap = "") -> Any:
        """A pandas frame with a row for each node of each tree."""
        return _dump.as_frame(_dump.trees_of(self._fitted(), fmap))

    def get_score(
        self, fmap: _dump.FeatureMap = "", importance_type: str = "weight"
    ) -> dict[str, float]:
        """For the features that some split uses: weight, gain, cover, total_gain or total_cover."""
        scores, uses = self._fitted().importance(importance_type), self._model.importance("weight")
        features = zip(_dump.features_of(self._model, fmap), scores, uses, strict=False)
        return {name: score for (name, _), score, count in features if count}

    def get_fscore(self, fmap: _dump.FeatureMap = "") -> dict[str, float]:
        """How many splits use each feature."""
        return self.get_score(fmap)

    def get_split_value_histogram(
        self,
        feature: str,
        fmap: _dump.FeatureMap = "",
        bins: int | None = None,
        as_pandas: bool = True,
    ) -> Any:
        """The upper edge and the count of each bin that has some of the feature's thresholds."""
        return _dump.histogram_of(_dump.trees_of(self._fitted(), fmap), feature, bins, as_pandas)

    def num_boosted_rounds(self) -> int:
        """The number of rounds in the model."""
        return self._session.trainer.round if self._session else self._held.rounds

    def num_features(self) -> int:
        """The number of features that the model takes."""
        return self._held.width

    @property
    def feature_names(self) -> list[str] | None:
        return [feature.name for feature in self._features if feature.name] or None

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        count = self.num_features()
        if names is not None and (len(names) != count or len(set(names) - {""}) != count):
            raise stoker.InvalidArgument(f"each of the {count} features needs a name of its own")
        self._describe_features("name", names)

    @property
    def feature_types(self) -> list[str] | None:
        return [feature.type for feature in self._features if feature.type] or None

    @feature_types.setter
    def feature_types(self, types: Sequence[str] | None) -> None:
        were_codes = [it.type == "c" for it in self._features]
        if [it == "c" for it in types or [""] * len(were_codes)] != were_codes or "" in (
            types or ()
        ):
            raise stoker.InvalidArgument("each feature needs a type, and categories must stay so")
        self._describe_features("type", types)

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """The result has `to_arrow`, whatever `export_to_arrow` is."""
        return Categories(self._features)

    @property
    def best_iteration(self) -> int:
        return int(self._early("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, iteration: int) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        return float(self._early("best_score"))

    @best_score.setter
    def best_score(self, score: float) -> None:
        self.set_attr(best_score=score)

    def attributes(self) -> dict[str, str]:
        """The named texts that are saved with the model."""
        return self._held.attributes

    def attr(self, key: str) -> str | None:
        """One of the attributes, or None if it is not set."""
        return self.attributes().get(key)

    def set_attr(self, **attributes: Any) -> None:
        """Sets attributes, which are saved with the model. None removes one."""
        merged = self.attributes() | attributes
        self._held.attributes = {key: str(it) for key, it in merged.items() if it is not None}

    def copy(self) -> "Booster":
        """A booster of its own, with the same model and parameters."""
        return Booster(self._parameters, model_file=self)

    def __getitem__(self, rounds: int | slice | EllipsisType) -> "Booster":
        chosen = range(self.num_boosted_rounds())[slice(None) if rounds is ... else rounds]
        chosen = range(chosen, chosen + 1) if isinstance(chosen, int) else chosen
        if chosen.step < 1:
            raise stoker.InvalidArgument("a slice of a model cannot go backwards")
        part = Booster(self._parameters)
        part._take(self._fitted().slice(chosen.start, chosen.stop, chosen.step))
        return part

    def __iter__(self) -> Iterator["Booster"]:
        return (self[place] for place in range(self.num_boosted_rounds()))

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": _PICKLE_VERSION,
            "parameters": self._parameters,
            "model": self._model.outputs and self.save_raw(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > _PICKLE_VERSION:
            raise stoker.InvalidArgument("a later Stoker pickled this booster; upgrade")
        parameters = {"device": state["device"]} if state["version"] == 1 else state["parameters"]
        Booster.__init__(self, parameters, model_file=state["model"] or None)

    @property
    def _model(self) -> _Model:
        """With every round so far. That takes a copy, so it is made only when asked for."""
        if self._session and self._session.trainer.round != self._held.rounds:
            model = self._session.trainer.model()
            model.attributes = self._held.attributes
            self._take(model)
        return self._held

    def _take(self, model: _Model) -> None:
        self._held, self._predictions = model, Predictions(model)
        # Its base scores are only a guess, until the first round shows what the objective is.
        self._is_guess = False
        self._coded = sorted(model.split_by_codes())

    @property
    def _features(self) -> list[_Feature]:
        return self._predictions.features

    def _describe_features(self, field: str, values: Sequence[str] | None) -> None:
        self._end_session()
        features = self._held.features
        for place, feature in enumerate(features):
            setattr(feature, field, "" if values is None else str(values[place]))
        self._held.features = features
        self._take(self._held)

    def _begin_session(self, session: Session, start: _Model) -> None:
        if session.trainer.updates and self._original is None:
            self._original = start
        self._session = session
        self._take(session.trainer.model())

    def _end_session(self) -> None:
        self._held, self._session = self._model, None

    def _session_for(self, dtrain: DMatrix, has_own_objective: bool | None) -> Session:
        """None is for a session that may never train, and so does not know its objective."""
        if self._is_guess and has_own_objective is not None:
            blank = _Model()
            blank.attributes, self._session = self.attributes(), None
            self._take(blank)
        if (kept := self._session) and (
            has_own_objective is None
            or (kept.trains_on(dtrain) and kept.trainer.updates == self._updates)
        ):
            return kept
        start, attributes = _Model(self._model), self.attributes()
        is_new, self._session = not start.outputs, None
        start.features = self._features or dtrain._features()
        # An update would start without the model's trees, and scores need them.
        pairs = self._parameters + (_NO_UPDATE if has_own_objective is None else [])
        parsed = _parameters.with_feature_weights(pairs, dtrain._feature_weights)
        task = _Task(parsed, start, _NO_LAST_ROUND, 0, None, False, has_own_objective is not False)
        task.original = self._original
        device = _parameters.select_device(self._device)
        part = self._part_of(dtrain, start.features, device)
        session = Session(_Trainer(device, None, task, [[part]]), device, dtrain)
        if has_own_objective is not None:
            dtrain._trained_bins = parsed.max_bin
        if is_new or has_own_objective is not None:
            self._begin_session(session, start)
            self._held.attributes, self._is_guess = attributes, has_own_objective is None
        self._session = session
        return session

    def _part_of(
        self, matrix: DMatrix, features: Sequence[_Feature], device: stoker.Device, order: int = 0
    ) -> _Part:
        if not isinstance(matrix, DMatrix):
            raise TypeError(f"this takes a DMatrix, not {type(matrix).__name__}")
        matrix._require_codes(features, self._coded)
        return matrix._part(features, device, order, self._objective() == "survival:aft")

    def _scores(self, matrix: DMatrix, own: Metric | None, of_margins: bool) -> dict[str, float]:
        session = self._session_for(matrix, None)
        if (place := session.place_of(matrix)) is None:
            place = session.add_set(matrix, self._part_of(matrix, self._features, session.device))
        scores = dict(zip(session.trainer.metrics, session.trainer.scores(place), strict=True))
        if own is None:
            return scores
        predictions = session.predictions(place, of_margins, self._gives_classes())
        return scores | scores_by(own, predictions, matrix)

    def _objective(self) -> str:
        return _parameters.parse(self._parameters).objective or self._held.objective

    def _gives_classes(self) -> bool:
        return self._objective() == "multi:softmax"

    def _fitted(self) -> _Model:
        if not self._held.outputs and self._cache:
            self._session_for(self._cache[0], None)
        if not self._held.outputs:
            raise stoker.InvalidArgument("this booster has no model yet; train or load one")
        return self._model

    def _early(self, key: str) -> str:
        if (value := self.attr(key)) is None:
            raise AttributeError(f"{key} is set only by early stopping")
        return value
