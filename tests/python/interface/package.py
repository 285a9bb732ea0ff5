"""The public names and signatures of the Python package."""

import ast
import dataclasses
import importlib
import inspect
import re
from inspect import Parameter

from interface import line

MODULES = [
    "stoker",
    "stoker.random",
    "stoker.fft",
    "stoker.dask",
    "stoker.boost",
    "stoker.boost.sklearn",
    "stoker.boost.dask",
    "stoker.boost.callback",
    "stoker.boost.config",
    "stoker.boost.core",
    "stoker.boost.interpret",
    "stoker.boost.plotting",
    "stoker.boost.training",
]
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
# What Python gives every class, and what only the class's own code calls.
MACHINERY = re.compile(r"_[^_].*|__(new|repr|sizeof|(set|del)attr|[gs]etstate|reduce)__")


def native_signature(text, defaults):
    """nanobind writes a signature as a `def`, with \\N for its Nth default value."""
    definition = ast.parse(re.sub(r"\\=?(\d+)", r"_defaults[\1]", text) + ": pass")
    for node in ast.walk(definition):
        if isinstance(node, ast.arg):
            node.annotation = None
    function = definition.body[0]
    function.returns, function.decorator_list = None, []
    names = {"_defaults": defaults}
    exec(compile(definition, "<signature>", "exec"), names)
    return inspect.signature(names[function.name])


def signatures(function):
    if hasattr(function, "__nb_signature__"):
        return [native_signature(text, values) for text, _, values in function.__nb_signature__]
    return [inspect.signature(function)]


def call_facts(function):
    required = []
    for signature in signatures(function):
        needs = set()
        parameters = [it for it in signature.parameters.items() if it[0] != "self"]
        for at, (name, parameter) in enumerate(parameters):
            label = f"argument {at}" if parameter.kind == Parameter.POSITIONAL_ONLY else name
            if parameter.kind in POSITIONAL:
                yield f"takes argument {at}"
            if parameter.kind == Parameter.POSITIONAL_OR_KEYWORD:
                yield f"takes {name} as argument {at}"
            if parameter.kind in NAMED:
                yield f"takes {name} by name"
            if parameter.kind not in (*POSITIONAL, *NAMED):
                yield f"takes {parameter.kind.description} arguments"
            elif parameter.default is Parameter.empty:
                needs.add(f"argument {at}" if parameter.kind in POSITIONAL else name)
            else:
                default = re.sub(" at 0x[0-9a-f]+", "", repr(parameter.default))
                yield f"{label} defaults to {default}"
        required.append(needs)
    yield from (f"requires {it}" for it in set.intersection(*required))


def is_function(value):
    return inspect.isfunction(value) or hasattr(value, "__nb_signature__")


def assigned_attributes(cls):
    """The public `self.NAME` that a class written in Python assigns to."""
    is_native = cls.__module__.endswith("._core")
    for node in [] if is_native else ast.walk(ast.parse(inspect.getsource(cls))):
        is_assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_assigned and ast.unparse(node.value) == "self" and not node.attr.startswith("_"):
            yield node.attr


def describe_class(name, cls):
    yield line(name, "class")
    for base in cls.__mro__[1:-1]:
        if not base.__name__.startswith("_"):
            yield line(name, f"derives from {base.__name__}")
    for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else []:
        yield line(f"{name}.{field.name}", "attribute")
    ours = [base for base in cls.__mro__ if base.__module__.startswith("stoker")]
    for attribute in {it for base in ours for it in assigned_attributes(base)}:
        yield line(f"{name}.{attribute}", "attribute")
    for member in {it for base in ours for it in vars(base) if not MACHINERY.fullmatch(it)}:
        value = inspect.getattr_static(cls, member)
        if isinstance(value, property):
            yield line(f"{name}.{member}", "attribute")
            if value.fset:
                yield line(f"{name}.{member}", "can be set")
        elif is_function(value) or isinstance(value, (classmethod, staticmethod)):
            yield from describe_value(f"{name}.{member}", getattr(cls, member))
        elif not member.startswith("_"):
            yield line(f"{name}.{member}", "attribute")


def describe_value(name, value):
    if inspect.isclass(value):
        yield from describe_class(name, value)
    elif is_function(value) or inspect.ismethod(value):
        yield line(name, "function")
        yield from (line(name, fact) for fact in call_facts(value))
    else:
        yield line(name, "module" if inspect.ismodule(value) else "attribute")


def public_names(module):
    """Those of `__all__` or defined here, and those that are imported only when first used."""
    tree = ast.parse(inspect.getsource(module))
    aliases = [node for node in ast.walk(tree) if isinstance(node, ast.alias)]
    defined = [it.name for it in tree.body if isinstance(it, (ast.ClassDef, ast.FunctionDef))]
    listed = getattr(module, "__all__", [name for name in defined if not name.startswith("_")])
    return [*listed, *(alias.name for alias in aliases if alias.asname == alias.name)]


def describe(modules=MODULES):
    lines, first_names = set(), {}
    for module in map(importlib.import_module, modules):
        lines.add(line(module.__name__, "module"))
        for name in public_names(module):
            full, value = f"{module.__name__}.{name}", getattr(module, name)
            first = first_names.setdefault(id(value), full) if inspect.isclass(value) else full
            lines.update(describe_value(full, value) if first == full else [line(full, first)])
    return lines
