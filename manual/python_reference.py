"""A page for each public module, from its signatures and docstrings."""

import ast
import dataclasses
import importlib
import inspect
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from uses import Uses

from stoker import _core

Definition = ast.FunctionDef | ast.ClassDef
# Each module, with the public names that its `__all__` leaves out.
MODULES = {
    "stoker": ["select", "sum"],
    "stoker.fft": [],
    "stoker.random": [],
    "stoker.dask": [],
    "stoker.boost": [
        f"XGB{it}"
        for it in ("Model", "Regressor", "Classifier", "Ranker", "RFRegressor", "RFClassifier")
    ],
    "stoker.boost.callback": [],
    "stoker.boost.interpret": [],
    "stoker.boost.dask": [
        f"DaskXGB{it}"
        for it in ("Regressor", "Classifier", "Ranker", "RFRegressor", "RFClassifier")
    ],
}
RUFF = Path(sys.executable).with_name("ruff")
# The extension has no source to read, so its stubs stand for that.
STUBS = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text())


def named(scope: ast.Module | ast.ClassDef, name: str) -> list[Definition]:
    return [it for it in scope.body if isinstance(it, Definition) and it.name == name]


def definitions_of(value: type) -> list[Definition]:
    if value.__module__ == _core.__name__:
        return named(STUBS, value.__name__)
    return named(ast.parse(textwrap.dedent(inspect.getsource(value))), value.__name__)


def signature(function: ast.FunctionDef, name: str) -> str:
    """As ruff would lay it out, without `def` and `self`."""
    arguments = ast.unparse(function.args).removeprefix("self").removeprefix(", /").lstrip(", ")
    result = (
        f" -> {ast.unparse(function.returns)}"
        if function.returns and function.name != "__init__"
        else ""
    )
    text = f"def {name}({arguments}){result}: ...".replace("_core.", "").replace(
        "collections.abc.", ""
    )
    formatted = subprocess.check_output(
        [RUFF, "format", "--line-length=90", "-"], input=text, text=True
    )
    return formatted.removeprefix("def ").removesuffix(": ...\n")


def is_property(function: ast.FunctionDef) -> bool:
    return any(ast.unparse(it).endswith(("property", ".setter")) for it in function.decorator_list)


def attributes_of(definition: ast.ClassDef) -> Iterator[str]:
    for member in definition.body:
        if isinstance(member, ast.AnnAssign):
            line = f"{ast.unparse(member.target)}: {ast.unparse(member.annotation)}"
        elif (
            isinstance(member, ast.FunctionDef)
            and is_property(member)
            and len(member.args.args + member.args.posonlyargs) == 1
        ):
            comment = " ".join((ast.get_docstring(member) or "").split())
            line = f"{member.name}: {ast.unparse(member.returns or ast.Name('None'))}" + (
                comment and f"  # {comment}"
            )
        else:
            continue
        if not line.startswith("_"):
            yield line


def function_entry(overloads: list[Definition], name: str, uses: Uses) -> Iterator[str]:
    for overload in overloads:
        assert isinstance(overload, ast.FunctionDef)
        yield f"```python\n{signature(overload, name.rpartition('.')[2])}\n```"
        yield ast.get_docstring(overload) or ""
    yield uses.entry(name, any(map(ast.get_docstring, overloads)), is_call=True)


def class_entry(value: type, definition: ast.ClassDef, name: str, uses: Uses) -> Iterator[str]:
    constructors = named(definition, "__init__")
    for constructor in constructors:
        assert isinstance(constructor, ast.FunctionDef)
        yield f"```python\n{signature(constructor, value.__name__)}\n```"
    yield ast.get_docstring(definition) or ""
    bases = [it for it in value.__mro__[1:] if it.__module__.startswith("stoker")]
    if shown := [f"`{it.__name__}`" for it in bases if not it.__name__.startswith("_")]:
        yield f"It derives from {shown[0]}."
    if attributes := "\n".join(attributes_of(definition)):
        yield f'```python title="Attributes"\n{attributes}\n```'
    is_made_by_users = bool(constructors) and not dataclasses.is_dataclass(value)
    yield uses.entry(name, bool(ast.get_docstring(definition)), is_made_by_users)
    methods = [it for it in definition.body if isinstance(it, ast.FunctionDef)]
    for method in dict.fromkeys(it.name for it in methods if not is_property(it)):
        overloads = named(definition, method)
        # An override that says nothing new is described with its base.
        is_inherited = any(hasattr(it, method) for it in bases)
        if method.startswith("_") or (is_inherited and not ast.get_docstring(overloads[0])):
            continue
        yield f"### `{name}.{method}`"
        yield from function_entry(overloads, f"{name}.{method}", uses)


def module_entries(module: ModuleType, more: list[str], uses: Uses) -> Iterator[str]:
    prefix = f"{module.__name__}.".removeprefix("stoker.")
    for name in sorted([*module.__all__, *more], key=str.lower):
        value = getattr(module, name)
        if not callable(value) or (prefix + name) == "boost.dask.Booster":
            continue
        definitions = definitions_of(value)
        yield f"## `{prefix}{name}`"
        if isinstance(definitions[0], ast.ClassDef):
            yield from class_entry(value, definitions[0], prefix + name, uses)
        else:
            yield from function_entry(definitions, prefix + name, uses)


def pages(uses: Uses) -> Iterator[tuple[str, str]]:
    for name, more in MODULES.items():
        module = importlib.import_module(name)
        parts = [f"# {name}", inspect.getdoc(module) or "", *module_entries(module, more, uses)]
        yield name, "\n\n".join(parts)
