"""The training loop in a user's hands: callbacks, own objectives and metrics, updates and cv."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from boost_data import DISCRETE, SAMPLED, SIGNAL_OF_DISCRETE, objective_cases
from sklearn.metrics import mean_absolute_error, ndcg_score
from sklearn.model_selection import GridSearchCV, KFold

import stoker
from stoker import boost

X, Y = DISCRETE, SIGNAL_OF_DISCRETE
CLASSES = {"objective": "multi:softprob", "num_class": 3, "max_depth": 3}
CODES = np.digitize(Y, [0.5, 1.5])


def squared(margins, matrix):
    return margins - matrix.get_label(), np.ones_like(margins)


def largest_miss(predictions, matrix):
    return "largest", np.abs(predictions - matrix.get_label()).max()


def fit(library, parameters, rounds, **options):
    history, data = {}, library.DMatrix(X[:600], Y[:600])
    evals = [(data, "train"), (library.DMatrix(X[600:], Y[600:]), "test")]
    options |= {"evals": evals, "evals_result": history, "verbose_eval": False}
    return library.train({"max_depth": 2} | parameters, data, rounds, **options), history


@pytest.mark.parametrize("library", [boost, xgboost])
def test_callbacks_of_either_library_schedule_stop_and_keep_the_best(library):
    def callbacks(of):
        return [
            of.callback.LearningRateScheduler(lambda epoch: 0.5 if epoch < 5 else 0.0),
            of.callback.EarlyStopping(rounds=3, data_name="train", min_delta=1e-6),
        ]

    (ours, found), (peer, expected) = (
        fit(trainer, {}, 50, callbacks=callbacks(of), custom_metric=largest_miss)
        for trainer, of in [(boost, library), (xgboost, xgboost)]
    )
    assert (ours.num_boosted_rounds(), ours.best_iteration) == (peer.num_boosted_rounds(), 4)
    for metric in "rmse", "largest":
        np.testing.assert_allclose(found["train"][metric], expected["train"][metric], rtol=1e-4)


def test_a_callback_of_xgboost_tells_train_from_cv_by_the_class_of_the_model():
    class Watch(xgboost.callback.TrainingCallback):
        def before_training(self, model):
            self.model, self.is_cv = model, not isinstance(model, xgboost.Booster)
            return model

    booster, _ = fit(boost, {}, 4, callbacks=[watch := Watch()])
    assert type(booster) is boost.Booster
    assert not watch.is_cv
    watch.model.best_iteration = 2
    assert booster.best_iteration == 2
    assert len(list(watch.model)) == 4
    assert watch.model[:2].save_raw() == booster[:2].save_raw()
    assert pickle.loads(pickle.dumps(watch.model)).save_raw() == booster.save_raw()
    boost.cv({}, boost.DMatrix(X, Y), 2, callbacks=[watch])
    assert watch.is_cv


def test_the_monitor_the_best_rounds_and_saved_models(tmp_path):
    lines = []
    callbacks = [
        boost.callback.EvaluationMonitor(period=4, logger=lines.append),
        boost.callback.TrainingCheckPoint(tmp_path, interval=3),
        boost.callback.EarlyStopping(rounds=5, save_best=True, maximize=True),
    ]
    booster, _ = fit(boost, {}, 50, callbacks=callbacks)
    assert [line.split()[0] for line in lines] == ["[0]", "[4]", "[5]"]
    assert (booster.num_boosted_rounds(), booster.best_iteration) == (1, 0)
    assert [it.name for it in tmp_path.iterdir()] == ["model_3.ubj"]
    saved = boost.Booster(model_file=tmp_path / "model_3.ubj")
    assert saved.get_dump() == fit(boost, {}, 4)[0].get_dump()


def test_a_callback_may_change_any_parameter_or_fail():
    class Deepen(boost.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            self.model = model
            model.set_param({"max_depth": epoch + 3})
            model.set_attr(epoch=epoch)
            if epoch == 2:
                raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        fit(boost, {}, 9, callbacks=[callback := Deepen()])
    booster = callback.model
    booster.update(boost.DMatrix(X, Y), 3)
    assert [
        max(map(len, (it.split("\t") for it in tree.splitlines()))) - 1
        for tree in booster.get_dump()
    ] == [2, 3, 4, 5]
    assert pickle.loads(pickle.dumps(booster)).attr("epoch") == "2"


def test_updates_give_the_model_that_train_does(device):
    parameters, data = CLASSES | SAMPLED | {"device": device}, boost.DMatrix(X, CODES)
    booster = boost.Booster(parameters, [data])
    assert booster.predict(data).shape == (900, 3)
    for epoch in range(12):
        booster.update(data, epoch)
        if epoch % 5 == 0:
            other = boost.DMatrix(X[:99], CODES[:99])
            chances = booster.predict(X[:99])[np.arange(99), CODES[:99]]
            score = float(booster.eval(other).partition(":")[2])
            assert score == pytest.approx(-np.log(chances).mean(), rel=1e-5)
    np.testing.assert_array_equal(booster.predict(data), booster.predict(X))
    assert booster.save_raw() == boost.train(parameters, data, 12).save_raw()


def test_scoring_leaves_a_loaded_model_as_it_was():
    data = boost.DMatrix(X, Y > 1)
    saved = boost.train({"objective": "binary:logistic", "scale_pos_weight": 3}, data, 2).save_raw()
    loaded = boost.Booster(model_file=saved)
    assert "logloss" in loaded.eval(data)
    assert loaded.save_raw() == saved


def test_new_labels_count_from_the_next_update():
    data, booster = boost.DMatrix(X, Y), boost.Booster({"eta": 1})
    booster.update(data, 0)
    data.set_label(Y + 100)
    booster.update(data, 1)
    assert booster.predict(X).mean() > 90


def test_an_own_objective_gives_the_built_in_one_s_model(queue):
    parameters, data = SAMPLED | {"device": queue.device.id}, boost.DMatrix(X, Y)
    expected = boost.train(parameters | {"base_score": 0.5}, data, 9).save_raw()
    assert boost.train(parameters, data, 9, obj=squared).save_raw() == expected
    booster = boost.Booster(parameters, [data])
    for epoch in range(9):
        gradients, hessians = squared(booster.predict(data, True), data)
        booster.boost(data, epoch, queue.upload(gradients), hessians)
    assert booster.save_raw() == expected


def test_an_own_objective_for_classes_is_as_in_xgboost():
    def softmax(margins, matrix):
        chances = np.exp(margins) / np.exp(margins).sum(axis=1, keepdims=True)
        return chances - np.eye(3)[matrix.get_label().astype(int)], chances * (1 - chances)

    parameters, weight = {"num_class": 3, "max_depth": 2}, np.arange(900) % 2 + 1
    ours, peer = (
        library.train(
            parameters, data := library.DMatrix(X, CODES, weight=weight), 3, obj=softmax
        ).predict(data)
        for library in (boost, xgboost)
    )
    np.testing.assert_array_equal(ours, peer)


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ((np.where(np.arange(900) == 7, np.nan, 1), np.ones(900)), "gradient of row 7 is nan"),
        ((np.ones(900), np.where(np.arange(900) == 8, np.inf, 1)), "hessian of row 8 is inf"),
        ((np.ones((450, 2)), np.ones(900)), r"shape \(450, 2\), for 900 rows"),
    ],
)
def test_bad_gradients_are_named_and_add_nothing(pair, message):
    data, booster = boost.DMatrix(X, Y), boost.Booster()
    booster.update(data, 0, squared)
    with pytest.raises(stoker.InvalidArgument, match=message):
        booster.boost(data, 1, *pair)
    booster.update(data, 1, squared)
    assert booster.save_raw() == boost.train({}, data, 2, obj=squared).save_raw()


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 3, "metrics": ["mae", "rmse"]},
        {"folds": KFold(4), "obj": squared, "custom_metric": largest_miss},
        {"early_stopping_rounds": 2, "maximize": True, "shuffle": False},
        {"fpreproc": lambda train, test, given: (train, test, given | {"eta": 1})},
    ],
)
def test_cv_is_xgboosts(options):
    ours, peer = (
        it.cv({"max_depth": 1}, it.DMatrix(X, Y), 6, **options) for it in (boost, xgboost)
    )
    pd.testing.assert_frame_equal(ours, peer, check_like=True, atol=1e-4)


def test_cv_keeps_queries_whole():
    parameters, info = objective_cases()["map"]
    seen = []

    def note(training, test, given):
        seen.extend(zip(test.get_group(), test.get_weight(), strict=True))
        return training, test, given

    results = boost.cv(parameters, boost.DMatrix(X, **info), 2, fpreproc=note)
    assert sorted(seen) == sorted(zip(info["group"], info["weight"].astype("f4"), strict=True))
    assert results["test-map-mean"].between(0.5, 1).all()


def test_slices_and_configurations():
    booster = boost.train(
        CLASSES | {"eta": 0.125, "eval_metric": "merror"}, boost.DMatrix(X, CODES), 5
    )
    peer = xgboost.Booster(model_file=booster.save_raw())
    assert booster[1::2].get_dump() == peer[1::2].get_dump()
    assert [it.num_boosted_rounds() for it in booster] == [1] * 5
    config = json.loads(booster.save_config())["learner"]
    assert config["gradient_booster"]["tree_train_param"]["learning_rate"] == "0.125"
    for source in booster, xgboost.train(CLASSES | {"eta": 0.125}, xgboost.DMatrix(X, CODES), 1):
        other = boost.Booster()
        other.load_config(source.save_config())
        other.update(boost.DMatrix(X, CODES), 0)
        assert other.get_dump() == booster[0].get_dump()


def test_a_later_releases_pickle_or_configuration_is_refused():
    booster = boost.Booster({"eta": 0.5})
    state, config = booster.__getstate__(), json.loads(booster.save_config())
    for versioned in state, config["stoker"]:
        versioned["version"] += 1
    with pytest.raises(stoker.InvalidArgument, match="a later Stoker pickled"):
        booster.__setstate__(state)
    with pytest.raises(stoker.InvalidArgument, match="a later Stoker saved"):
        booster.load_config(json.dumps(config))


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, scipy.sparse.csr_array])
def test_batches_and_slices_of_a_matrix(form):
    class Batches(boost.DataIter):
        def reset(self):
            self.start, self.reused = 0, np.empty(300, "f4")

        def next(self, input_data):
            if self.start < 900:
                rows = slice(self.start, self.start + 300)
                self.reused[:] = Y[rows]
                input_data(data=form(X[rows]), label=self.reused)
            self.start += 300
            return self.start <= 900

    whole, joined = boost.DMatrix(form(X), Y), boost.QuantileDMatrix(Batches())
    assert boost.train({}, joined, 2).save_raw() == boost.train({}, whole, 2).save_raw()
    whole.set_base_margin(np.c_[Y, -Y])
    part, peer = whole.slice([5, 2, 2]), xgboost.DMatrix(form(X[[5, 2, 2]]))
    np.testing.assert_array_equal(part.get_base_margin()[:, 1], -Y[[5, 2, 2]])
    np.testing.assert_array_equal(part.get_data().toarray(), peer.get_data().toarray())
    assert part.num_nonmissing() == peer.num_nonmissing()
    with pytest.raises(stoker.InvalidArgument, match="there is no row 900"):
        whole.slice([900])


@pytest.mark.parametrize(
    ("kind", "parameters", "labels", "options"),
    [
        ("XGBRegressor", {"objective": lambda y, m: (m - y, y * 0 + 1)}, Y, {}),
        ("XGBRegressor", {"eval_metric": mean_absolute_error}, np.c_[Y, Y**2], {}),
        ("XGBRegressor", {}, Y, {"base_margin": Y / 2}),
        ("XGBClassifier", {}, np.c_[Y > 0, Y > 1], {}),
        ("XGBRFClassifier", {"subsample": 1, "colsample_bynode": 1}, CODES, {}),
        ("XGBRFRegressor", {"subsample": 1, "colsample_bynode": 1}, Y, {}),
    ],
)
def test_the_estimators_are_xgboosts(kind, parameters, labels, options):
    ours, peer = (
        getattr(library, kind)(n_estimators=3, max_depth=2, **parameters).fit(
            X, labels, eval_set=[(X[:99], labels[:99])], verbose=False, **options
        )
        for library in (boost, xgboost)
    )
    np.testing.assert_allclose(ours.predict(X, **options), peer.predict(X, **options), atol=1e-4)
    assert ours.apply(X).shape == peer.apply(X).shape
    if not options:
        for metric, scores in peer.evals_result()["validation_0"].items():
            np.testing.assert_allclose(
                ours.evals_result()["validation_0"][metric], scores, rtol=1e-4
            )


def test_a_ranker_in_a_search_and_with_an_own_metric():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(qid=np.arange(900) // 30)
    search = GridSearchCV(boost.XGBRanker(max_depth=3), {"n_estimators": [1, 20]}, cv=3)
    assert search.fit(frame, CODES).best_params_ == {"n_estimators": 20}

    def of_one_query(labels, scores):
        return ndcg_score([labels], [scores])

    ranker = boost.XGBRanker(n_estimators=3, eval_metric=of_one_query)
    ranker.fit(
        X, CODES, group=[30] * 30, eval_set=[(X, CODES)], eval_qid=[frame["qid"]], verbose=False
    )
    expected = ndcg_score(CODES.reshape(30, 30), ranker.predict(X).reshape(30, 30))
    assert ranker.evals_result()["validation_0"]["of_one_query"][-1] == pytest.approx(expected)


def test_without_a_gpu_cuda_warns_and_runs_on_the_cpu():
    if stoker.Device.select("auto").info.kind == "gpu":
        pytest.skip("there is a GPU")
    with pytest.warns(UserWarning, match="no GPU for device='cuda'"):
        assert len(boost.train({"device": "cuda"}, boost.DMatrix(X, Y), 1).predict(X)) == 900


def test_a_checkpoint_is_refused_with_the_user_s_own_code(tmp_path):
    with pytest.raises(stoker.InvalidArgument, match="cannot keep the state"):
        fit(boost, {}, 1, obj=squared, checkpoint=tmp_path / "kept.json")
