"""Each algorithm's kernels, at awkward sizes. test_algorithm_shapes.py runs these again as other
GPUs would, so each test keeps to few types: every type is another build."""

import numpy as np
import pytest
from algorithm_reference import (
    SIZES,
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


def inputs(queue, make, dtype, sizes=SIZES):
    """On the host and on the device, aligned and not."""
    for size in sizes:
        values = make(size, size, dtype)
        yield values, queue.upload(values)
        yield values, unaligned(queue, values)


def test_transform_rounds_each_step_and_writes_nothing_else(queue):
    for x, on_device in inputs(queue, numbers, np.float32):
        y = numbers(1, len(x), np.float32)
        padded = queue.upload(np.concatenate([y[:0], [7, 7], y, [7]], dtype=np.float32))
        out = padded[2:-1]
        stoker.transform(queue, "a * x + y * 0.1 - i", a=1.7, x=on_device, y=out, out=out)
        expected = np.float32(1.7) * x + y * np.float32(0.1) - np.arange(len(x), dtype=np.float32)
        same_bits(queue.download(padded), np.concatenate([[7, 7], expected, [7]], dtype=np.float32))


def test_a_float_sum_has_the_bits_of_the_pairwise_order(queue):
    for x, on_device in inputs(queue, numbers, np.float32, [*SIZES, 1_100_003]):
        same_bits(queue.download(stoker.sum(queue, on_device)), pairwise(x))
    for size in (1, 512, 4096):
        zeros = queue.upload(np.full(size, -0.0, np.float32))
        same_bits(queue.download(stoker.sum(queue, zeros)), np.float32(0))
    opposed = queue.upload(np.array([np.inf, -np.inf], np.float32))
    same_bits(queue.download(stoker.sum(queue, opposed)), np.float32(np.nan))


def test_a_row_or_a_segment_has_the_bits_that_it_would_alone(queue):
    for shape in [(0, 5), (3, 0), (1001, 3), (301, 17), (50, 131), (7, 600), (3, 20_011)]:
        x = numbers(2, shape, np.float32)
        found = queue.download(stoker.sum(queue, queue.upload(x), axis=-1))
        same_bits(found, np.array([pairwise(row) for row in x], np.float32))
    for seed, size in enumerate([0, 1, 300, 9000, 70_001, 70_001, 200_000]):
        x, offsets = numbers(seed, size, np.float32), uneven_offsets(seed, size)[seed % 3 :]
        found = queue.download(stoker.sum(queue, queue.upload(x), offsets=queue.upload(offsets)))
        same_bits(found, np.array([pairwise(it) for it in segments_of(x, offsets)], np.float32))


def test_an_integer_sum_is_widened(queue):
    for x, on_device in inputs(queue, numbers, np.int32):
        same_bits(queue.download(stoker.sum(queue, on_device)), x.sum(dtype=np.int64))


def test_positions_are_the_first_and_a_nan_wins(queue):
    for seed, size in enumerate([1, 300, 70_001]):
        x = np.random.default_rng(seed).integers(0, 50, size).astype(np.float32)
        x[size // 2 :: 9001] = np.nan
        offsets = uneven_offsets(seed, size).astype(np.int32)
        found = stoker.argmin(queue, queue.upload(x), offsets=queue.upload(offsets))
        expected = [np.argmin(it) if len(it) else -1 for it in segments_of(x, offsets)]
        assert queue.download(found).tolist() == expected


def test_an_operator_need_not_commute(queue):
    latest = "b != 0 ? b : a"
    for size in SIZES:
        x = numbers(size, size, np.int16) * (numbers(0, size, np.uint8) < 3)
        where = np.maximum.accumulate(np.where(x != 0, np.arange(size), 0))
        on_device = queue.upload(x)
        same_bits(queue.download(stoker.inclusive_scan(queue, on_device, latest, 0)), x[where])
        found = queue.download(stoker.reduce(queue, on_device, latest, 0))
        same_bits(found, x[where[-1]] if size else np.int16(0))


def test_a_float_scan_has_the_bits_of_each_prefixs_sum(queue):
    for x, on_device in inputs(queue, numbers, np.float32, [*SIZES, 300_007]):
        expected = pairwise_prefixes(x)
        assert len(x) == 0 or expected[len(x) * 2 // 3] == pairwise(x[: len(x) * 2 // 3 + 1])
        before = queue.download(stoker.exclusive_scan(queue, on_device))
        same_bits(before, np.concatenate([[0], expected], dtype=np.float32)[:-1])
        stoker.inclusive_scan(queue, on_device, out=on_device)
        same_bits(queue.download(on_device), expected)


def test_a_scan_starts_again_with_each_segment(queue):
    for seed, size in enumerate([1, 300, 9000, 70_001]):
        x, offsets = numbers(seed, size, np.float32), uneven_offsets(seed, size)
        found = stoker.inclusive_scan(queue, queue.upload(x), offsets=queue.upload(offsets))
        same_bits(queue.download(found), pairwise_prefixes(x, np.isin(np.arange(size), offsets)))
    for shape in [(3, 0), (5000, 1), (1001, 7), (3, 20_011)]:
        x = numbers(3, shape, np.int64)
        found = stoker.exclusive_scan(queue, queue.upload(x), axis=-1)
        same_bits(queue.download(found), np.cumsum(x, -1) - x)


@pytest.mark.parametrize("least", [-np.inf, 0.5, np.inf])
def test_select_and_partition_keep_the_order(queue, least):
    for x, on_device in inputs(queue, numbers, np.float32):
        wanted = x > least
        out = queue.upload(np.full(len(x), 7, np.float32))
        _, count = stoker.select(queue, on_device, "x > least", least=least, out=out)
        assert queue.download(count).tolist() == [wanted.sum()]
        same_bits(queue.download(out), np.concatenate([x[wanted], np.full_like(x[~wanted], 7)]))
        _, count = stoker.partition(queue, on_device, "x > least", least=least, out=on_device)
        assert queue.download(count).tolist() == [wanted.sum()]
        same_bits(queue.download(on_device), np.concatenate([x[wanted], x[~wanted]]))


def test_run_lengths_take_all_nans_and_both_zeros_as_equal(queue):
    for size in SIZES:
        random = np.random.default_rng(size)
        choices = np.array([0.0, -0.0, np.nan, -np.nan, 1, 2], np.float32)
        x = np.repeat(random.choice(choices, size), random.choice([1, 1, 2, 5] * 99 + [9000], size))
        x = x[:size]
        differs = (x[1:] != x[:-1]) & ~(np.isnan(x[1:]) & np.isnan(x[:-1]))
        starts = np.flatnonzero(np.concatenate([[True], differs])[:size])
        values, lengths, count = map(queue.download, stoker.run_lengths(queue, queue.upload(x)))
        assert count.tolist() == [len(starts)]
        same_bits(values[: len(starts)], x[starts])
        same_bits(lengths[: len(starts)], np.diff(starts, append=size))


@pytest.mark.parametrize("bins", [1, 100, 256, 20_000])
def test_a_histogram_agrees_with_numpy_at_every_edge(queue, bins):
    for low, high in [(0, 1), (-3.3, 7.1)]:
        edges = np.histogram_bin_edges(np.zeros(1, np.float32), bins, (low, high))
        near = [edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)]
        x = np.concatenate([*near, numbers(bins, 30_001, np.float32), [np.nan]], dtype=np.float32)
        x = x[(x == 0) | ~(abs(x) < 1e-30)]
        found = stoker.histogram(queue, unaligned(queue, x), bins, (low, high))
        same_bits(queue.download(found), np.histogram(x, bins, (low, high))[0])


@pytest.mark.parametrize("descending", [False, True])
def test_a_sort_is_stable_and_keeps_each_keys_bits(queue, descending):
    for x, on_device in inputs(queue, with_specials, np.float32, [*SIZES, 150_001]):
        order = stable_order(x, descending)
        found = stoker.argsort(queue, on_device, descending=descending, dtype=np.int32)
        same_bits(queue.download(found), order.astype(np.int32))
        stoker.sort(queue, on_device, descending=descending)
        same_bits(queue.download(on_device), x[order])


@pytest.mark.parametrize(("key", "value"), [(np.int8, np.float64), (np.uint64, np.int16)])
def test_values_move_with_their_keys(queue, key, value):
    for keys, on_device in inputs(queue, with_specials, key, [0, 1, 1021, 20_011]):
        values = numbers(1, len(keys), value)
        moved = unaligned(queue, values)
        stoker.sort_pairs(queue, on_device, moved)
        same_bits(queue.download(on_device), np.sort(keys))
        same_bits(queue.download(moved), values[stable_order(keys)])
