"""The uses of `stoker.boost`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import stoker.boost as xgb

X = np.random.default_rng(0).normal(size=(100, 3))
y = (X[:, 0] > 0).astype(int)

# Use of: boost.set_config, boost.get_config, boost.config_context
xgb.set_config(verbosity=1)
with xgb.config_context(verbosity=0):
    assert xgb.get_config()["verbosity"] == 0

# Use of: boost.build_info
print(xgb.build_info()["USE_CUDA"])

# Use of: boost.DMatrix, boost.DMatrix.num_row, boost.DMatrix.num_col, boost.DMatrix.num_nonmissing
data = xgb.DMatrix(X, label=y)
assert (data.num_row(), data.num_col(), data.num_nonmissing()) == (100, 3, 300)

# Use of: boost.DMatrix.set_label, boost.DMatrix.get_label
data.set_label(y)
assert (data.get_label() == y).all()

# Use of: boost.DMatrix.set_weight, boost.DMatrix.get_weight
data.set_weight(np.ones(100))
assert data.get_weight().sum() == 100

# Use of: boost.DMatrix.set_base_margin, boost.DMatrix.get_base_margin
data.set_base_margin(np.zeros(100))
assert not data.get_base_margin().any()

# Use of: boost.DMatrix.set_info, boost.DMatrix.get_float_info, boost.DMatrix.set_float_info
# Use of: boost.DMatrix.set_float_info_npy2d
data.set_info(label=y)  # or by the field's name:
data.set_float_info("label", y)
data.set_float_info_npy2d("label", y)
assert (data.get_float_info("label") == y).all()

# Use of: boost.DMatrix.set_group, boost.DMatrix.get_group
queries = xgb.DMatrix(X, y)
queries.set_group([60, 40])
assert queries.get_group().tolist() == [60, 40]

# Use of: boost.DMatrix.set_uint_info, boost.DMatrix.get_uint_info
queries.set_uint_info("group", [50, 50])
assert queries.get_uint_info("group_ptr").tolist() == [0, 50, 100]

# Use of: boost.DMatrix.slice, boost.DMatrix.get_data
assert data.slice([0, 5]).get_data().shape == (2, 3)

# Use of: boost.DMatrix.save_binary
data.save_binary("data.bin")
assert xgb.DMatrix("data.bin").num_row() == 100

# Use of: boost.QuantileDMatrix, boost.DMatrix.get_quantile_cut
starts, bounds = xgb.QuantileDMatrix(X, y, max_bin=16).get_quantile_cut()
assert len(starts) == 3 + 1


# Use of: boost.DataIter, boost.DataIter.next, boost.DataIter.reset, boost.ExtMemQuantileDMatrix
class Halves(xgb.DataIter):
    done = 0

    def next(self, input_data: Callable[..., None]) -> bool:
        if self.done < 2:
            input_data(data=X[self.done :: 2], label=y[self.done :: 2])
        self.done += 1
        return self.done <= 2

    def reset(self) -> None:
        self.done = 0


assert xgb.ExtMemQuantileDMatrix(Halves()).num_row() == 100

# Use of: boost.train, boost.Booster.num_boosted_rounds, boost.Booster.num_features
booster = xgb.train({"objective": "binary:logistic"}, data, 5)
assert (booster.num_boosted_rounds(), booster.num_features()) == (5, 3)

# Use of: boost.cv
print(xgb.cv({"objective": "binary:logistic"}, data, 3, nfold=2))

# Use of: boost.Booster.predict, boost.Booster.inplace_predict
assert (booster.predict(xgb.DMatrix(X)) == booster.inplace_predict(X)).all()

# Use of: boost.interpret.shap_values
contributions, bias = xgb.interpret.shap_values(booster, X)

# Use of: boost.Booster.eval, boost.Booster.eval_set
assert booster.eval(data, "train") == booster.eval_set([(data, "train")])

# Use of: boost.Booster.set_param, boost.Booster.update, boost.Booster.reset
booster.set_param({"eta": 0.1})
booster.update(data, iteration=5)
booster.reset()

# Use of: boost.Booster.boost
errors = booster.predict(data) - y
booster.boost(data, 6, grad=errors, hess=np.ones(100))

# Use of: boost.Booster, boost.Booster.save_model, boost.Booster.load_model, boost.Booster.save_raw
booster.save_model("model.json")
loaded = xgb.Booster(model_file="model.json")
loaded.load_model(booster.save_raw())

# Use of: boost.Booster.save_config, boost.Booster.load_config
loaded.load_config(booster.save_config())

# Use of: boost.Booster.copy, boost.Booster.set_attr, boost.Booster.attr, boost.Booster.attributes
noted = booster.copy()
noted.set_attr(note="first try")
assert noted.attr("note") == noted.attributes()["note"]

# Use of: boost.Booster.get_dump, boost.Booster.dump_model, boost.Booster.trees_to_dataframe
print(booster.get_dump()[0], booster.trees_to_dataframe())
booster.dump_model("trees.txt")

# Use of: boost.Booster.get_score, boost.Booster.get_fscore, boost.Booster.get_split_value_histogram
assert booster.get_score(importance_type="weight") == booster.get_fscore()
print(booster.get_split_value_histogram("f0"))

# Use of: boost.Booster.get_categories, boost.DMatrix.get_categories
new = xgb.DMatrix(X, feature_types=booster.get_categories())  # or data.get_categories()

# Use of: boost.plot_importance, boost.plot_tree, boost.to_graphviz
xgb.plot_importance(booster).figure.savefig("importance.png")
xgb.plot_tree(booster, tree_idx=0).figure.savefig("tree.png")
print(xgb.to_graphviz(booster, tree_idx=0).source)

# Use of: boost.callback.EarlyStopping, boost.callback.EvaluationMonitor
# Use of: boost.callback.LearningRateScheduler, boost.callback.TrainingCheckPoint
callbacks = [
    xgb.callback.EarlyStopping(rounds=2),
    xgb.callback.EvaluationMonitor(period=2),
    xgb.callback.LearningRateScheduler(lambda epoch: 0.3 / (1 + epoch)),
    xgb.callback.TrainingCheckPoint(".", interval=2),
]
xgb.train({}, data, 5, evals=[(data, "train")], callbacks=callbacks)


# Use of: boost.callback.TrainingCallback.before_training
# Use of: boost.callback.TrainingCallback.after_training
class Noted(xgb.callback.TrainingCallback):
    def before_training(self, model: Any) -> Any:
        model.set_attr(state="started")
        return model

    def after_training(self, model: Any) -> Any:
        model.set_attr(state="done")
        return model


assert xgb.train({}, data, 2, callbacks=[Noted()]).attr("state") == "done"


# Use of: boost.callback.TrainingCallback.before_iteration
# Use of: boost.callback.TrainingCallback.after_iteration
class ThreeRounds(xgb.callback.TrainingCallback):
    def before_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        print("round", epoch)
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        return epoch == 2


assert xgb.train({}, data, 10, callbacks=[ThreeRounds()]).num_boosted_rounds() == 3

# Use of: boost.XGBModel, boost.XGBRegressor, boost.XGBModel.fit, boost.XGBModel.predict
# Use of: boost.XGBModel.evals_result
model = xgb.XGBRegressor(n_estimators=5).fit(X, y, eval_set=[(X, y)])
print(model.predict(X[:2]), model.evals_result()["validation_0"]["rmse"])

# Use of: boost.XGBModel.set_params, boost.XGBModel.get_params, boost.XGBModel.get_xgb_params
model.set_params(max_depth=3)
assert model.get_params()["max_depth"] == model.get_xgb_params()["max_depth"] == 3

# Use of: boost.XGBModel.get_booster, boost.XGBModel.get_num_boosting_rounds, boost.XGBModel.apply
assert model.get_booster().num_boosted_rounds() == model.get_num_boosting_rounds()
assert model.apply(X).shape == (100, 5)  # each row's leaf in each tree

# Use of: boost.XGBModel.save_model, boost.XGBModel.load_model
model.save_model("model.ubj")
xgb.XGBRegressor().load_model("model.ubj")

# Use of: boost.XGBClassifier, boost.XGBClassifier.predict, boost.XGBClassifier.predict_proba
classifier = xgb.XGBClassifier(n_estimators=5).fit(X, np.where(y, "yes", "no"))
print(classifier.predict(X[:2]), classifier.predict_proba(X[:2]))

# Use of: boost.XGBRanker, boost.XGBRanker.fit, boost.XGBRanker.score
frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(qid=np.arange(100) // 10)
print(xgb.XGBRanker(n_estimators=5).fit(frame, y).score(frame, y))

# Use of: boost.XGBRFRegressor, boost.XGBRFClassifier
xgb.XGBRFRegressor(n_estimators=5).fit(X, y)
xgb.XGBRFClassifier(n_estimators=5).fit(X, y)
