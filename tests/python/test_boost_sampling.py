"""Drawing rows by their gradients."""

import numpy as np
import pytest
import xgboost
from boost_data import table, task

import stoker
from stoker import boost

FRAME, SIGNAL = table(20_000)
X = FRAME[list("abcd")].to_numpy()
BY_GRADIENTS = {"sampling_method": "gradient_based", "subsample": 0.1}


def weights_in_sample(gradients, hessian, subsample):
    """What each drawn row counts for, by the covers of a tree with a leaf for each."""
    rows = len(gradients)
    data = boost.DMatrix(np.arange(rows)[:, None], np.zeros(rows))
    whole = {"max_depth": 0, "max_bin": 4096, "min_child_weight": 0, "lambda": 0}
    booster = boost.Booster(BY_GRADIENTS | whole | {"subsample": subsample})
    booster.boost(data, 0, gradients, np.full(rows, hessian))
    nodes = booster.trees_to_dataframe()
    return nodes["Cover"][nodes["Feature"] == "Leaf"].to_numpy() / hessian


@pytest.mark.parametrize("scale", [1e-1, 1e12])
def test_the_sample_has_the_size_asked_for_and_takes_all_large_gradients(scale):
    gradients = np.linspace(1, 2, 2000) * np.resize([scale, -scale], 2000)
    gradients[::20] *= 1000
    weights = weights_in_sample(gradients, 1e-4, 0.2)
    assert len(weights) == pytest.approx(400, abs=50)
    assert np.isclose(weights, 1, rtol=1e-3).sum() == 100
    assert weights.sum() == pytest.approx(2000, rel=0.15)


@pytest.mark.parametrize("weight", [None, 127, 0.3])
def test_scaled_gradients_keep_their_sums(weight, device):
    """Each drawn row counts for fifty, which would overflow the units of the unscaled ones."""
    weights = None if weight is None else np.full(len(X), weight)
    data = boost.DMatrix(X, np.full(len(X), 1.99), weight=weights)
    parameters = BY_GRADIENTS | {"subsample": 0.02, "base_score": 0, "eta": 1, "device": device}
    booster = boost.train(parameters, data, 1)
    np.testing.assert_allclose(booster.predict(X), 1.99, rtol=1e-3)
    cover = booster.trees_to_dataframe()["Cover"][0]
    assert cover == pytest.approx(len(X) * (weight or 1), rel=0.15)


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic", "multi:softprob"])
def test_the_loss_is_as_low_as_xgboosts(objective):
    parameters, labels = task(objective, SIGNAL)

    def loss(library):
        data, held_out = (library.DMatrix(X[it::2], labels[it::2]) for it in (0, 1))
        booster = library.train(parameters | BY_GRADIENTS | {"eta": 0.1, "nthread": 1}, data, 40)
        return float(booster.eval(held_out).split(":")[-1])

    assert loss(boost) < 1.015 * loss(xgboost)


@pytest.mark.parametrize("weights", [None, np.arange(len(X)) % 4, np.exp(X[:, 0] / 2)])
def test_every_device_draws_the_same_rows(weights, device):
    parameters, labels = task("multi:softprob", SIGNAL)
    data = boost.DMatrix(X, labels, weight=weights)
    ours, expected = (
        boost.train(parameters | BY_GRADIENTS | {"device": it, "max_depth": 3}, data, 9).save_raw()
        for it in (device, "opencl:cpu")
    )
    assert ours == expected


def test_the_method_counts_only_with_a_sample(tmp_path):
    def model_for(parameters, rounds=2, **options):
        return boost.train(parameters, boost.DMatrix(X, SIGNAL), rounds, **options).save_raw()

    assert model_for(BY_GRADIENTS | {"subsample": 1}) == model_for({})
    keeping = {"checkpoint": tmp_path / "kept.ubj", "checkpoint_every": 1}
    model_for(BY_GRADIENTS, 1, **keeping)
    assert model_for(BY_GRADIENTS, **keeping) == model_for(BY_GRADIENTS)
    with pytest.raises(stoker.InvalidArgument, match="differs in its parameters"):
        model_for(BY_GRADIENTS | {"sampling_method": "uniform"}, **keeping)
