"""stoker_embed, from the installed package."""

import random
import shutil
import subprocess

import pytest
from conftest import ROOT

CONTENTS = {
    "quotes.cl": b'R"embedded( )embedded" " \\ \\x41 ??/ ${HOME} @HOME@ $<CONFIG> [[ ]=] a;b;;\\;',
    "windows.cl": b"\xef\xbb\xbfkernel void k() {}\r\n// caf\xe9\\\r\n\r",
    "2 wide-ä.cl": "kernel\n".encode("utf-16"),
    "empty.cl": b"",
    "whole_lines.cl": bytes(range(256)) * 32,
    "large.cl": random.Random(0).randbytes(1_000_003),
}


@pytest.fixture(scope="module")
def installed(build, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True)
    return prefix


@pytest.fixture
def configure(run, installed, tmp_path):
    """Writes the files of a project, in a folder with a space in its name, and configures it."""

    def configure_project(files, status=0):
        for name, contents in files.items():
            path = tmp_path / "a project" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        flags = ["-S", "a project", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={installed}"]
        return run(shutil.which("cmake"), *flags, status=status)

    return configure_project


def project(commands):
    return f"""cmake_minimum_required(VERSION 3.10)
project(user CXX)
set(CMAKE_CXX_STANDARD 20)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)
find_package(stoker REQUIRED)
add_executable(main main.cpp)
{commands}
"""


def built_and_run(tmp_path, program="main"):
    subprocess.run(["cmake", "--build", tmp_path / "out"], check=True)
    return subprocess.check_output([tmp_path / "out" / program])


def test_every_byte_arrives_and_follows_its_file(configure, tmp_path):
    main = """#include <iostream>
#include "embedded/kernels.hpp"
using namespace embedded;
int main() {
  for (auto text : {quotes_cl, windows_cl, _2_wide____cl, empty_cl, whole_lines_cl, large_cl})
    std::cout << text << '|';
}"""
    names = " ".join(f'"{name}"' for name in CONTENTS)
    lists = project(f"stoker_embed(main kernels {names})")
    configure(CONTENTS | {"main.cpp": main, "CMakeLists.txt": lists})
    assert built_and_run(tmp_path) == b"|".join([*CONTENTS.values(), b""])
    (tmp_path / "a project/empty.cl").write_bytes(b"changed")
    assert b"|changed|" in built_and_run(tmp_path)


def test_two_targets_keep_their_own_file_of_one_name(configure, tmp_path):
    """The library's file is embedded from another folder than the library's own."""
    own = '#include "embedded/kernels.hpp"\n'
    files = {
        "CMakeLists.txt": project("""add_subdirectory(library)
target_link_libraries(main PRIVATE library)
stoker_embed(library kernels library/blur.cl)
stoker_embed(main kernels blur.cl)"""),
        "blur.cl": "first",
        "main.cpp": own
        + """#include <iostream>
const std::string_view& theirs();
int main() { for (auto* text : {&embedded::blur_cl, &theirs()}) std::cout << *text << '|'; }""",
        "library/CMakeLists.txt": "add_library(library STATIC library.cpp)",
        "library/blur.cl": "second",
        "library/library.cpp": own
        + "const std::string_view& theirs() { return embedded::blur_cl; }",
    }
    configure(files)
    assert built_and_run(tmp_path) == b"first|second|"


def test_a_bad_call_names_its_cause(configure):
    files = dict.fromkeys(["main.cpp", "a-b.cl", "a_b.cl", "more/a_b.cl", "c.cl"], "")
    for commands, causes in [
        ("stoker_embed(main k a-b.cl a_b.cl)", ["/a-b.cl", "/a_b.cl", "both be a_b_cl"]),
        ("stoker_embed(main k a_b.cl)\nstoker_embed(main l more/a_b.cl)", ["more/a_b.cl"]),
        ("stoker_embed(main k a_b.cl)\nstoker_embed(main k c.cl)", ["both be k.hpp"]),
        ("stoker_embed(main a_b.cl c.cl)", ["a name for the header"]),
        ("stoker_embed(main k)", ["at least one file"]),
        ("stoker_embed(main k more)", ["is a folder"]),
        ("stoker_embed(other k c.cl)", ["no target other"]),
    ]:
        refusal = configure(files | {"CMakeLists.txt": project(commands)}, status=1).stderr
        assert all(cause in " ".join(refusal.split()) for cause in causes), refusal


def test_the_example_builds_as_a_project_of_its_own(configure, tmp_path):
    configure({path.name: path.read_bytes() for path in (ROOT / "examples/pi").iterdir()})
    assert built_and_run(tmp_path, "pi").startswith(b"pi is about 3.14")
