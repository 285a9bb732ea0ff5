"""stoker.random, and its distributions. The conformance suite holds its bits to a reference."""

import hashlib

import numpy as np
import pytest
from scipy import stats

import stoker
from stoker import random

COUNT = 1_000_003
# The seeds are fixed, so no test here passes or fails by chance.
UNLIKELY = 1e-3
on_one_device = pytest.mark.parametrize("device", ["opencl:cpu"], indirect=True)


def test_a_seed_keeps_its_numbers_on_every_device_and_in_every_release(queue):
    digest = hashlib.sha256()
    for dtype in (np.float32, np.float64):
        digest.update(random.uniform(queue, COUNT, dtype, seed=1, low=-0.1, high=7).to_numpy())
        digest.update(random.normal(queue, COUNT, dtype, seed=1).to_numpy())
    digest.update(random.integers(queue, COUNT, seed=1, low=-5, high=10**9).to_numpy())
    digest.update(random.integers(queue, COUNT, np.int64, seed=1, high=10**18).to_numpy())
    assert digest.hexdigest()[:16] == "5f9c80b93197c4d0"


@pytest.mark.parametrize("draw", [random.uniform, random.normal, random.integers])
def test_pieces_equal_the_whole(queue, draw):
    whole = draw(queue, (7, 1009), seed=2**64 - 1)
    assert whole.dtype == (np.int32 if draw is random.integers else np.float32)
    pieces = queue.allocate(whole.shape, whole.dtype)
    for at, row in enumerate(pieces):
        assert draw(queue, seed=2**64 - 1, offset=np.int64(1009 * at), out=row).shape == (1009,)
    np.testing.assert_array_equal(pieces, whole)
    assert draw(queue, (0, 3), seed=1).to_numpy().shape == (0, 3)


@on_one_device
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_have_their_distributions(queue, dtype):
    uniform = random.uniform(queue, COUNT, dtype, seed=1, low=-2, high=3).to_numpy()
    normal = random.normal(queue, COUNT, dtype, seed=1, mean=5, deviation=2).to_numpy()
    assert -2 <= uniform.min() < uniform.max() < 3
    assert stats.kstest(uniform, stats.uniform(-2, 5).cdf).pvalue > UNLIKELY
    # Bins of half a deviation give the tails a weight that the test above would not.
    edges = np.array([-np.inf, *np.arange(-3, 13.5), np.inf])
    expected = COUNT * np.diff(stats.norm(5, 2).cdf(edges))
    assert stats.chisquare(np.histogram(normal, edges)[0], expected).pvalue > UNLIKELY
    assert stats.kstest(normal, stats.norm(5, 2).cdf).pvalue > UNLIKELY


@on_one_device
def test_neighbours_seeds_and_distributions_are_independent(queue):
    series = [
        draw(queue, COUNT, seed=seed, offset=offset).to_numpy()
        for draw in (random.uniform, random.normal, random.integers)
        for seed, offset in [(0, 0), (0, 1), (0, 2), (0, 4), (0, 2**34), (1, 0), (2**32, 0)]
    ]
    for values in (series, np.abs(series)):
        correlations = np.corrcoef(values) - np.eye(len(series))
        assert np.abs(correlations).max() < 4.5 / COUNT**0.5


@on_one_device
@pytest.mark.parametrize("span", [3 * 2**30, 3 * 2**62])
def test_integers_are_fair_where_a_word_does_not_divide_evenly(queue, span):
    """With no word refused, one remainder or one third of the span would be twice as likely."""
    values = random.integers(queue, COUNT, np.uint64, seed=1, high=span).to_numpy()
    cells = (values % 3 * 3 + values // (span // 3)).astype(int)
    assert stats.chisquare(np.bincount(cells, minlength=9)).pvalue > UNLIKELY


@on_one_device
def test_integers_reach_both_ends_in_any_type(queue):
    dice = [random.integers(queue, 999, it, seed=1, low=1, high=7) for it in ("i1", "u2", "i8")]
    assert set(dice[0].to_numpy()) == {1, 2, 3, 4, 5, 6}
    assert dice[0].to_numpy().tolist() == dice[1].to_numpy().tolist() == dice[2].to_numpy().tolist()
    for dtype, end in [("i1", 2**7), ("i8", 2**63), ("u8", 2**64)]:
        for high in (end, None):
            drawn = random.integers(queue, 99, dtype, seed=1, low=end - 2, high=high)
            assert set(drawn.to_numpy().tolist()) == {end - 2, end - 1}


@on_one_device
def test_a_bad_argument_is_named(queue):
    out = queue.allocate(4, np.float32)
    for draw, arguments, cause in [
        (random.uniform, {}, "give a `shape` or `out`"),
        (random.uniform, {"shape": 5, "out": out}, "`shape` is 5"),
        (random.uniform, {"dtype": "f8", "out": out}, "`dtype` is float64"),
        (random.uniform, {"shape": 5, "dtype": "c8"}, "`dtype` must hold"),
        (random.uniform, {"shape": 5, "dtype": "f2"}, "float16"),
        (random.uniform, {"out": queue.allocate_host(4, "f4")}, "`out` is pinned"),
        (random.normal, {"out": out, "seed": -1}, "`seed` must be from 0"),
        (random.normal, {"out": out, "seed": 1.5}, "`seed` must be an integer"),
        (random.normal, {"out": out, "offset": 2**64}, "`offset` must be from 0"),
        (random.integers, {"shape": 5, "high": 2**64}, "`high` is 18446744073709551616"),
        (random.integers, {"shape": 5, "high": 0}, "`low` must be below `high`"),
        (random.integers, {"shape": 5, "dtype": "u1", "low": -1}, "uint8 cannot hold"),
    ]:
        with pytest.raises(stoker.InvalidArgument, match=cause):
            draw(queue, **{"seed": 1} | arguments)
