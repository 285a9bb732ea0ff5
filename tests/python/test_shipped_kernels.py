"""Every kernel that the project ships builds for the GPUs that are not at hand."""

import json
from os.path import normpath

import pytest
import random_programs
from conftest import ROOT

# Each source as its program puts it together, with the defines that it gives on a GPU.
BOOST = "layout.h arithmetic.cl shares.cl"
BOOST_DEFINES = """WALKED_TOGETHER=1 MOVED_TOGETHER=16 LEAST_TILE=1024 FULL_TILE=16384
    STORES_TILES=1 JUDGING_GROUP=128 BAND=16"""
CLASS2D = "layout.h vectors.cl"
DRAW = "RUN=1 TURNS=4"
ALGORITHMS = "src/algorithm/kernels"
WIDE = "WIDE=1 GROUP=256"
EVALUATING = "prelude.cl offsets.cl expression.cl runs.cl"
FLOATS = f"""{WIDE} ELEMENTWISE(X)=X(float,operand0) INDEXED(X)=X(ushort,operand1) SCALARS(X)=
    RESULT=float EXPRESSION=(operand0*from_half(operand1_at(in,i))) OFFSET=int OUTPUT=float"""
SUMS = f"{FLOATS} OPERATOR=(operand0+operand1) IDENTITY=0.0f CANONICAL_NAN=NAN ORDER_IS_FREE=0"
KEYS = f"{WIDE} KEY=uint ORDERED=(x^1U<<31) POSITION=long"
FORMULAS = sorted(ROOT.glob("apps/boost/[mo]*/*.cl"))


def boost_with(formula):
    """An objective or a metric, in the unit that calls the first function that it defines."""
    units = {
        "gradient(": "row.cl {} gradients.cl gradient_sampling.cl",
        "row_loss(": "row.cl {} scores.cl",
        "swap_worth(": "query.cl {} pairs.cl",
        "query_score(": "query.cl {} query_scores.cl",
    }
    unit = next(files for function, files in units.items() if function in formula.read_text())
    own = f"../{formula.parent.name}/{formula.name}"
    return "apps/boost/kernels", f"{BOOST} {unit.format(own)}", BOOST_DEFINES


SOURCES = [
    (ALGORITHMS, f"{EVALUATING} transform.cl", f"{FLOATS} LOADS=1"),
    (ALGORITHMS, f"{EVALUATING} operator.cl pairwise.cl reduce.cl", f"{SUMS} LOADS=4"),
    (
        ALGORITHMS,
        f"{EVALUATING} operator.cl pairwise.cl tiles.cl scan.cl",
        f"{SUMS} LOADS=4 SEGMENTED=1 EXCLUSIVE=1 RADIX_BITS=4",
    ),
    (
        ALGORITHMS,
        "prelude.cl expression.cl counting.cl pairwise.cl tiles.cl select.cl",
        f"{FLOATS} SELECT=1 ITEMS=12 ELEMENT_TYPE=float POSITION=long RADIX_BITS=4",
    ),
    (
        ALGORITHMS,
        f"{EVALUATING} histogram.cl",
        f"{FLOATS} LOADS=4 COUNTS_LOCALLY=1 COUNT_WORDS=2 REAL=float DISTANCE=float",
    ),
    (
        ALGORITHMS,
        "prelude.cl keys.cl sort.cl",
        f"{KEYS} ITEMS=16 PLACE=uint VALUE=uint WIDEST=uint",
    ),
    (
        ALGORITHMS,
        "prelude.cl keys.cl offsets.cl lower_bound.cl scatter.cl segments.cl top_k.cl",
        f"{KEYS} OFFSET=int SEGMENT=uchar ELEMENT=uint INDEX=long",
    ),
    *(boost_with(path) for path in FORMULAS),
    ("apps/boost/kernels", f"{BOOST} allowed.cl", BOOST_DEFINES),
    ("apps/boost/kernels", f"{BOOST} risk_sets.cl", BOOST_DEFINES),
    ("apps/boost/kernels", f"{BOOST} tests.cl explain.cl", f"{BOOST_DEFINES} DEEPEST=16"),
    ("apps/boost/kernels", f"{BOOST} bins.cl rows.cl medians.cl", BOOST_DEFINES),
    ("apps/boost/kernels", f"{BOOST} bins.cl sampling.h cells.cl", BOOST_DEFINES),
    ("apps/boost/kernels", f"{BOOST} tiles.cl sparse_histogram.cl", BOOST_DEFINES),
    ("apps/boost/kernels", f"{BOOST} tiles.cl histogram.cl", BOOST_DEFINES),
    ("apps/boost/kernels", f"{BOOST} bins.cl gain.cl splits.cl growth.cl", BOOST_DEFINES),
    ("apps/boost/kernels", f"{BOOST} tests.cl predict.cl", BOOST_DEFINES),
    ("apps/boost/kernels", f"{BOOST} tests.cl update.cl", BOOST_DEFINES),
    ("apps/class2d/device", f"{CLASS2D} optics.cl spectra.cl", ""),
    ("apps/class2d/device", f"{CLASS2D} optics.cl spectra.cl", "HAS_OPTICS=1"),
    ("apps/class2d/device", f"{CLASS2D} helices.cl", ""),
    ("apps/class2d/device", f"{CLASS2D} classes.cl", ""),
    ("apps/class2d/device", f"{CLASS2D} significance.cl coarse.cl drawing.cl search.cl", ""),
    ("apps/class2d/device", f"{CLASS2D} sums.cl", ""),
    ("apps/class2d/device", f"{CLASS2D} product.cl", "LEFT=stoker_left_{0} RIGHT=stoker_right_{0}"),
    ("examples/nearest", "search.cl", "STRIDE=832 BLOCK=128 FOR_GPU=1"),
    ("examples/pi", "darts.cl", "GROUP=256"),
    ("src/algorithm/random", "draw.cl", f"{DRAW} UNIFORM=1 T=float DRAWN=float LANES=4"),
    ("src/algorithm/random", "draw.cl", f"{DRAW} NORMAL=1 T=float DRAWN=float LANES=4"),
    ("src/algorithm/random", "draw.cl", f"{DRAW} INTEGERS=1 T=uchar DRAWN=uint LANES=4"),
    ("src/algorithm/random", "draw.cl", f"{DRAW} INTEGERS=1 T=ulong DRAWN=ulong LANES=2"),
    ("src/algorithm/libraries", "operands.cl", "REAL=float REAL2=float2"),
    ("src/batch", "cache_probe.cl", "GROUP=256"),
    ("bench/command", "batch.cl", "SIDE=128 FEATURES=512 PICKS=32"),
    ("bench/command", "groups.cl", ""),
    ("bench/command", "stream.cl", ""),
]


def failures(stoker, files, target, **settings):
    done = stoker("check", *files, "--target", target, "--json", **settings)
    checks = json.loads(done.stdout)["checks"]
    return [it["file"] for it in checks if not it["kernels"] or "as written" in it["log"]]


def test_no_kernel_file_is_left_out():
    listed = {
        normpath(f"{folder}/{name}") for folder, names, _ in SOURCES for name in names.split()
    }
    present = {
        str(path.relative_to(ROOT))
        for top in ("apps", "bench", "cli", "examples", "src")
        for path in (ROOT / top).rglob("*.cl")
        if not path.is_relative_to(ROOT / "src/language")
    }
    assert present == {name for name in listed if name.endswith(".cl")}


@pytest.mark.usefixtures("gpu_compilers")
@pytest.mark.parametrize(
    ("target", "nvrtc"),
    [
        ("amd:gfx90a", None),
        ("amd:gfx1030", None),
        ("intel:acm-g10", None),
        ("cuda:70", "oldest"),
        ("cuda:80", "oldest"),
        ("cuda:120", "newest"),
    ],
)
def test_every_shipped_kernel_builds(stoker, nvrtcs, tmp_path, target, nvrtc):
    operand = "tf32" if target in ("cuda:80", "cuda:120") else "float"
    files = []
    for folder, names, defines in SOURCES:
        lines = [f"#define {it.replace('=', ' ', 1)}" for it in defines.format(operand).split()]
        lines += [f'#include "{ROOT / folder / name}"' for name in names.split()]
        files.append(tmp_path / f"{len(files)}-{names.split()[-1]}")
        files[-1].write_text("\n".join(lines))
    settings = {"STOKER_NVRTC_DIR": nvrtcs[nvrtc]} if nvrtc else {}
    assert failures(stoker, files, target, **settings) == []


@pytest.mark.parametrize("nvrtc", ["oldest", "newest"])
def test_the_whole_language_passes_nvrtc(stoker, nvrtcs, tmp_path, nvrtc):
    """The conformance suite's kernels and a random program use all that the CUDA writer writes."""
    (tmp_path / "records.cl").write_text(random_programs.records_program(0))
    files = [*ROOT.glob("tests/conformance/kernels/*.cl"), "records.cl"]
    assert failures(stoker, files, "cuda:80", STOKER_NVRTC_DIR=nvrtcs[nvrtc]) == []


@pytest.mark.usefixtures("gpu_compilers")
@pytest.mark.parametrize("target", ["amd:gfx90a", "amd:gfx1030"])
def test_tiles_of_bytes_stay_in_registers_on_amd(stoker, target):
    defines = ["-DSTRIDE=832", "-DBLOCK=128", "-DFOR_GPU=1"]
    done = stoker(
        "check", ROOT / "examples/nearest/search.cl", *defines, "--target", target, "--json"
    )
    kernels = json.loads(done.stdout)["checks"][0]["kernels"]
    assert {it["name"]: it["private_memory_bytes"] for it in kernels} == {"search": 0}
