"""Bad calls of the algorithms name the argument, and change nothing."""

import numpy as np
import pytest

import stoker


@pytest.fixture(scope="module")
def queue():
    return stoker.Queue(stoker.Device.select("auto"))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("", "it is empty"),
        ("x +", "in the expression `x \\+`"),
        ("x + shfit", "shfit"),
        ("(x", "a `\\)` is missing"),
        ("x); } kernel void k() { (1", "a `\\)` closes nothing"),
        ("x; x", "one expression"),
        ("x, x", "one expression"),
        ("({ x; })", "one expression"),
        ("x\n#include </etc/passwd>", "one expression"),
        ("x /* open", "in the expression"),
        ("x = 1", "cannot have `=`"),
        ("x++", "cannot have `\\+\\+`"),
        ('printf("%f", x)', "cannot use `printf`"),
        ("x + get_global_id(0)", "cannot use `get_global_id`"),
        ("x + RUN", "RUN"),
        ("x + operand0", "operand0"),
        ("(float2)(x, x)", "must be one number"),
        ("&x", "in the expression"),
        ("x % 2", "in the expression"),
        ("x + x[1]", "both with and without a subscript"),
        ("shift[0]", "`shift` is a number"),
        ("x[0.5]", "in the expression"),
        ("x[8]", "reads `x\\[8\\]`, but that buffer has 8 elements"),
        ("x" + " + x" * 5000, "the most is 16384"),
    ],
    ids=lambda it: it[:20],
)
def test_a_bad_expression_is_refused(queue, expression, message):
    x, out = queue.upload(np.ones(8, np.float32)), queue.allocate(8, np.float32)
    with pytest.raises(stoker.InvalidArgument, match=message):
        stoker.transform(queue, expression, x=x, shift=1.0, out=out)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("transform(q, 'x + y', x=f, y=f[1:])", "`y` has the shape"),
        ("transform(q, 'x', x=f, out=g[1:])", "transform: `out` has 7 elements, but `x` has 8"),
        ("transform(q, 'x', x=f[1:], out=f[:7])", "`out` overlaps `x` in part"),
        ("transform(q, 'x', x=n[:2].view('i4'), out=n[:4])", "`out` overlaps `x` in part"),
        ("transform(q, 'x[7 - i]', x=f, out=f)", "`out` overlaps `x`"),
        ("transform(q, 'i')", "needs a `size`"),
        ("transform(q, 'x', x=f, size=9)", "`x` has 8 elements, but `size` has 9"),
        ("transform(q, 'x', x=f, out=g, dtype='f8')", "`dtype` is float64"),
        ("transform(q, 'x', **{'x': f, 'a b': 1})", "`a b` cannot be the name"),
        ("transform(q, 'x', x=f.view('c8'))", "`x` must hold integers or floats"),
        ("transform(q, 'x + k', x=f, k=2**64)", "`k` is 18446744073709551616"),
        ("fill(q, n, 0.5)", "`value` is 0.5, which int64 cannot hold"),
        ("fill(q, n.view('u1'), 256)", "`value` is 256"),
        ("sequence(q, 200, 'i1')", "cannot hold the last value, 199"),
        ("sum(q, f, out=f[:1])", "sum: `out` overlaps `values`"),
        ("sum(q, f, out=g)", "`out` has 8 elements, and must have 1"),
        ("sum(q, f, dtype='i4')", "the values are float32, so `out` cannot be int32"),
        ("sum(q, f.view('f4', (2, 4)), axis=0)", "`axis` is 0"),
        ("sum(q, f, offsets=g)", "`offsets` must be integers"),
        ("sum(q, f, offsets=n[:0])", "`offsets` is empty"),
        ("sum(q, 'i', size=2**41)", "the most is"),
        ("dot(q, f, g[1:])", "`y` has the shape"),
        ("minimum(q, f, out=n[:1])", "`out` must be float32"),
        ("reduce(q, f, 'a + c', 0)", "the operator is wrong"),
        ("reduce(q, n, 'a * 0.5', 0)", "gives a float"),
        ("reduce(q, n, 'min(a, b)', float('inf'))", "`identity` is inf"),
        ("inclusive_scan(q, f[:7], out=f[1:])", "`out` overlaps `values` in part"),
        ("inclusive_scan(q, f, 'a * b')", "both `operator` and `identity`"),
        ("select(q, f, 'x > y')", "y"),
        ("select(q, f, 'x[0]')", "`x` is the element"),
        ("select(q, f, 'y', y=g, out=g)", "`out` overlaps `y`"),
        ("select(q, f, 'x > 0', out=g[1:])", "`out` has 7 elements, but `x` has 8"),
        ("run_lengths(q, f, lengths=g)", "`lengths` is float32"),
        ("histogram(q, f, 4)", "needs a `range`"),
        ("histogram(q, f, 4, (1, 1))", "`low` to `high`"),
        ("histogram(q, f, 4, (0, float('nan')))", "`low` to `high`"),
        ("histogram(q, f, n)", "`edges` must be float32"),
        ("sort_pairs(q, f, f)", "`values` overlaps `keys`"),
        ("argsort(q, f, out=g)", "`out` is float32"),
        ("argsort(q, q.allocate(129, 'f4'), dtype='i1')", "can hold 128"),
        ("top_k(q, f, 9)", "`k` is 9"),
        ("lower_bound(q, f, n)", "`values` must be float32"),
        ("gather(q, f, g)", "`indices` must be integers"),
        ("gather(q, f, n, out=f)", "`out` overlaps `source`"),
        ("scatter(q, f, n[1:], g)", "`indices` has 7 elements, but `values` has 8"),
    ],
)
def test_a_bad_argument_is_named(queue, call, message):
    start = {"f": np.arange(8, dtype="f4"), "g": np.ones(8, "f4"), "n": np.arange(8)}
    buffers = {name: queue.upload(values) for name, values in start.items()}
    with pytest.raises(stoker.InvalidArgument, match=message):
        eval(call, vars(stoker) | buffers | {"q": queue})
    for name, values in start.items():
        assert queue.download(buffers[name]).tolist() == values.tolist()


def test_host_arrays_and_other_devices_buffers_are_refused(queue, device_ids):
    with pytest.raises(TypeError, match="`x` must be a Buffer or a number, not ndarray"):
        stoker.transform(queue, "x", x=np.ones(3))
    with pytest.raises(TypeError, match="`keys` must be a Buffer"):
        stoker.sort(queue, np.ones(3))
    for other in set(device_ids) - {queue.device.id}:
        foreign = stoker.Queue(stoker.Device.select(other)).upload(np.ones(3))
        with pytest.raises(stoker.InvalidArgument, match=f"sum: `values` is on {other}"):
            stoker.sum(queue, foreign)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("gather(q, f, up([0, 8]))", "gather: one of the `indices` was outside `source`"),
        ("gather(q, f, up([-1]))", "outside `source`"),
        ("gather(q, f[:0], up([0]))", "outside `source`"),
        ("scatter(q, f[:2], up([0, 4]), f[4:])", "scatter: one of the `indices` was outside `out`"),
        ("transform(q, 'x[i + 1]', x=f, size=8)", "a subscript in `x\\[i \\+ 1\\]`"),
        ("sum(q, f, offsets=up([0, 9]))", "sum: `offsets`"),
        ("sum(q, f, offsets=up([0, 5, 3, 8]))", "sum: `offsets`"),
        ("inclusive_scan(q, f, offsets=up([0, 5, 3, 8]))", "inclusive_scan: `offsets`"),
        ("sort(q, f, offsets=up([1, 8]))", "sort: `offsets`"),
        ("histogram(q, f, up(np.array([0, 2, 1], 'f4')))", "`edges` fell"),
    ],
)
def test_what_only_the_device_sees_is_raised_at_the_next_wait(queue, call, message):
    f = queue.upload(np.arange(8, dtype="f4"))
    eval(call, vars(stoker) | {"q": queue, "f": f, "up": queue.upload, "np": np})
    with pytest.raises(stoker.InvalidArgument, match=message):
        queue.download(f)
    queue.finish()
