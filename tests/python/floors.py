"""Checks who may include what. docs/architecture.md gives the rules; this prints each breach."""

import posixpath
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

SUFFIXES = {".cpp", ".hpp", ".h", ".cu", ".cuh"}
# The library's modules, lowest first. A module includes only those of earlier rows. One that is
# not listed stands above them all.
MODULES = [
    ["base"],
    ["language", "placement"],
    ["nvrtc"],
    ["backend", "transport"],
    ["memory", "trace"],
    ["compile", "tune"],
    ["device"],
]
# All that the rest of the library may see of the plug-ins' folders.
PLUG_IN_INTERFACES = {
    "src/backend/backend.hpp",
    "src/backend/graphs.hpp",
    "src/backend/libraries.hpp",
    "src/backend/virtual_memory.hpp",
    "src/transport/transport.hpp",
}
# The folders of programs, each with those of other programs that it is built on.
PROGRAMS = {
    "apps/boost": [],
    "apps/class2d": [],
    "bench": ["cli"],
    "cli": [],
    "common": [],
    "examples": [],
    "python/src": [],
    "python/boost": ["python/src", "apps/boost"],
}
INTEROP = "(cuda|opencl|sycl|thrust|mpi|tbb)"
VENDOR_HEADER = re.compile(
    r"(CL|sycl|oneapi|tbb|level_zero|hip|hsa|gloo|rmm|thrust|cub|cuda)/.*"
    r"|(cuda|cublas|cufft|clblast|vkFFT|nvrtc|nvml|nccl|mpi|ur_api|ze_api)\w*\.h"
    rf"|stoker/{INTEROP}\.hpp"
)
MAY_SEE_VENDORS = re.compile(
    rf"src/backend/\w+/.*|src/layer/.*|src/transport/(?!transport\.hpp).*"
    rf"|include/stoker/{INTEROP}\.hpp"
    r"|bench/peers/(?!bare_(algorithms|allocator|driver|libraries|ranks)\.hpp).*"
    r"|examples/sycl_usm/.*"
)

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')
COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
# Other libraries have a `detail` too.
STOKER_DETAIL = re.compile(
    r"(?:(?<![\w:])|(?<=stoker::))(?:detail\s*::|detail\s*;)|\bSTOKER_API\b|\bnamespace\s+detail\b"
)


def read_tree(root: Path) -> dict[str, str]:
    """The text of every source file outside the tests, by its path from `root`."""
    folders = ["apps", "bench", "cli", "common", "examples", "include", "python", "src"]
    paths = [path for it in folders for path in (root / it).rglob("*") if path.suffix in SUFFIXES]
    return {it.relative_to(root).as_posix(): it.read_text() for it in sorted(paths)}


def is_under(path: str, folders: list[str]) -> bool:
    return path.startswith(tuple(f"{it}/" for it in folders))


def own_folders(path: str) -> list[str]:
    """Where a program's file may take headers from, beside include/stoker."""
    own = next((it for it in PROGRAMS if is_under(path, [it])), posixpath.dirname(path))
    return [own, *PROGRAMS.get(own, []), "common"]


def resolve(path: str, name: str, files: Mapping[str, str]) -> str | None:
    """The project's file that an #include names. It looks further than the compiler is told to, so
    that a wider search path in CMake cannot hide a breach."""
    first = ["src"] if is_under(path, ["src", "include"]) else own_folders(path)
    for folder in [posixpath.dirname(path), *first, "include", "src", *PROGRAMS, "."]:
        if (found := posixpath.normpath(f"{folder}/{name}")) in files:
            return found
    return None


def level(module: str) -> int:
    return next((at for at, row in enumerate(MODULES) if module in row), len(MODULES))


def library_breach(path: str, target: str) -> str | None:
    if is_under(target, ["include"]):
        return None
    if is_under(path, ["include"]):
        return "an installed header includes only installed headers"
    if is_under(target, ["common"]):
        return None
    if not is_under(target, ["src"]):
        return "the library includes nothing of the programs"
    own, other = path.split("/")[1], target.split("/")[1]
    if own == other:
        return None
    if level(other) >= level(own):
        return f"src/{own} does not stand above src/{other}"
    if other in ("backend", "transport") and target not in PLUG_IN_INTERFACES:
        return "a plug-in is reached only through its interface"
    return None


def program_breach(path: str, target: str, bracket: str) -> str | None:
    if posixpath.dirname(target) == "include/stoker":
        return None if bracket == "<" else "a program includes the library as <stoker/...>"
    if is_under(target, own_folders(path)):
        return None
    return "a program includes only <stoker/...> and its own files"


def include_breach(path: str, bracket: str, name: str, files: Mapping[str, str]) -> str | None:
    target = resolve(path, name, files)
    as_vendor = (target or name).removeprefix("include/")
    if VENDOR_HEADER.fullmatch(as_vendor) and not MAY_SEE_VENDORS.fullmatch(path):
        return "only plug-ins, interop headers and peers see a vendor's header"
    if target is None:
        return None
    if is_under(path, ["src", "include"]):
        return library_breach(path, target)
    return program_breach(path, target, bracket)


def name_breach(path: str, code: str) -> str | None:
    if is_under(path, ["src/language"]) and re.search(r"\b(Backend|backend)\b", code):
        return "the front end knows a Target, and never a back end"
    if not is_under(path, ["src", "include"]) and STOKER_DETAIL.search(code):
        return "a program uses nothing in stoker::detail"
    return None


def breaches(files: Mapping[str, str]) -> Iterator[str]:
    """Each as FILE:LINE: RULE."""
    for path, text in files.items():
        code = COMMENT_OR_LITERAL.sub(lambda it: " " + "\n" * it[0].count("\n"), text)
        lines = zip(text.split("\n"), code.split("\n"), strict=True)
        for number, (line, its_code) in enumerate(lines, 1):
            include = INCLUDE.match(line) if its_code.lstrip().startswith("#") else None
            if include:
                rule = include_breach(path, include[1], include[2], files)
            else:
                rule = name_breach(path, its_code)
            if rule:
                yield f"{path}:{number}: {rule}"


if __name__ == "__main__":
    sys.exit("\n".join(breaches(read_tree(Path(__file__).resolve().parents[2]))) or None)
