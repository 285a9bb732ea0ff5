"""A page for each public header: its declarations as they are written, with their comments."""

import re
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path

from clang.cindex import AccessSpecifier, Cursor, CursorKind, Index, TranslationUnit
from uses import Uses

INCLUDE = Path(__file__).resolve().parents[1] / "include"
CLASSES = {CursorKind.CLASS_DECL, CursorKind.STRUCT_DECL, CursorKind.CLASS_TEMPLATE}
FUNCTIONS = {
    CursorKind.FUNCTION_DECL,
    CursorKind.FUNCTION_TEMPLATE,
    CursorKind.CXX_METHOD,
    CursorKind.CONSTRUCTOR,
}
DATA = {
    CursorKind.ENUM_DECL,
    CursorKind.TYPE_ALIAS_DECL,
    CursorKind.TYPE_ALIAS_TEMPLATE_DECL,
    CursorKind.CONCEPT_DECL,
    CursorKind.FIELD_DECL,
    CursorKind.VAR_DECL,
}
HIDDEN = {AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED}
# The vendors' headers need not be installed, so Clang must go on without them.
KEEP_GOING = 0x200


class Header:
    def __init__(self, path: Path, uses: Uses) -> None:
        self.lines, self.uses = path.read_text().splitlines(), uses

    def comment_above(self, cursor: Cursor) -> str:
        first = last = cursor.extent.start.line - 1
        while self.lines[first - 1].lstrip().startswith("///"):
            first -= 1
        return "\n".join(re.sub(r"^ */// ?", "", it) for it in self.lines[first:last])

    def declaration(self, cursor: Cursor) -> str:
        lines = self.lines[cursor.extent.start.line - 1 : cursor.extent.end.line]
        text = textwrap.dedent("\n".join(lines))
        text = re.sub(r"STOKER_API |\[\[nodiscard\]\] |inline | +// NOLINT.*", "", text)
        if cursor.kind in FUNCTIONS or members_of(cursor):
            # The body and a constructor's initialisers are left out.
            text = re.split(r"(?<![=,]) \{(?:\s|\}$|$)|(?<=[)t])\s+: (?=[\w<>, ]+[({])", text)[0]
        if cursor.kind not in FUNCTIONS:
            return text
        return re.sub(r"\n +", "\n    ", text).removesuffix(";") + ";"

    def entries(self, scope: Cursor, prefix: str, level: int) -> Iterator[str]:
        overloads: dict[str, list[Cursor]] = {}
        for cursor in scope.get_children():
            if is_public(cursor) and not re.search(r"detail::|= delete", self.declaration(cursor)):
                overloads.setdefault(cursor.spelling.partition("<")[0], []).append(cursor)
        if level > 2 and (data := [it[0] for it in overloads.values() if it[0].kind in DATA]):
            yield code("\n".join(self.with_comment(it) for it in data))
        for name, cursors in overloads.items():
            kind = cursors[0].kind
            if level > 2 and kind in DATA:
                continue
            yield f"{'#' * level} `{prefix}{name}`"
            for cursor in cursors:
                yield from (code(self.declaration(cursor)), self.comment_above(cursor))
            is_special = name.startswith("operator") or prefix.endswith(f"{name}::")
            is_call = (kind in FUNCTIONS and not is_special) or kind == CursorKind.VAR_DECL
            needs_words = not is_special and (level == 2 or is_call)
            has_words = any(
                self.comment_above(it) or "///<" in self.declaration(it) for it in cursors
            )
            is_described = has_words or not needs_words
            yield self.uses.entry(prefix + name, is_described, is_call)
            if members_of(cursors[0]):
                yield from self.entries(cursors[0], f"{prefix}{name}::", level + 1)

    def with_comment(self, cursor: Cursor) -> str:
        comment = textwrap.indent(self.comment_above(cursor), "/// ")
        return f"{comment}\n{self.declaration(cursor)}".lstrip()

    def introduction(self) -> str:
        """The comments at the top that belong to no declaration."""
        end = next(at for at, line in enumerate(self.lines) if line.startswith("namespace"))
        comments = [it for it in self.lines[:end] if it.startswith("//")]
        return "\n".join(re.sub(r"^/+ ?", "", it) for it in comments)


def code(text: str) -> str:
    return f"```cpp\n{text}\n```"


def is_public(cursor: Cursor) -> bool:
    if cursor.access_specifier in HIDDEN or cursor.spelling == "rebind":
        return False
    return bool(
        cursor.is_definition() if cursor.kind in CLASSES else cursor.kind in FUNCTIONS | DATA
    )


def members_of(cursor: Cursor) -> list[Cursor]:
    """Empty for a plain struct, which is shown whole."""
    children = cursor.get_children() if cursor.kind in CLASSES else []
    return [it for it in children if it.kind in FUNCTIONS]


def pages(uses: Uses) -> Iterator[tuple[str, str]]:
    headers = [*sorted(INCLUDE.glob("stoker/*.hpp")), INCLUDE / "stoker/detail/collectives.hpp"]
    # The packaged Clang has no headers of its own, such as stddef.h.
    built_in = subprocess.check_output(["c++", "-print-file-name=include"], text=True).strip()
    unit = Index.create().parse(
        "all.cpp",
        ["-std=c++20", f"-I{INCLUDE}", f"-idirafter{built_in}", "-ferror-limit=0"],
        [("all.cpp", "".join(f'#include "{it}"\n' for it in headers))],
        TranslationUnit.PARSE_SKIP_FUNCTION_BODIES | KEEP_GOING,
    )
    namespaces: dict[Path, list[Cursor]] = {}
    for cursor in unit.cursor.get_children():
        if cursor.kind == CursorKind.NAMESPACE and cursor.spelling == "stoker":
            namespaces.setdefault(Path(cursor.location.file.name), []).append(cursor)
    for path in headers:
        header, parts = Header(path, uses), list[str]()
        for namespace in namespaces.get(path, []):
            parts += header.entries(namespace, "", 2)
            for inner in namespace.get_children():
                if inner.kind == CursorKind.NAMESPACE and inner.spelling != "detail":
                    parts += header.entries(inner, f"{inner.spelling}::", 2)
        if parts:
            name = path.name if path.parent.name == "stoker" else "Reduction"
            yield path.stem, "\n\n".join([f"# {name}", header.introduction(), *parts])
