import json

import numpy as np
import pytest
import xgboost
from boost_data import table
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from stoker.boost import DMatrix, XGBClassifier, XGBRegressor


@pytest.mark.parametrize("kind", [XGBClassifier, XGBRegressor])
def test_estimator_checks(kind):
    results = check_estimator(kind(n_estimators=8), on_fail=None, on_skip=None)
    assert len(results) > 45
    assert [(it["check_name"], it["exception"]) for it in results if it["status"] == "failed"] == []


def test_a_classifier_keeps_its_classes_and_its_best_round(tmp_path):
    (frame, signal), (other, other_signal) = table(), table(seed=1)
    names = np.array(["low", "middle", "high"])
    model = clone(XGBClassifier(eta=1, early_stopping_rounds=2))
    sets = [(other, names[np.digitize(other_signal, [0.5, 1.5])])]
    model.fit(frame, names[np.digitize(signal, [0.5, 1.5])], eval_set=sets, verbose=False)
    assert model.best_iteration == np.argmin(model.evals_result()["validation_0"]["mlogloss"])
    assert model.score(*sets[0]) > 0.5
    model.save_model(tmp_path / "model.json")
    loaded, peer = XGBClassifier(), xgboost.XGBClassifier(enable_categorical=True)
    loaded.load_model(tmp_path / "model.json")
    peer.load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(other), model.predict(other))
    np.testing.assert_allclose(model.predict_proba(other), peer.predict_proba(other), rtol=1e-5)
    np.testing.assert_allclose(model.feature_importances_, peer.feature_importances_, rtol=1e-4)


def test_new_parameters_reach_a_fitted_booster():
    frame, signal = table(200)
    model = XGBRegressor(n_estimators=1, random_state=np.random.default_rng(1)).fit(frame, signal)
    assert isinstance(model.get_xgb_params()["random_state"], int)
    booster = model.set_params(eval_metric="mae", n_jobs=3, colour="red").get_booster()
    assert "eval-mae" in booster.eval(DMatrix(frame, signal))
    assert json.loads(booster.save_config())["learner"]["generic_param"]["nthread"] == "3"
    with pytest.raises(ValueError, match="colour"):
        model.fit(frame, signal)


def test_a_loaded_estimator_knows_which_columns_are_codes():
    codes, loaded = np.arange(60).reshape(30, 2) % 5, XGBRegressor(n_estimators=1)
    model = XGBRegressor(n_estimators=1, feature_types=["c", "q"]).fit(codes, codes[:, 0])
    loaded.load_model(model.get_booster().save_raw())
    assert loaded.fit(codes, codes[:, 0]).get_booster().feature_types == ["c", "q"]
