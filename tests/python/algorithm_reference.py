"""Seeded inputs for the algorithms, and what they must give, bit for bit."""

import numpy as np

# Nothing, less than a run, around a block and a tile, and primes of several tiles.
SIZES = [0, 1, 3, 64, 65, 1021, 4096, 8193, 70_001]


def numbers(seed, size, dtype):
    """Floats of many sizes, whose sum depends on its order, or integers of the whole range."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return (random.standard_normal(size) * 10 ** random.uniform(-2, 2, size)).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size, dtype, endpoint=True)


def with_specials(seed, size, dtype):
    """Many ties, and for floats both zeros, both infinities and NaNs of either sign."""
    random, values = np.random.default_rng(seed), numbers(seed, size, dtype)
    if values.dtype.kind == "f":
        tiny = np.finfo(dtype).smallest_subnormal
        specials = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, tiny, -tiny, 1], dtype)
    else:
        specials = np.array([0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    return np.where(random.random(size) < 0.3, random.choice(specials, size), values)


def uneven_offsets(seed, size):
    """Empty and short segments, and long ones that start anywhere."""
    random = np.random.default_rng(seed)
    cuts = random.integers(0, size + 1, 4)
    near = np.minimum(cuts[:2, None] + random.integers(0, 200, (2, 60)), size)
    return np.sort(np.concatenate([[0, 0, size], cuts, near.ravel()]))


def pairwise(values):
    """Neighbours in pairs, then those pairs in pairs, in the values' own type."""
    while len(values) > 1:
        even = len(values) // 2 * 2
        values = np.concatenate([values[:even:2] + values[1:even:2], values[even:]])
    return values.sum() + values.dtype.type(0)


def pairwise_prefixes(values, starts=None):
    """Each prefix's pairwise sum. With `starts`, a sum reaches back only to the last of them."""
    sums, index = values.copy(), np.arange(len(values))
    closed = np.zeros(len(values), bool) if starts is None else starts.copy()
    for level in range(len(values).bit_length()):
        right = index[index >> level & 1 == 1]
        left = (right >> level << level) - 1
        sums[right] = np.where(closed[right], sums[right], sums[left] + sums[right])
        closed[right] |= closed[left]
    return sums + values.dtype.type(0)


def stable_order(keys, descending=False):
    if not descending:
        return np.argsort(keys, kind="stable")
    return len(keys) - 1 - np.argsort(keys[::-1], kind="stable")[::-1]


def segments_of(values, offsets):
    return np.split(values[: offsets[-1]], offsets[:-1])[1:]


def same_bits(found, expected):
    expected = np.atleast_1d(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    bits = f"u{found.dtype.itemsize}"
    np.testing.assert_array_equal(found.view(bits), np.ascontiguousarray(expected).view(bits))


def unaligned(queue, values):
    """A slice that starts one element into its buffer."""
    return queue.upload(np.concatenate([np.ones(1, values.dtype), values]))[1:]
