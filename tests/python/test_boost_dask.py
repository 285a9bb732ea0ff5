import asyncio
import functools
import os
import sys
import threading
import time

import dask.array
import dask.dataframe
import distributed
import numpy as np
import pytest
from boost_data import DISCRETE, SAMPLED, SIGNAL_OF_DISCRETE, objective_cases, table, task
from conftest import missing

import stoker.boost as xgb
import stoker.dask

FRAME, SIGNAL = table(3000)
NUMBERS = FRAME[list("abcd")].to_numpy()


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=3, **options) as cluster,
        distributed.Client(cluster) as it,
    ):
        yield it


@pytest.mark.parametrize("kind", ["opencl:cpu", "sycl:cpu"])
def test_uneven_parts_give_one_process_s_model(client, kind, device_ids):
    if not any(name.startswith(kind) for name in device_ids):
        missing(f"there is no {kind} device")
    parameters, labels = task("multi:softprob", SIGNAL)
    parameters |= SAMPLED | {"device": kind, "eval_metric": ["auc", "mlogloss"]}
    # Sorted, so that each part lacks a class.
    data, labels = NUMBERS[labels.argsort()], np.sort(labels)
    rows = (1, 1700, 0, 299, 1000)
    x, y = dask.array.from_array(data, chunks=(rows, 3)), dask.array.from_array(labels, 777)
    dtrain, dvalid = (
        xgb.dask.DaskDMatrix(client, x, y),
        xgb.dask.DaskDMatrix(client, x[1:1500], y[1:1500]),
    )
    output = xgb.dask.train(
        client, parameters, dtrain, num_boost_round=3, evals=[(dtrain, "train"), (dvalid, "valid")]
    )

    whole, history = xgb.DMatrix(data, labels), {}
    evals = [(whole, "train"), (xgb.DMatrix(data[1:1500], labels[1:1500]), "valid")]
    alone = xgb.train(parameters, whole, 3, evals, evals_result=history)
    assert output["booster"].save_raw() == alone.save_raw()
    assert output["history"] == history
    for given in (dtrain, x):
        np.testing.assert_array_equal(
            xgb.dask.predict(client, output, given).compute(), alone.predict(data)
        )


def test_workers_update_a_model_as_one_process_does(client):
    start = xgb.train({"eta": 0.1}, xgb.DMatrix(NUMBERS[::2], SIGNAL[::2]), 3)
    update = {"process_type": "update", "updater": "refresh,prune", "gamma": 2}
    x, y = dask.array.from_array(NUMBERS, (700, 4)), dask.array.from_array(SIGNAL, 700)
    output = xgb.dask.train(client, update, xgb.dask.DaskDMatrix(client, x, y), 2, xgb_model=start)
    alone = xgb.train(update, xgb.DMatrix(NUMBERS, SIGNAL), 2, xgb_model=start)
    assert output["booster"].save_raw() == alone.save_raw()


def test_frames_with_text_and_the_estimators(client):
    frame = (
        FRAME.astype({"few": str}).sort_values("few").assign(y=np.where(SIGNAL > 1, "yes", "no"))
    )
    parts = dask.dataframe.from_pandas(frame, npartitions=2, sort=False)
    x, local = parts.drop(columns="y"), frame.drop(columns="y")
    model = xgb.dask.DaskXGBClassifier(n_estimators=3)
    model.client = client
    model.fit(x, parts["y"], eval_set=[(x, parts["y"])], verbose=False)
    alone = xgb.XGBClassifier(n_estimators=3).fit(local, frame["y"])
    assert model.get_booster().save_raw() == alone.get_booster().save_raw()
    np.testing.assert_array_equal(model.predict(x).compute(), alone.predict(local))
    np.testing.assert_array_equal(model.predict_proba(x).compute(), alone.predict_proba(local))
    series = xgb.dask.inplace_predict(client, model.get_booster(), x).compute()
    assert series.index.equals(frame.index)
    np.testing.assert_array_equal(series, alone.get_booster().predict(local))

    x, y = dask.array.from_array(NUMBERS, (1000, 4)), dask.array.from_array(SIGNAL, 1000)
    options = {"n_estimators": 2, "objective": "reg:absoluteerror"}
    np.testing.assert_array_equal(
        xgb.dask.DaskXGBRegressor(**options).fit(x, y).predict(x).compute(),
        xgb.XGBRegressor(**options).fit(NUMBERS, SIGNAL).predict(NUMBERS),
    )


def test_estimators_keep_classes_and_numbers_on_partitions(client):
    labels = np.digitize(SIGNAL, [0.5, 1.5]) * 10
    local = FRAME[["a", "d"]].astype(object)
    local.iloc[:1500, 1] = None
    with dask.config.set({"dataframe.convert-string": False}):
        parts = dask.dataframe.from_pandas(local.assign(y=labels), npartitions=2)
        first = xgb.XGBClassifier(n_estimators=2).fit(local, labels)
        model = xgb.dask.DaskXGBClassifier(n_estimators=2).fit(parts[["a", "d"]], parts["y"])
        assert model.get_booster().save_raw() == first.get_booster().save_raw()
        some = parts[parts["y"] != 10]
        model.fit(some[["d", "a"]], some["y"], xgb_model=first)
        assert model.classes_.tolist() == [0, 10, 20]
        assert model.predict_proba(parts[["d", "a"]]).compute().shape == (3000, 3)


def test_the_client_needs_no_device(client, run):
    script = f"""import dask.array, distributed
from stoker.boost import dask as dxgb
client, x = distributed.Client({client.scheduler.address!r}), dask.array.ones((8, 2), chunks=4)
output = dxgb.train(client, {{}}, dxgb.DaskDMatrix(client, x, x[:, 0] * 3), 1)
mean = dxgb.predict(client, output, x).mean().compute()
print(mean, "opencl" in open("/proc/self/maps").read())"""
    assert run(sys.executable, "-c", script).stdout == "3.0 False\n"


def test_a_lost_worker_is_an_error_and_the_checkpoint_resumes(client, tmp_path):
    x, y = dask.array.from_array(NUMBERS, (500, 4)), dask.array.from_array(SIGNAL, 500)
    dtrain, kept = xgb.dask.DaskDMatrix(client, x, y), tmp_path / "kept.ubj"
    holder = next(iter(client.who_has(dtrain._parts).values()))[0]
    victim = client.run(os.getpid)[holder]

    def kill():
        while not kept.exists():
            time.sleep(0.05)
        os.kill(victim, 9)

    threading.Thread(target=kill, daemon=True).start()
    with pytest.raises(stoker.dask.WorkerLost):
        xgb.dask.train(client, SAMPLED, dtrain, 10**6, checkpoint=kept, checkpoint_every=2)
    rounds = xgb.Booster(model_file=kept).num_boosted_rounds() + 3
    resumed = xgb.dask.train(client, SAMPLED, dtrain, rounds, [(dtrain, "all")], checkpoint=kept)
    assert len(resumed["history"]["all"]["rmse"]) == 3
    assert (
        resumed["booster"].save_raw()
        == xgb.train(SAMPLED, xgb.DMatrix(NUMBERS, SIGNAL), rounds).save_raw()
    )


def on_dask(values, rows=(150, 0, 450, 300)):
    return dask.array.from_array(np.asarray(values), chunks=(rows, *np.shape(values)[1:]))


@pytest.mark.parametrize(
    "name",
    [
        "quantiles",
        "expectiles",
        "labels",
        "aft",
        "forest of classes",
        "map",
        "mean pairs",
        "unbiased",
        "constrained",
    ],
)
def test_objectives_and_explanations_are_one_process_s(client, name):
    parameters, info = objective_cases()[name]
    whole = xgb.DMatrix(DISCRETE, **info)
    info = info | {"base_margin": xgb.train(parameters, whole, 1).predict(whole, True)}
    whole.set_base_margin(info["base_margin"])
    if (sizes := info.pop("group", None)) is not None:
        info["qid"] = np.repeat(np.arange(len(sizes)), sizes)
        info |= {"weight": np.repeat(info["weight"], sizes)} if "weight" in info else {}
    parts = xgb.dask.DaskDMatrix(
        client, on_dask(DISCRETE), **{k: on_dask(v) for k, v in info.items()}
    )
    output = xgb.dask.train(client, parameters, parts, 3, [(parts, "all")], verbose_eval=False)
    history = {}
    alone = xgb.train(parameters, whole, 3, [(whole, "all")], evals_result=history)
    assert (output["booster"].save_raw(), output["history"]) == (alone.save_raw(), history)
    for way in {}, {"pred_leaf": True}, {"pred_interactions": True}:
        found = xgb.dask.predict(client, output, parts, **way).compute()
        np.testing.assert_array_equal(found, alone.predict(whole, **way))


def test_what_partitions_would_spoil_is_refused(client):
    x, y = on_dask(DISCRETE), on_dask(SIGNAL_OF_DISCRETE > 1)
    with pytest.raises(stoker.InvalidArgument, match="query 1 has rows in several partitions"):
        xgb.dask.DaskXGBRanker().fit(x, y, qid=on_dask(np.arange(900) // 100))
    with pytest.raises(stoker.InvalidArgument, match="needs each row's qid"):
        xgb.dask.train(client, {"objective": "rank:ndcg"}, xgb.dask.DaskDMatrix(client, x, y))
    ranker = xgb.dask.DaskXGBRanker(n_estimators=2).fit(x, y, qid=on_dask(np.arange(900) // 50))
    assert np.corrcoef(ranker.predict(x).compute(), SIGNAL_OF_DISCRETE)[0, 1] > 0.5


def test_own_code_runs_on_every_worker(client):
    class OnOneWorker(xgb.callback.TrainingCallback):
        def __init__(self, fails):
            self.fails = fails

        def after_iteration(self, model, epoch, evals_log):
            if self.fails and model._rank == 1:
                raise KeyError("mine")
            return epoch == 3 and model._rank == 1

    own = {
        "obj": lambda margins, rows: (margins - rows.get_label(), np.ones_like(margins)),
        "custom_metric": lambda found, rows: ("mean", np.abs(found - rows.get_label()).mean()),
    }
    blocks = [
        dask.array.from_delayed(client.scatter(block, [worker]), block.shape, block.dtype)
        for block, worker in zip(np.array_split(DISCRETE, 3), client.nthreads(), strict=True)
    ]
    parts = xgb.dask.DaskDMatrix(
        client, dask.array.concatenate(blocks), on_dask(SIGNAL_OF_DISCRETE)
    )
    given = client, {"eval_metric": "mae"}, parts, 9, [(parts, "all")]
    with pytest.raises(KeyError, match="mine"):
        xgb.dask.train(*given, callbacks=[OnOneWorker(True)], **own)
    output = xgb.dask.train(*given, callbacks=[OnOneWorker(False)], **own)
    alone = xgb.train({}, xgb.DMatrix(DISCRETE, SIGNAL_OF_DISCRETE), 4, obj=own["obj"])
    assert output["booster"].save_raw() == alone.save_raw()
    assert output["history"]["all"]["mean"] == pytest.approx(output["history"]["all"]["mae"])


@pytest.mark.parametrize("name", ["XGBRFRegressor", "XGBRFClassifier"])
def test_a_forest_is_one_process_s(client, name):
    labels, options = SIGNAL > 1, {"n_estimators": 3, "max_depth": 3}
    x, y = dask.array.from_array(NUMBERS, (1000, 4)), dask.array.from_array(labels, 1000)
    spread = getattr(xgb.dask, f"Dask{name}")(coll_cfg=None, **options).fit(x, y).get_booster()
    alone = getattr(xgb, name)(**options).fit(NUMBERS, labels).get_booster()
    assert (spread.num_boosted_rounds(), len(spread.get_dump())) == (1, 3)
    assert spread.save_raw() == alone.save_raw()


def test_results_for_a_frame_have_a_known_shape(client):
    x = dask.dataframe.from_pandas(FRAME, npartitions=3)
    model = xgb.dask.DaskXGBRegressor(n_estimators=2).fit(x, x["a"])
    booster = model.get_booster()
    for lazy, expected in [
        (
            xgb.dask.predict(client, booster, xgb.dask.DaskDMatrix(client, x)),
            booster.predict(FRAME),
        ),
        (model.apply(x), booster.predict(FRAME, pred_leaf=True)),
    ]:
        assert lazy.shape == expected.shape
        np.testing.assert_array_equal(lazy[1500:].compute(), expected[1500:])


def test_workers_train_with_the_client_s_settings(client):
    x = dask.array.from_array(NUMBERS, (1000, 4))
    data = xgb.dask.DaskDMatrix(client, x, x[:, 0])
    options = {"custom_metric": lambda *_: ("threads", xgb.get_config()["nthread"])}
    with xgb.config_context(nthread=2):
        output = xgb.dask.train(client, {}, data, 1, [(data, "train")], **options)
    assert output["history"]["train"]["threads"] == pytest.approx([2])


def test_an_asynchronous_client_is_refused(client):
    async def make_matrix():
        options = {"asynchronous": True, "set_as_default": False}
        async with distributed.Client(client.scheduler.address, **options) as other:
            xgb.dask.DaskDMatrix(other, dask.array.from_array(NUMBERS))

    with pytest.raises(stoker.InvalidArgument, match="asynchronous Client is not supported"):
        asyncio.run(make_matrix())


def test_every_worker_may_run_a_fit_as_its_task(client):
    x = dask.array.from_array(NUMBERS[:300], (100, 4))
    models = [xgb.dask.DaskXGBRegressor(n_estimators=count) for count in (1, 2, 3)]
    fits = [
        client.submit(functools.partial(model.fit, x, x[:, 0]), workers=[worker], pure=False)
        for model, worker in zip(models, client.nthreads(), strict=False)
    ]
    rounds = [it.result(timeout=60).get_booster().num_boosted_rounds() for it in fits]
    assert rounds == [1, 2, 3][: len(client.nthreads())]
