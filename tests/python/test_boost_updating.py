"""process_type=update: refreshing and pruning the trees of a model."""

import numpy as np
import pytest
import scipy.sparse
import xgboost
from boost_data import DISCRETE, objective_cases, table, task

import stoker
from stoker import boost

pytestmark = pytest.mark.filterwarnings("ignore:.*`updater`")

OLD, OLD_SIGNAL = table(1500, seed=1)
NEW, NEW_SIGNAL = table(1000, seed=2)
REFRESH = {"process_type": "update", "updater": "refresh"}
BOTH = REFRESH | {"updater": "refresh,prune", "gamma": 3, "max_depth": 4}


def trained(objective="reg:squarederror", **more):
    """A booster of 4 rounds, and other data for it."""
    parameters, labels = task(objective, OLD_SIGNAL)
    booster = boost.train(parameters | more, boost.DMatrix(OLD, labels), 4)
    return booster, boost.DMatrix(NEW, task(objective, NEW_SIGNAL)[1])


def assert_same_trees(ours, theirs, data):
    """The peer's model passes through Stoker, which drops the nodes that it has pruned."""
    expected = boost.Booster(model_file=theirs.save_raw())
    found, wanted = ours.trees_to_dataframe(), expected.trees_to_dataframe()
    assert found["Feature"].tolist() == wanted["Feature"].tolist()
    for column in "Gain", "Cover":
        np.testing.assert_allclose(found[column], wanted[column], rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(ours.predict(data), expected.predict(data), atol=1e-4)


@pytest.mark.parametrize(
    "update",
    [
        REFRESH,
        REFRESH | {"refresh_leaf": False},
        REFRESH | {"eta": 0.5, "lambda": 4, "alpha": 1, "max_delta_step": 0.4, "subsample": 0.5},
        REFRESH | {"updater": "prune", "max_depth": 2},
        REFRESH | {"updater": "prune", "gamma": 5},
        BOTH,
        BOTH | {"updater": "prune,refresh"},
    ],
    ids=str,
)
@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic", "multi:softprob"])
def test_the_trees_are_xgboosts(objective, update):
    parameters, labels = task(objective, OLD_SIGNAL)
    start = xgboost.train(parameters, xgboost.DMatrix(OLD, labels), 4).save_raw()
    info = {"label": task(objective, NEW_SIGNAL)[1], "weight": np.arange(len(NEW)) % 3 + 1}
    ours, theirs = (
        it.train(update, it.DMatrix(NEW, **info), 3, xgb_model=start) for it in (boost, xgboost)
    )
    assert ours.num_boosted_rounds() == 3
    assert_same_trees(ours, theirs, OLD)


@pytest.mark.parametrize("name", ["forest of classes", "labels", "quantiles", "ndcg", "aft"])
def test_a_booster_passes_on_its_parameters_as_in_xgboost(name):
    parameters, info = objective_cases()[name]
    parameters = parameters | {"eta": 0.1, "lambda": 3, "max_depth": 3}
    peer = xgboost.train(parameters, xgboost.DMatrix(DISCRETE, **info), 3)
    start, other = boost.Booster(parameters, model_file=peer.save_raw()), DISCRETE[:, [1, 0, 3, 2]]
    ours = boost.train(REFRESH, boost.DMatrix(other, **info), 3, xgb_model=start)
    theirs = xgboost.train(REFRESH, xgboost.DMatrix(other, **info), 3, xgb_model=peer)
    assert_same_trees(ours, theirs, other)


def test_keeping_the_leaves_keeps_the_scores_and_changes_the_contributions():
    old, before, after = boost.DMatrix(OLD, OLD_SIGNAL), {}, {}
    booster = boost.train({}, old, 4, [(old, "old")], evals_result=before, verbose_eval=False)
    options = {"evals_result": after, "verbose_eval": False, "xgb_model": booster}
    new = boost.DMatrix(NEW[:50], NEW_SIGNAL[:50])
    refreshed = boost.train(REFRESH | {"refresh_leaf": 0}, new, 4, [(old, "old")], **options)
    assert after == before
    shares = refreshed.predict(old, pred_contribs=True)
    np.testing.assert_allclose(shares.sum(axis=1), booster.predict(old), atol=1e-4)
    assert not np.allclose(shares, booster.predict(old, pred_contribs=True), rtol=1e-3)


def test_the_classes_keep_their_base_scores():
    """They lie in the leaves of the first trees, which an update replaces."""
    booster, _ = trained("multi:softprob")
    parameters, labels = task("multi:softprob", OLD_SIGNAL)
    old = boost.DMatrix(OLD, labels)
    refreshed = boost.train(REFRESH, old, 4, xgb_model=booster)
    np.testing.assert_allclose(refreshed.predict(old), booster.predict(old), atol=1e-5)
    stumps = boost.train(REFRESH | {"updater": "prune", "max_depth": 1}, old, 1, xgb_model=booster)
    grown = boost.train(parameters | {"max_depth": 1}, old, 1)
    np.testing.assert_allclose(stumps.predict(old), grown.predict(old), atol=1e-6)
    assert b"needs XGBoost" not in stumps.save_raw()


def test_round_by_round_and_with_callbacks_the_model_is_the_same():
    booster, new = trained("multi:softprob")
    expected = boost.train(BOTH, new, 4, xgb_model=booster).save_raw()
    stepped = boost.Booster(BOTH, model_file=booster)
    assert stepped.eval(new) == booster.eval(new)
    for iteration in range(4):
        stepped.update(new if iteration < 2 else new.slice(range(len(NEW))), iteration)
    assert stepped.save_raw() == expected

    class Restart(boost.callback.TrainingCallback):
        def before_iteration(self, model, epoch, evals_log):
            model.set_param("seed", epoch + 1)

    assert (
        boost.train(BOTH, new, 4, xgb_model=booster, callbacks=[Restart()]).save_raw() == expected
    )


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_every_device_gives_the_same_bytes(form, device):
    """The dense rows have categories too, and the sparse ones are wide."""
    booster, new = trained("multi:softprob")
    if form is not np.asarray:
        rows = form(scipy.sparse.random_array((2000, 400), density=0.02, rng=0))
        booster = boost.train({}, boost.DMatrix(rows[:1000], rows[:1000].sum(axis=1)), 4)
        new = boost.DMatrix(rows[1000:], rows[1000:].sum(axis=1))
    ours, expected = (
        boost.train(BOTH | {"device": it, "gamma": 0.1}, new, 4, xgb_model=booster).save_raw()
        for it in (device, "opencl:cpu")
    )
    assert ours == expected != booster.save_raw()


def test_sparse_rows_and_a_device_s_give_the_dense_ones_model(device):
    dense = np.where(DISCRETE > 0, DISCRETE, np.nan).astype("f4")
    labels = np.nansum(dense, axis=1)
    booster = boost.train({"max_depth": 2}, boost.DMatrix(dense, -labels), 3)
    queue = stoker.Queue(stoker.Device.select(device))
    forms = dense, scipy.sparse.csr_array(np.nan_to_num(dense)), queue.upload(dense)
    queue.finish()
    models = [
        boost.train(REFRESH | {"device": device}, boost.DMatrix(it, labels), 3, xgb_model=booster)
        for it in forms
    ]
    assert models[0].save_raw() == models[1].save_raw() == models[2].save_raw()


@pytest.mark.parametrize(
    ("message", "parameters", "options"),
    [
        ("has only 4 rounds", REFRESH, {"num_boost_round": 5}),
        ("needs a model with trees", REFRESH, {"xgb_model": None}),
        ("needs an updater of refresh", {"process_type": "update"}, {}),
        ("needs an updater of refresh", REFRESH | {"updater": "grow_gpu_hist,prune"}, {}),
        ("without process_type=update", {"updater": "refresh"}, {}),
        ("without process_type=update", {"updater": "prune"}, {}),
        ("monotone_constraints", REFRESH | {"monotone_constraints": "(1)"}, {}),
        ("no dropout", REFRESH | {"rate_drop": 0.5}, {}),
        ("no checkpoint", REFRESH, {"checkpoint": "absent.ubj"}),
    ],
)
def test_what_cannot_be_updated_is_refused(message, parameters, options):
    booster, new = trained()
    with pytest.raises(stoker.InvalidArgument, match=message):
        boost.train(parameters, new, **{"num_boost_round": 4, "xgb_model": booster} | options)
