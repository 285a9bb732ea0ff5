"""Sparse rows, rows on the device, and rows that stream through it, all give dense rows' model."""

import contextlib
import gc
import json
import sys
import warnings

import numpy as np
import pytest
import scipy.sparse
from boost_data import SAMPLED
from conftest import missing
from sklearn.datasets import dump_svmlight_file

import stoker
from stoker import boost


def sparse_table(seed, rows=3000, width=400):
    """Dense with NaN, and the same as sparse rows. A few columns are full, and some are empty."""
    random = np.random.default_rng(seed)
    is_there = random.random((rows, width)) < 1 / np.arange(1, width + 1) ** 0.9
    is_there[:, [0, 17, 18, width - 1]] = is_there[::50] = False
    values = random.normal(size=(rows, width)).astype("f4")
    values[:, 2::3] = random.integers(0, 30, values[:, 2::3].shape)
    values[random.random(values.shape) < 0.02] = np.nan
    sparse = scipy.sparse.csr_matrix((values[is_there], np.nonzero(is_there)), values.shape)
    dense = np.where(is_there, values, np.nan)
    labels = (np.nan_to_num(dense) % 3) @ random.normal(size=width)
    return dense, sparse, labels


def random_task(seed, labels):
    random = np.random.default_rng(seed)
    parameters = [
        {},
        SAMPLED | {"max_bin": 900, "max_depth": 8},
        {"grow_policy": "lossguide", "max_leaves": 20, "max_depth": 0, "max_cat_to_onehot": 1},
        {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.8], "rate_drop": 0.5},
    ][seed % 4]
    return parameters, {
        "label": labels,
        "weight": random.choice([0, 0.3, 1, 2.5], len(labels)) if seed % 2 else None,
        "feature_types": ["c" if seed and it % 6 == 2 else "q" for it in range(400)],
    }


def results_of(parameters, data, other, info, rounds=9):
    """The second run starts from a model's margins."""
    model, history = None, {}
    matrix, evals = boost.DMatrix(data, **info), [(boost.DMatrix(other, **info), "other")]
    for count in rounds, 1:
        model = boost.train(
            parameters, matrix, count, evals, evals_result=history, verbose_eval=0, xgb_model=model
        )
    return model.save_raw(), history


@contextlib.contextmanager
def only_room_for(device, size):
    """What the pool holds but does not use is filled, so that the room is all of one piece."""
    queue = stoker.Queue(stoker.Device.select(device))
    pool, ballast = queue.device.pool(), []
    gc.collect()
    queue.finish()
    pool.trim()
    limit, reserved = pool.statistics().limit_bytes, pool.statistics().reserved_bytes
    while (idle := pool.statistics().largest_free_bytes) > 1 << 16:
        pool.set_limit(reserved)
        ballast.append(queue.allocate(idle, np.uint8))
    pool.set_limit(reserved + size)
    pool.reserve(reserved + size)
    try:
        yield
    finally:
        pool.set_limit(limit)


def peak_bytes(device, work):
    pool = stoker.Device.select(device).pool()
    pool.reset_peaks()
    before = pool.statistics().live_bytes
    work()
    return pool.statistics().peak_live_bytes - before


@pytest.mark.parametrize("seed", range(4))
def test_sparse_rows_give_the_model_of_dense_ones(seed, device):
    (dense, sparse, labels), (other_dense, other_sparse, _) = map(sparse_table, (seed, seed + 9))
    parameters, info = random_task(seed, labels)
    expected = results_of(parameters | {"device": "opencl:cpu"}, dense, other_dense, info)
    parameters = parameters | {"device": device}
    for data, other in (sparse, other_sparse), (sparse, other_dense), (dense, other_sparse):
        assert results_of(parameters, data, other, info) == expected


@pytest.mark.parametrize("rounds", [1, 60])
def test_sparse_rows_predict_as_dense_ones(rounds, device):
    """One round uses few of the features, and many use most. The rows take several runs."""
    dense, sparse, labels = sparse_table(0)
    parameters = {"device": device, "colsample_bytree": 0.2, "max_depth": 9}
    booster = boost.train(parameters, boost.DMatrix(sparse, np.c_[labels, -labels]), rounds)
    assert (len(booster.get_score()) > 200) == (rounds > 1)
    margins = np.random.default_rng(0).normal(size=(len(labels), 2))
    for kind in {}, {"pred_leaf": True}:
        expected = booster.predict(boost.DMatrix(dense, base_margin=margins), **kind)
        with only_room_for(device, 3 << 20):
            found = booster.predict(boost.DMatrix(sparse, base_margin=margins), **kind)
        np.testing.assert_array_equal(found, expected)


def test_sparse_rows_take_memory_by_their_entries(device):
    """As bytes they would take 4 GB."""
    random, rows, width = np.random.default_rng(0), 40_000, 100_000
    columns = np.c_[random.integers(2, size=rows), random.integers(2, width, (rows, 4))]
    data = scipy.sparse.csr_matrix((np.ones(5 * rows), columns.ravel(), np.arange(rows + 1) * 5))
    matrix, found = boost.DMatrix(data, columns[:, 0]), []

    def work():
        booster = boost.train({"device": device, "max_depth": 2, "eta": 1}, matrix, 1)
        found.append(booster.predict(data))

    assert peak_bytes(device, work) < 40e6
    np.testing.assert_allclose(found[0], columns[:, 0], atol=1e-3)


def test_a_libsvm_line_may_list_its_features_in_any_order(tmp_path):
    _, sparse, labels = sparse_table(0, rows=300)
    sparse.data = np.nan_to_num(sparse.data)
    dump_svmlight_file(sparse, labels, str(tmp_path / "a"))
    lines = [line.split() for line in (tmp_path / "a").read_text().splitlines()]
    (tmp_path / "b").write_text("".join(" ".join([it[0], *it[:0:-1]]) + "\n" for it in lines))
    first, second = (
        boost.train({}, boost.DMatrix(f"{tmp_path / it}?format=libsvm"), 3) for it in "ab"
    )
    assert first.save_raw() == second.save_raw()


@pytest.mark.parametrize("seed", range(4))
def test_rows_on_the_device_give_the_host_s_model(seed, queue):
    (dense, _, labels), (other, _, _) = map(sparse_table, (seed, seed + 9))
    parameters, info = random_task(seed, labels)
    parameters = parameters | {"device": queue.device.id}
    expected = results_of(parameters, dense, other, info, 2)
    arrays = [queue.upload(it) for it in (dense, other)]
    if seed == 1:
        arrays = [queue.upload(np.nan_to_num(it, nan=-77).astype("f8")) for it in (dense, other)]
        info["missing"] = -77
    assert results_of(parameters, *arrays, info, 2) == expected


def test_a_sample_of_rows_on_the_device_is_the_host_s(queue, tmp_path):
    """So is their digest, which lets one resume the other's checkpoint."""
    random = np.random.default_rng(0)
    data = random.normal(size=(150_000, 3)).astype("f4")
    data[:, 1] = np.where(random.random(len(data)) < 0.4, -0.0, data[:, 1].round(2))
    data[random.random(len(data)) < 0.3, 2] = np.nan
    parameters, labels = {"device": queue.device.id}, np.nansum(data, axis=1)
    expected = boost.train(parameters, boost.DMatrix(data, labels), 3).save_raw()
    keeping = {"checkpoint": tmp_path / "kept.ubj", "checkpoint_every": 1}
    for rounds, rows in enumerate([queue.upload(data), data, queue.upload(data)], 1):
        found = boost.train(parameters, boost.DMatrix(rows, labels), rounds, **keeping)
    assert found.save_raw() == expected
    data[5, 0] += 1
    with pytest.raises(ValueError, match="differs in its features"):
        boost.train(parameters, boost.DMatrix(queue.upload(data), labels), 4, **keeping)


def test_a_large_wide_table_gives_the_same_bytes_on_every_device(device):
    """A GPU cuts its samples, and stores its small nodes' sums. Half of the values are 0, so the
    sums of that bin pass 32 bits in either direction."""
    random = np.random.default_rng(0)
    data = random.random((270_000, 130), np.float32).clip(0.5)
    labels = (data[:, :6] > 0.5) @ (2 ** np.arange(6)) > 31 + 30 * random.normal(size=len(data))
    matrix = boost.DMatrix(data, labels, weight=random.integers(1, 4, len(data)))
    found, expected = (
        boost.train({"device": it, "max_depth": 8, "max_bin": 200}, matrix, 2).save_raw()
        for it in (device, "opencl:cpu")
    )
    assert found == expected


def test_columns_on_the_device_go_by_name(queue):
    data = np.random.default_rng(0).integers(9, size=(99, 3)).astype("i2")
    matrix = boost.DMatrix(data, data @ [1, 2, 4], feature_names=list("abc"))
    booster = boost.train({"device": queue.device.id}, matrix, 3)
    other = boost.DMatrix(queue.upload(data[:, [2, 1, 1, 0]].copy()), feature_names=list("cbxa"))
    for kind in {}, {"pred_contribs": True}:
        np.testing.assert_array_equal(booster.predict(other, **kind), booster.predict(data, **kind))


@pytest.mark.parametrize(
    ("value", "message"),
    [(np.inf, "feature 1 has an infinite"), (2.5, "2.5 is not a whole code"), (-1, "from 0")],
)
def test_bad_values_on_the_device_are_named(value, message, queue):
    data = np.ones((300, 2), "f4")
    data[200, 1] = value
    matrix = boost.DMatrix(queue.upload(data), data[:, 0], feature_types=["q", "c"])
    with pytest.raises(ValueError, match=message):
        boost.train({"device": queue.device.id}, matrix, 1)


class Batches(boost.DataIter):
    def __init__(self, batches, **options):
        super().__init__(**options)
        self.batches = batches

    def reset(self):
        self.left = iter(self.batches())

    def next(self, input_data):
        if batch := next(self.left, None):
            input_data(data=batch[0], label=batch[1])
        return batch is not None


@pytest.mark.parametrize("case", ["device", "too large", "file", "mixed"])
def test_batches_are_kept_where_they_fit(case, queue, tmp_path):
    dense, sparse, labels = sparse_table(0, rows=1200)
    reused = queue.allocate((300, 400), np.float32)

    def batches():
        for first in range(0, len(dense), 300):
            rows = slice(first, first + 300)
            other = sparse[rows] if case == "mixed" and first == 300 else dense[rows]
            is_on_device = case in ("device", "too large")
            yield queue.upload(dense[rows], reused) if is_on_device else other, labels[rows]

    prefix = tmp_path / "cache" if case != "mixed" else None
    with only_room_for(queue.device.id, 4 << 20 if case == "too large" else 64 << 20):
        matrix = boost.ExtMemQuantileDMatrix(Batches(batches, cache_prefix=prefix))
    kinds = {"device": stoker.Buffer, "mixed": scipy.sparse.csr_matrix}
    assert isinstance(matrix._data, kinds.get(case, np.ndarray))
    assert isinstance(getattr(matrix._data, "base", 0), np.memmap) == (case not in kinds)
    assert not list(tmp_path.iterdir())
    parameters = {"device": queue.device.id}
    expected = boost.train(parameters, boost.DMatrix(dense, labels), 2)
    assert boost.train(parameters, matrix, 2).save_raw() == expected.save_raw()


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_other_libraries_arrays_train_on_their_gpu(library, device_ids):
    if not any(name.startswith("cuda") for name in device_ids):
        pytest.skip("there is no cuda device")
    module = pytest.importorskip(library)
    place = module.asarray if library == "cupy" else lambda it: module.asarray(it, device="cuda")
    dense, _, labels = sparse_table(0)

    def train(place, data):
        def objective(margins, _):
            return place(margins) - place(labels), place(np.ones(len(labels), "f2"))

        matrix = boost.DMatrix(data, place(labels))
        return boost.train({"device": "cuda"}, matrix, 3, obj=objective).save_raw()

    assert train(place, place(dense.T.copy()).T) == train(np.asarray, dense)


def test_gradients_may_be_on_the_device(queue):
    dense, _, labels = sparse_table(0, rows=300)
    matrix, targets = boost.DMatrix(dense, np.c_[labels, -labels]), np.c_[labels, -labels]

    def train(place, spoil=0):
        def objective(margins, _):
            hessians = np.ones(margins.shape, "f4")
            hessians[123, 1] += spoil
            return place(margins - targets), place(hessians)

        return boost.train({"device": queue.device.id}, matrix, 3, obj=objective).save_raw()

    assert train(queue.upload) == train(np.asarray)
    with pytest.raises(ValueError, match="hessian of row 123 is inf"):
        train(queue.upload, np.inf)


def test_rows_and_gradients_on_the_device_do_not_visit_the_host(run, device, tmp_path):
    program = f"""
import numpy as np, stoker, stoker.boost as xgb
queue = stoker.Queue(stoker.Device.select("{device}"))
data = stoker.random.uniform(queue, 30_000 * 40, np.float32, seed=1).reshape((-1, 40))
numbers = stoker.random.uniform(queue, 30_000, np.float32, seed=2)
matrix, booster = xgb.DMatrix(data, np.zeros(30_000)), xgb.Booster({{"device": "{device}"}})
for turn in range(2):
    booster.boost(matrix, turn, numbers, numbers)
assert booster.num_boosted_rounds() == len(booster.get_dump()) == 2
"""
    run(sys.executable, "-c", program, STOKER_TRACE=tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    sizes = [it["args"]["bytes"] for it in events if it["name"] == "download"]
    assert 0 < sum(sizes) < 30_000 * 4


@pytest.mark.parametrize("case", ["dense", "sparse", "ranked", "by leaves"])
def test_rows_that_do_not_fit_stream_through_the_device(case, device):
    random, rows = np.random.default_rng(0), 24_000
    data = random.integers(1, 9, size=(rows, 480)).astype("f4")
    labels = (data[:, 3] + data[:, 400] > 8) + (data[:, 77] > 4) * 1.0
    if case == "sparse":
        starts = np.arange(rows + 1) * 120
        columns = np.arange(120) * 20 + random.integers(20, size=(rows, 120))
        data = scipy.sparse.csr_matrix((data[:, :120].ravel(), columns.ravel(), starts))
    parameters = {"device": device, "max_depth": 2} | {
        "ranked": {"objective": "rank:ndcg"},
        "by leaves": {"grow_policy": "lossguide", "max_depth": 5, "max_leaves": 4},
    }.get(case, {})
    info = {"label": labels, "qid": np.arange(rows) // 30 if case == "ranked" else None}
    with warnings.catch_warnings(action="error"):
        expected = results_of(parameters, data, data, info, 8)
    with only_room_for(device, 11 << 20), pytest.warns(match="stream through it"):
        assert results_of(parameters, data, data, info, 8) == expected


def test_a_gpu_s_kernels_store_rows_alike_on_a_cpu(run, device_ids):
    if "sycl:cpu:0" not in device_ids:
        missing("there is no sycl device")
    chosen = "sycl and (model_of_dense or large_wide or (stream and sparse))"
    arguments = ["-m", "pytest", "-p", "no:cacheprovider", __file__, "-k", chosen]
    assert "6 passed" in run(sys.executable, *arguments, STOKER_CPU_SUB_GROUPS=1).stdout
