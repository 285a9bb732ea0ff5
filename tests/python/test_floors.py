"""The floors of docs/architecture.md hold, in the source and in what is linked."""

import subprocess
import sys

import floors
import pytest
from conftest import ROOT

TREE = floors.read_tree(ROOT)


def test_the_floors_hold():
    assert len(TREE) > 400
    assert list(floors.breaches(TREE)) == []


def breaches_of(path, text):
    """Of a tree in which that file alone has any text."""
    return list(floors.breaches(dict.fromkeys(TREE, "") | {path: text}))


@pytest.mark.parametrize(
    ("path", "line", "rule"),
    [
        ("cli/run.cpp", '#include "base/files.hpp"', "only <stoker/...>"),
        ("cli/run.cpp", "#include <base/files.hpp>", "only <stoker/...>"),
        ("cli/run.cpp", '# include "../src/base/files.hpp"', "only <stoker/...>"),
        ("cli/tune/plot.cpp", '#include "tune/store.hpp"', "only <stoker/...>"),
        ("cli/run.cpp", '#include "command/benchmarks.hpp"', "only <stoker/...>"),
        ("cli/run.cpp", '#include "stoker/error.hpp"', "as <stoker/...>"),
        ("apps/new/main.cpp", '#include "memory/pool.hpp"', "only <stoker/...>"),
        ("python/src/array.cpp", "#include <stoker/detail/native.hpp>", "only <stoker/...>"),
        ("python/src/array.cpp", '#include "train/trainer.hpp"', "only <stoker/...>"),
        ("python/src/array.cpp", "detail::Memory memory;", "stoker::detail"),
        ("apps/boost/train/bins.cpp", 'f("//", ::stoker::detail::slice);', "stoker::detail"),
        ("bench/command/pool.cpp", "using namespace stoker::detail;", "stoker::detail"),
        ("examples/hello/hello.cpp", "namespace inner = stoker::detail;", "stoker::detail"),
        ("common/counts.hpp", "STOKER_API void f();", "stoker::detail"),
        ("cli/run.cpp", "#include <cuda_runtime.h>", "vendor"),
        ("python/src/array.cpp", "#include <stoker/cuda.hpp>", "vendor"),
        ("bench/peers/bare_driver.hpp", "#include <CL/cl.h>", "vendor"),
        ("src/device/device.cpp", "#include <sycl/sycl.hpp>", "vendor"),
        ("src/backend/backend.hpp", "#include <nvrtc.h>", "vendor"),
        ("include/stoker/stoker.hpp", '#include "stoker/mpi.hpp"', "vendor"),
        ("include/stoker/queue.hpp", '#include "base/text.hpp"', "installed"),
        ("src/language/lexer.cpp", '#include "backend/backend.hpp"', "above src/backend"),
        ("src/language/lexer.cpp", "if (info.backend == kind) {}", "never a back end"),
        ("src/language/lexer.cpp", "f(Backend::cuda);", "never a back end"),
        ("src/memory/pool.cpp", '#include "device/device_state.hpp"', "above src/device"),
        ("src/device/device.cpp", '#include "backend/cuda/api.hpp"', "its interface"),
        ("src/base/text.cpp", '#include "command/report.hpp"', "nothing of the programs"),
    ],
)
def test_a_breach_is_found_with_its_line(path, line, rule):
    (found,) = breaches_of(path, f"/* two\nlines */\n{line}\n")
    assert found.startswith(f"{path}:3: ")
    assert rule in found


@pytest.mark.parametrize(
    "line",
    [
        "nb::detail::const_name(text);  // detail::Memory",
        'print("stoker::detail::Memory");',
        '// #include "base/text.hpp"',
        'R"(\n#include <cuda.h>\n)"',
        "#include <stoker/cuda_handles.hpp>",
    ],
)
def test_what_only_looks_like_a_breach_passes(line):
    assert breaches_of("python/src/array.cpp", line) == []


def test_only_the_trees_module_holds_the_trees(build):
    def has_trees(pattern):
        (module,) = (build / "python/stoker").glob(pattern)
        return b"binary:logistic" in module.read_bytes()

    assert has_trees("boost/_trees.*so")
    assert not has_trees("_core.*so")
    script = "import sys, stoker; sys.exit('_trees' in open('/proc/self/maps').read())"
    subprocess.run([sys.executable, "-c", script], check=True)
