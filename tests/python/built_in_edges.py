"""Kernels that call each built-in function of OpenCL C 1.2 at every combination of edge values."""

import itertools
from dataclasses import dataclass

import numpy as np

DTYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
DTYPES |= {"long": "i8", "ulong": "u8", "float": "f4", "double": "f8"}
ROUNDINGS = ["", "_rte", "_rtz", "_rtp", "_rtn"]

# The error that the standard allows, in units of the last place.
ONE_REAL = {
    0: "ceil fabs floor logb rint round trunc sign",
    2: "cbrt log1p rsqrt degrees radians",
    3: "exp exp2 exp10 expm1 log log2 log10 sqrt",
    4: "acos acosh asin asinh cos cosh cospi sin sinh sinpi",
    6: "acospi asinpi atan atanh atanpi tan tanh tanpi",
    16: "erf erfc tgamma",
}
TWO_REALS = {
    0: "copysign fdim fmod nextafter remainder step",
    4: "hypot",
    6: "atan2 atan2pi",
    16: "pow powr",
}


@dataclass
class Call:
    """An expression of `x`, `y` and `z`, which are of the kernel's type, and of the int `n`."""

    text: str
    result: str
    ulps: int = 0


def edges(name):
    kind = np.dtype(DTYPES[name])
    if kind.kind != "f":
        low, high = np.iinfo(kind).min, np.iinfo(kind).max
        values = [0, 1, 2, 3, 8 * kind.itemsize, high // 2, high - 1, high, low + 1, low, -1, -3]
        return np.array([it for it in values if it >= low], kind)
    facts = np.finfo(kind)
    sizes = [0, facts.smallest_subnormal, facts.tiny, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 255.5, 65520]
    sizes += [2.0**31, 2.0**63, facts.max, np.inf]
    return np.array([*sizes, *(-float(it) for it in sizes), np.nan], kind)


def real_calls(name, width):
    whole, mask = f"int{width}", "int" if name == "float" or not width else "long"
    calls = [
        Call(f"{it}(x)", name, ulps) for ulps, names in ONE_REAL.items() for it in names.split()
    ]
    calls += [
        Call(f"{it}(x, y)", name, ulps) for ulps, names in TWO_REALS.items() for it in names.split()
    ]
    # Which zero these give for two zeros is not specified. Adding one makes either positive.
    calls += [Call(f"{it}(x, y) + 0", name) for it in ("fmax", "fmin", "maxmag", "minmag")]
    calls += [Call("fma(x, y, z)", name)]
    calls += [Call("ldexp(x, n)", name), Call("ilogb(x)", "int")]
    calls += [Call(f"{it}(x, ({whole})n)", name, 16) for it in ("pown", "rootn")]
    for call, ulps in (("fract(x, &real)", 0), ("modf(x, &real)", 0), ("sincos(x, &real)", 4)):
        calls += [Call(call, name, ulps), Call("real", name, ulps)]
    calls += [Call("frexp(x, &whole)", name), Call("whole", "int")]
    calls += [Call("remquo(x, y, &whole)", name), Call("whole % 8", "int")]
    calls += [
        Call(f"{it}(x)", mask) for it in ("isfinite", "isinf", "isnan", "isnormal", "signbit")
    ]
    tests = "equal notequal greater greaterequal less lessequal lessgreater ordered unordered"
    return calls + [Call(f"is{it}(x, y)", mask) for it in tests.split()]


def integer_calls(name):
    unsigned = "u" + name.removeprefix("u")
    calls = [Call("abs(x)", unsigned), Call("abs_diff(x, y)", unsigned)]
    calls += [Call(f"{it}(x)", name) for it in ("clz", "popcount")]
    calls += [
        Call(f"{it}(x, y)", name)
        for it in ("add_sat", "sub_sat", "hadd", "rhadd", "mul_hi", "rotate", "min", "max")
    ]
    calls += [Call(f"{it}(x, y, z)", name) for it in ("mad_hi", "mad_sat", "bitselect", "select")]
    return [*calls, Call("clamp(x, min(y, z), max(y, z))", name)]


def conversions(name, width):
    is_real = DTYPES[name][0] == "f"
    for target, dtype in DTYPES.items():
        forms = [""] if dtype[0] == "f" else ["_sat"] if is_real else ["", "_sat"]
        for form, rounding in itertools.product(
            forms, ROUNDINGS if is_real or dtype[0] == "f" else [""]
        ):
            yield Call(f"convert_{target}{width}{form}{rounding}(x)", target)


def by_the_standard(text, x, pocl):
    """PoCL's results, mended where they break the standard's section 7.5.1 or lose a sign."""
    if x.dtype.kind != "f":
        return pocl
    with np.errstate(all="ignore"):
        zero, is_whole = np.copysign(0, x), np.fmod(x, 1) == 0
        cases = {
            "atanpi(x)": (x == 0, x),
            "cospi(x)": (np.abs(np.fmod(x, 1)) == 0.5, 0),
            "fract(x, &real)": ((x == 0) | np.isinf(x), zero),
            "log1p(x)": (np.abs(x) < 1e-37, x),
            "sinpi(x)": (is_whole, zero),
            "tanpi(x)": (is_whole, np.where(np.fmod(x, 2) == 0, zero, -zero)),
        }
    return np.where(*cases[text], pocl).astype(pocl.dtype) if text in cases else pocl


def job(name, width):
    """The source of a kernel `test`, its calls, and an item's operands in each row."""
    values = edges(name)
    is_real = values.dtype.kind == "f"
    thirds = values[[5, 19]] if is_real else values
    rows = np.array(list(itertools.product(values, values, thirds)), values.dtype)
    calls = real_calls(name, width) if is_real else integer_calls(name)
    calls += conversions(name, width)
    last = ".s2" if width else ""
    lines = [
        f"kernel void test(global ulong* out, global const {name}* in) {{",
        "const int powers[] = {0, 1, -1, 2, -2, 3, -3, 40, -151, 16777217, INT_MAX, INT_MIN};",
        "const int n = powers[get_global_id(0) % 12];",
        f"in += 3 * get_global_id(0); out += {len(calls)} * get_global_id(0);",
        f"const {name}{width} x = in[0], y = in[1], z = in[2];",
        f"{name}{width} real; int{width} whole;",
        *(f"*(global {it.result}*)out++ = ({it.text}){last};" for it in calls),
        "}",
    ]
    return "\n".join(lines), calls, rows
