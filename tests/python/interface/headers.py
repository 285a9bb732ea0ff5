"""The public declarations of the installed headers, as Clang reads them."""

import json
import re
import subprocess
from pathlib import Path

from clang.cindex import (
    AccessSpecifier,
    CursorKind,
    Diagnostic,
    ExceptionSpecificationKind,
    Index,
    RefQualifierKind,
    TranslationUnit,
)

from interface import line

CORE = ["stoker.hpp"]
CLASSES = {
    CursorKind.CLASS_DECL,
    CursorKind.STRUCT_DECL,
    CursorKind.UNION_DECL,
    CursorKind.CLASS_TEMPLATE,
    CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
}
FUNCTIONS = {
    CursorKind.FUNCTION_DECL,
    CursorKind.FUNCTION_TEMPLATE,
    CursorKind.CXX_METHOD,
    CursorKind.CONSTRUCTOR,
    CursorKind.CONVERSION_FUNCTION,
}
TEMPLATE_PARAMETERS = {
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TEMPLATE_PARAMETER,
}
HIDDEN = {AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED}


class MissingHeaderError(Exception):
    """A vendor's header is not installed."""


def children(cursor, kinds):
    return [child for child in cursor.get_children() if child.kind in kinds]


def words(cursor):
    return [token.spelling for token in cursor.get_tokens() if token.kind.name != "COMMENT"]


def joined(tokens):
    return re.sub(r"(?<!\w) | (?!\w)", "", " ".join(tokens))


def default_of(cursor):
    """The text of a parameter's or a field's default value, or None."""
    tokens = words(cursor)
    if "=" in tokens:
        return joined(tokens[tokens.index("=") + 1 :])
    return joined(tokens[tokens.index("{") :]) if "{" in tokens else None


def template_facts(cursor):
    for at, parameter in enumerate(children(cursor, TEMPLATE_PARAMETERS)):
        tokens = words(parameter)
        tokens = tokens[: tokens.index("=")] if "=" in tokens else tokens
        yield f"template parameter {at}: {joined(tokens)}"
        if default := default_of(parameter):
            yield f"template parameter {at} defaults to {default}"


def is_constructor(function):
    """By its name, since Clang gives a template of one no kind of its own."""
    return function.spelling.partition("<")[0] == function.semantic_parent.spelling


def function_facts(function):
    """A fact for each number of arguments, so that a new parameter with a default changes none."""
    parameters = children(function, {CursorKind.PARM_DECL})
    types = [parameter.type.spelling for parameter in parameters]
    if function.is_deleted_method() or any("detail::" in it for it in types):
        return
    defaults = [default_of(parameter) for parameter in parameters]
    head = words(function)
    qualifiers = " const" if function.is_const_method() else ""
    if function.type.get_ref_qualifier() != RefQualifierKind.NONE:
        qualifiers += (
            " &" if function.type.get_ref_qualifier() == RefQualifierKind.LVALUE else " &&"
        )
    for count in range(defaults.count(None), len(parameters) + 1):
        call = f"({', '.join(types[:count])}){qualifiers}"
        yield f"{call} -> {function.result_type.spelling}"
        yield from (f"{call} has {fact}" for fact in template_facts(function))
        if count and defaults[count - 1] is not None:
            yield f"{call} has its last argument default to {defaults[count - 1]}"
        if function.is_static_method():
            yield f"{call} is static"
        if function.is_virtual_method():
            yield f"{call} is virtual"
        if function.exception_specification_kind == ExceptionSpecificationKind.BASIC_NOEXCEPT:
            yield f"{call} is noexcept"
        if "constexpr" in head[: head.index("(") if "(" in head else None]:
            yield f"{call} is constexpr"
        if is_constructor(function) and "explicit" not in head:
            yield f"{call} is implicit"


def class_facts(cursor):
    yield "class"
    yield from template_facts(cursor)
    for base in children(cursor, {CursorKind.CXX_BASE_SPECIFIER}):
        if base.access_specifier not in HIDDEN:
            yield f"derives from {base.type.spelling}"
    fields = children(cursor, {CursorKind.FIELD_DECL})
    is_aggregate = not any(map(is_constructor, children(cursor, FUNCTIONS))) and not any(
        field.access_specifier in HIDDEN for field in fields
    )
    for at, field in enumerate(fields if is_aggregate else []):
        yield f"initialiser {at} is {field.spelling}"
    for method in children(cursor, {CursorKind.CXX_METHOD}):
        if method.is_pure_virtual_method():
            yield f"requires an override of {method.displayname}"
    for method in children(cursor, FUNCTIONS):
        if method.is_deleted_method():
            yield f"requires no call of {method.displayname}"


def facts(cursor):
    if cursor.kind in CLASSES:
        return class_facts(cursor) if cursor.is_definition() else template_facts(cursor)
    if cursor.kind in FUNCTIONS:
        return function_facts(cursor)
    if cursor.kind in (CursorKind.FIELD_DECL, CursorKind.VAR_DECL):
        default = default_of(cursor)
        return [f"is {cursor.type.spelling}", *([f"defaults to {default}"] if default else [])]
    if cursor.kind == CursorKind.ENUM_DECL:
        return ["enum class" if cursor.is_scoped_enum() else "enum"]
    if cursor.kind == CursorKind.ENUM_CONSTANT_DECL:
        return [f"= {cursor.enum_value}"]
    if cursor.kind in (CursorKind.TYPE_ALIAS_DECL, CursorKind.TYPEDEF_DECL):
        return [f"alias of {cursor.underlying_typedef_type.spelling}"]
    if cursor.kind in (
        CursorKind.TYPE_ALIAS_TEMPLATE_DECL,
        CursorKind.USING_DECLARATION,
        CursorKind.CONCEPT_DECL,
    ):
        return [joined(words(cursor))]
    return []


def walk(scope, name):
    """Each public declaration inside a namespace or class, with its full name."""
    for cursor in scope.get_children():
        if cursor.kind == CursorKind.FRIEND_DECL:
            yield from ((f"{name}::{it.spelling}", it) for it in children(cursor, FUNCTIONS))
        elif cursor.access_specifier not in HIDDEN and cursor.spelling != "detail":
            full = f"{name}::{cursor.spelling}"
            yield full, cursor
            if cursor.kind in CLASSES | {CursorKind.ENUM_DECL, CursorKind.NAMESPACE}:
                yield from walk(cursor, full)


def reached_from(include, headers):
    """The names of these headers, and of Stoker's that they include."""
    found = set(headers)
    for header in headers:
        text = (include / "stoker" / header).read_text()
        found |= reached_from(include, re.findall(r'#include "stoker/(.+)"', text))
    return found


def describe(include, headers, folders=(), without=()):
    """What `headers` declare, but for what the headers in `without` do."""
    # The packaged Clang has no headers of its own, such as stddef.h.
    built_in = subprocess.check_output(["c++", "-print-file-name=include"], text=True).strip()
    flags = ["-std=c++20", f"-I{include}", *(f"-idirafter{it}" for it in [built_in, *folders])]
    text = "".join(f"#include <stoker/{header}>\n" for header in headers)
    unit = Index.create().parse(
        "all.cpp", flags, [("all.cpp", text)], TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
    )
    root = (include / "stoker").resolve()
    for problem in unit.diagnostics:
        if "file not found" in problem.spelling and "'stoker/" not in problem.spelling:
            raise MissingHeaderError(problem.spelling)
        is_ours = root in Path(str(problem.location.file)).resolve().parents
        assert problem.severity < (Diagnostic.Error if is_ours else Diagnostic.Fatal), problem

    own = {it: reached_from(include, [it]) - reached_from(include, without) for it in headers}
    lines = {line(f"<stoker/{header}>", "header") for header in headers}
    for namespace in children(unit.cursor, {CursorKind.NAMESPACE}):
        if namespace.spelling != "stoker":
            continue
        file = Path(namespace.location.file.name).resolve().relative_to(root).as_posix()
        through = [header for header in headers if file in own[header]]
        if through and "/" not in file:
            lines.add(line(f"<stoker/{file}>", "header"))
        for name, cursor in walk(namespace, "stoker") if through else []:
            found = [line(name, fact) for fact in facts(cursor)]
            lines.update(found)
            if found and name.count("::") == 1:
                lines.update(line(name, f"in <stoker/{header}>") for header in through)
    return lines


def describe_interop(include, build):
    """The headers that `stoker.hpp` leaves out, with the vendors' folders that the build uses."""
    commands = " ".join(
        it["command"] for it in json.loads((build / "compile_commands.json").read_text())
    )
    folders = sorted(set(re.findall(r"-(?:isystem|idirafter) (\S+)", commands)))
    # Thrust has a folder of its own in the CUDA toolkit.
    folders += [f"{it}/cccl" for it in folders]
    others = {path.name for path in (include / "stoker").glob("*.hpp")} - reached_from(
        include, CORE
    )
    return describe(include, sorted(others), folders, without=CORE)
