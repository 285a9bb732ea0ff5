"""A checkpoint resumes the task that wrote it, and no other."""

import numpy as np
import pytest
import scipy.sparse
from boost_data import SAMPLED

import stoker
from stoker import boost

RANDOM = np.random.default_rng(0)
DATA = RANDOM.integers(1, 9, size=(300, 3)).astype(np.float32)
LABELS = (DATA[:, 0] + DATA[:, 1] + RANDOM.integers(3, size=300)) // 7
WEIGHTS = np.arange(300) % 3 + 1.0
CLASSES = SAMPLED | {"objective": "multi:softprob", "num_class": 3}


def fit(
    rounds, parameters=SAMPLED, data=DATA, labels=LABELS, weight=WEIGHTS, types=None, **options
):
    matrix = boost.DMatrix(data, labels, weight=weight, feature_types=types)
    return boost.train(parameters, matrix, rounds, verbose_eval=False, **options)


def swapped(values, first=0):
    """Two rows of one weight trade places, which keeps every sum and every bin."""
    other = next(it for it in range(3, 300, 3) if np.any(values[it] != values[first]))
    values = values.copy()
    values[[first, other]] = values[[other, first]]
    return values


def stopping(labels=LABELS, patience=50):
    return {"evals": [(boost.DMatrix(DATA, labels), "set")], "early_stopping_rounds": patience}


@pytest.fixture
def keeping(tmp_path):
    return {"checkpoint": tmp_path / "kept.json", "checkpoint_every": 2}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"labels": swapped(LABELS)}, "its labels"),
        ({"data": swapped(DATA)}, "its features"),
        ({"weight": WEIGHTS[::-1]}, "its weights"),
        ({"types": list("qqc")}, "its feature types"),
        ({"parameters": SAMPLED | {"eta": 0.2}}, "its parameters"),
        (stopping(LABELS[::-1]), "its early stopping"),
        (stopping(patience=1), "its early stopping"),
    ],
)
def test_another_task_is_refused(change, cause, keeping):
    fit(3, **stopping(), **keeping)
    with pytest.raises(stoker.InvalidArgument, match=f"it differs in {cause}"):
        fit(5, **stopping() | change, **keeping)


def test_another_model_to_go_on_from_is_refused(keeping):
    start, other = fit(2), fit(2, SAMPLED | {"eta": 0.1})
    fit(3, xgb_model=start, **keeping)
    with pytest.raises(stoker.InvalidArgument, match="the model that it goes on from"):
        fit(5, xgb_model=other, **keeping)
    assert fit(5, xgb_model=start, **keeping).save_raw() == fit(7).save_raw()


@pytest.mark.parametrize("parameters", [SAMPLED, CLASSES])
def test_the_same_task_in_another_form_resumes(parameters, keeping):
    fit(3, parameters, **stopping(), **keeping)
    history = {}
    sparse = scipy.sparse.csr_array(DATA)
    resumed = fit(5, parameters, sparse, evals_result=history, **stopping(), **keeping)
    assert resumed.save_raw() == fit(5, parameters, **stopping()).save_raw()
    assert [len(scores) for scores in history["set"].values()] == [3]
    assert fit(1, parameters, **keeping).save_raw() == fit(1, parameters).save_raw()


def test_version_1_resumes_unless_the_data_gives_other_trees(keeping):
    """These parameters give the same trees now as they did then. Stored files test the others."""
    parameters = SAMPLED | {"max_cat_to_onehot": 4}
    fit(3, parameters, **keeping)
    old = boost.Booster(model_file=keeping["checkpoint"])
    old.set_attr(stoker_checkpoint=None)
    old.save_model(keeping["checkpoint"])
    with pytest.raises(stoker.InvalidArgument, match="gives other trees"):
        fit(5, parameters, labels=np.roll(LABELS, 3), **keeping)
    assert fit(5, parameters, **keeping).save_raw() == fit(5, parameters).save_raw()


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"best_iteration": "soon"}, "best_iteration is not a number"),
        ({"stoker_checkpoint": '{"version": 4}'}, "a later Stoker"),
        ({"stoker_checkpoint_of": None}, "a finished model"),
    ],
)
def test_damage_is_named(attributes, message, keeping):
    fit(3, **stopping(), **keeping)
    damaged = boost.Booster(model_file=keeping["checkpoint"])
    damaged.set_attr(**attributes)
    damaged.save_model(keeping["checkpoint"])
    with pytest.raises(stoker.InvalidArgument, match=message):
        fit(5, **stopping(), **keeping)
