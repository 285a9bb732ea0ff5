"""The types, expressions and compositions, which do not depend on a device's shape."""

import numpy as np
import pytest
from algorithm_reference import (
    numbers,
    pairwise,
    pairwise_prefixes,
    same_bits,
    segments_of,
    stable_order,
    unaligned,
    uneven_offsets,
    with_specials,
)

import stoker

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


@pytest.fixture(scope="module")
def queue():
    return stoker.Queue(stoker.Device.select("auto"))


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_sorts_as_in_numpy(queue, dtype):
    x = with_specials(1, 5003, dtype)
    keys = queue.upload(x)
    stoker.sort(queue, keys)
    same_bits(queue.download(keys), x[stable_order(x)])


@pytest.mark.parametrize("dtype", ["u1", "i8", "f8"])
def test_extremes_and_sums(queue, dtype):
    x = numbers(2, 5003, dtype)
    on_device = queue.upload(x)
    same_bits(queue.download(stoker.minimum(queue, on_device)), x.min())
    assert queue.download(stoker.argmax(queue, on_device)).tolist() == [x.argmax()]
    assert queue.download(stoker.argmax(queue, on_device[:0])).tolist() == [-1]
    highest = np.inf if dtype == "f8" else np.iinfo(dtype).max
    assert queue.download(stoker.minimum(queue, on_device[:0])).tolist() == [highest]
    same_bits(queue.download(stoker.inclusive_scan(queue, on_device)), pairwise_prefixes(x))


def test_a_maximum_is_nan_if_any_value_is(queue):
    x = numbers(3, (3, 700), np.float32)
    x[1, 333] = -np.nan
    found = queue.download(stoker.maximum(queue, queue.upload(x), axis=1))
    same_bits(found, np.array([x[0].max(), np.nan, x[2].max()], np.float32))


def test_dot_rounds_each_product(queue):
    x, y = numbers(4, 9001, np.float32), numbers(5, 9001, np.float32)
    left, right = queue.upload(x), unaligned(queue, y)
    same_bits(queue.download(stoker.dot(queue, left, right)), pairwise(x * y))
    wide = stoker.dot(queue, left, right, dtype=np.float64)
    same_bits(queue.download(wide), pairwise(x.astype(np.float64) * y))
    whole = numbers(6, 9001, np.int32) >> 8
    found = stoker.dot(queue, queue.upload(whole), queue.upload(-whole))
    same_bits(queue.download(found), -(whole.astype(np.int64) ** 2).sum())


def test_a_sum_beats_a_running_one_where_that_stalls(queue):
    total = stoker.sum(queue, "0.1f", size=2**25)
    assert queue.download(total)[0] == np.float32(0.1) * 2**25


def test_more_than_two_to_the_32_values(queue):
    size = 2**32 + 15
    assert queue.download(stoker.sum(queue, "i & 3", size=size))[0] == size // 4 * 6 + 3


@pytest.mark.parametrize(
    ("expression", "dtype", "expected"),
    [
        ("x * 0.5", np.float32, lambda x, n: x * np.float32(0.5)),
        ("n * 0.1", np.float64, lambda x, n: n * 0.1),
        (
            "n * step // a comment\n + length(x)",
            np.float32,
            lambda x, n: n * np.int32(300) + abs(x),
        ),
        ("n + n", np.int32, lambda x, n: n * np.int32(2)),
        ("(uchar)(n + i)", np.uint8, lambda x, n: n + np.arange(len(n))),
    ],
)
def test_an_expression_has_the_type_that_c_gives_it(queue, expression, dtype, expected):
    x, n = numbers(7, 203, np.float32), numbers(7, 203, np.uint8)
    operands = {"x": queue.upload(x), "n": queue.upload(n), "step": 300}
    found = stoker.transform(
        queue, expression, **{k: v for k, v in operands.items() if k in expression}
    )
    assert found.dtype == dtype
    np.testing.assert_allclose(queue.download(found), expected(x, n).astype(dtype), rtol=1e-6)


def test_conversions_are_the_same_everywhere(queue):
    x = np.array([[1.9, -1.9, 1e20], [-1e20, np.nan, 0]], np.float32)
    found = queue.download(stoker.transform(queue, "x", x=queue.upload(x), dtype=np.int16))
    assert found.tolist() == [[1, -1, 32767], [-32768, 0, 0]]
    mask = stoker.transform(queue, "x", x=queue.upload(x), dtype=bool)
    same_bits(queue.download(mask), x != 0)
    assert queue.download(stoker.sum(queue, mask)).tolist() == [5]
    wide = numbers(8, 1001, np.float64)
    halves = stoker.transform(queue, "x", x=queue.upload(wide), dtype=np.float16)
    same_bits(queue.download(halves), wide.astype(np.float16))
    same_bits(queue.download(stoker.maximum(queue, halves)), np.float32(np.float16(wide.max())))
    total = queue.download(stoker.sum(queue, halves))
    same_bits(total, pairwise(wide.astype(np.float16).astype(np.float32)))


def test_fill_and_sequence(queue):
    assert queue.download(stoker.sequence(queue, 4)).tolist() == [0, 1, 2, 3]
    falling = stoker.sequence(queue, 256, np.uint8, start=255, step=-1)
    assert queue.download(falling).tolist() == list(range(255, -1, -1))
    steps = queue.download(stoker.sequence(queue, 1001, np.float32, start=1, step=0.1))
    same_bits(steps, 1 + np.arange(1001, dtype=np.float32) * np.float32(0.1))
    out = stoker.fill(queue, queue.allocate(3, np.uint64), 2**64 - 1)
    assert queue.download(out).tolist() == [2**64 - 1] * 3


def test_subscripts_read_other_elements(queue):
    x, column = numbers(9, 50, np.float32), numbers(9, 3001, np.uint8) % 50
    operands = {"x": queue.upload(x), "column": queue.upload(column)}
    found = stoker.transform(queue, "x[column] * x[49] - x[0]", **operands)
    same_bits(queue.download(found), x[column] * x[49] - x[0])


def test_gather_and_scatter_undo_each_other(queue):
    x = numbers(10, 2 * 5003, np.float32).view(np.complex64)
    order = np.random.default_rng(1).permutation(len(x)).astype(np.int32)
    indices = queue.upload(order)
    gathered = stoker.gather(queue, queue.upload(x), indices)
    same_bits(queue.download(gathered), x[order])
    back = stoker.scatter(queue, gathered, indices, queue.allocate(len(x), x.dtype))
    same_bits(queue.download(back), x)


def test_select_takes_other_operands_and_unique_follows_a_sort(queue):
    x, wanted = numbers(11, 9001, np.int8), numbers(12, 9001, np.uint8) < 99
    on_device = queue.upload(x)
    kept, count = stoker.select(queue, on_device, "wanted && i % 2", wanted=queue.upload(wanted))
    same_bits(queue.download(kept[: queue.download(count)[0]]), x[1::2][wanted[1::2]])
    stoker.sort(queue, on_device)
    _, count = stoker.unique(queue, on_device, out=on_device)
    same_bits(queue.download(on_device[: queue.download(count)[0]]), np.unique(x))


@pytest.mark.parametrize("dtype", ["i1", "u4", "f8"])
def test_histograms_of_seeded_ranges(queue, dtype):
    random = np.random.default_rng(13)
    x = np.concatenate([random.uniform(0, 300, 4000), np.arange(128), [2**32 - 1]])
    x = x.astype(dtype) if dtype == "f8" else x.astype(np.int64).astype(dtype)
    on_device = queue.upload(x)
    ranges = [
        (0, 256),
        (0, 2**32),
        (-1000, 1000),
        (-5, -1),
        (126.5, 1e12),
        (0.1, 0.9),
        (1e11, 1e12),
    ]
    for low, high in ranges + [np.sort(random.uniform(-200, 400, 2)).tolist() for _ in range(10)]:
        for bins in (1, 7, 256, 1000):
            found = queue.download(stoker.histogram(queue, on_device, bins, (low, high)))
            same_bits(found, np.histogram(x.astype(np.float64), bins, (low, high))[0])
    edges = np.array([0, 3, 3, 50, 127], dtype)
    found = stoker.histogram(queue, on_device, queue.upload(edges), out=queue.allocate(4, np.int32))
    assert queue.download(found).tolist() == np.histogram(x, edges)[0].tolist()


@pytest.mark.parametrize("descending", [False, True])
def test_segments_are_sorted_each_by_itself(queue, descending):
    x, offsets = with_specials(14, 9001, np.float32), uneven_offsets(14, 9001)
    order = [stable_order(it, descending) for it in segments_of(x, offsets)]
    options = {"offsets": queue.upload(offsets), "descending": descending}
    keys, values = queue.upload(x), stoker.sequence(queue, len(x))
    same_bits(queue.download(stoker.argsort(queue, keys, **options)), np.concatenate(order))
    stoker.sort_pairs(queue, keys, values, **options)
    whole_order = np.concatenate([it + start for it, start in zip(order, offsets, strict=False)])
    same_bits(queue.download(values), whole_order)
    same_bits(queue.download(keys), x[whole_order])
    for shape in [(9, 1000), (70_000, 2)]:
        rows = numbers(15, shape, np.float32)
        found = stoker.argsort(queue, queue.upload(rows), axis=-1, descending=descending)
        same_bits(queue.download(found), np.argsort(-rows if descending else rows, kind="stable"))


@pytest.mark.parametrize(("dtype", "descending"), [("f4", True), ("f4", False), ("i8", True)])
def test_top_k_is_the_start_of_a_stable_sort(queue, dtype, descending):
    x = with_specials(16, 20_011, dtype)
    for k in (0, 1, 1500, 9000, len(x)):
        keys, positions = stoker.top_k(queue, queue.upload(x), k, descending=descending)
        same_bits(queue.download(positions), stable_order(x, descending)[:k])
        same_bits(queue.download(keys), x[stable_order(x, descending)[:k]])


def test_lower_bound_is_searchsorted(queue):
    sought = with_specials(17, 2003, np.float32)
    for size in (0, 1, 2, 7, 1000):
        keys = np.sort(sought[:size])
        found = stoker.lower_bound(queue, queue.upload(keys), queue.upload(sought))
        same_bits(queue.download(found), np.searchsorted(keys, sought))


def test_one_result_feeds_the_next_across_the_whole_layer(queue):
    x = stoker.random.uniform(queue, 1_000_003, np.float32, seed=1)
    drawn = queue.download(x)
    y = stoker.transform(queue, "x - shift", x=x, shift=0.25)
    total, running = stoker.sum(queue, y), stoker.inclusive_scan(queue, y)
    kept, count = stoker.select(queue, y, "x > 0")
    stoker.sort(queue, x)
    square = queue.upload(np.eye(64, dtype=np.float32))
    spectrum = stoker.fft.rfft2(queue, stoker.matmul(queue, square, square))
    shifted = drawn - np.float32(0.25)
    assert queue.download(total)[0] == queue.download(running)[-1] == pairwise(shifted)
    same_bits(queue.download(kept[: queue.download(count)[0]]), shifted[shifted > 0])
    same_bits(queue.download(x), np.sort(drawn))
    np.testing.assert_allclose(queue.download(spectrum), np.fft.rfft2(np.eye(64)), atol=1e-4)
