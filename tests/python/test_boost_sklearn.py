import numpy as np
import pytest
import xgboost
from boost_data import table
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from stoker.boost import XGBClassifier, XGBRegressor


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
