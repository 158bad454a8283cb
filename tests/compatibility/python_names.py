"""Describes the libraries' public names, and judges whether one description keeps another.

To record a release, run this file with that release's libraries first on PYTHONPATH:

    python tests/compatibility/python_names.py > tests/compatibility/names-0.1.0.jsonl
"""

import ast
import dataclasses
import enum
import importlib
import inspect
import json
import pkgutil
from inspect import Parameter
from typing import TypeVar

LIBRARIES = ("cardclash", "cardclash_cards", "cardclash_engine", "cardclash_log")

# Release 0.1.0 did not mark the SDK's plumbing. No documented call takes or returns any of this.
PLUMBING = {
    "cardclash.stream",
    "cardclash.tracker",
    "cardclash.waiting",
    "cardclash.caller:Caller",
    "cardclash.caller:Metadata",
    "cardclash.gateways:Connection",
    "cardclash.gateways:Gateways",
    "cardclash.gateways:task_is_cancelled",
    "cardclash.match:log",
}
# Only a Client can make a class whose constructor takes one of these.
PLUMBING_PARAMETERS = {"caller", "tracker"}

_BY_POSITION = (Parameter.POSITIONAL_ONLY.name, Parameter.POSITIONAL_OR_KEYWORD.name)
_VARIADIC = (Parameter.VAR_POSITIONAL.name, Parameter.VAR_KEYWORD.name)


def public_names():
    """Each as `module:name`."""
    for library in LIBRARIES:
        found = pkgutil.walk_packages(importlib.import_module(library).__path__, f"{library}.")
        for module in [library, *(one.name for one in found)]:
            if "._" not in module and module not in PLUMBING:
                paths = (f"{module}:{name}" for name in _defined(importlib.import_module(module)))
                yield from sorted(set(paths) - PLUMBING)


def _defined(module):
    names = list(getattr(module, "__all__", ()))
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            names.append(node.name)
        names += [target.id for target in _targets(node) if isinstance(target, ast.Name)]
    return [n for n in names if n[0] != "_" and not isinstance(getattr(module, n), TypeVar)]


def _targets(node):
    if isinstance(node, ast.Assign):
        return [part for target in node.targets for part in getattr(target, "elts", [target])]
    return [node.target] if isinstance(node, ast.AnnAssign) else []


def find(path):
    module, name = path.split(":")
    return getattr(importlib.import_module(module), name)


def describe(thing):
    if inspect.isfunction(thing):
        return {"parameters": _parameters(thing), "async": inspect.iscoroutinefunction(thing)}
    if not inspect.isclass(thing) or not _is_ours(thing):
        return {}
    described = {
        "bases": [base.__name__ for base in thing.__mro__[1:] if _is_promised(base)],
        "members": {name: _member(thing, name) for name in sorted(_members(thing))},
    }
    if issubclass(thing, enum.Enum):
        described["values"] = {n: [m.name, repr(m.value)] for n, m in thing.__members__.items()}
    elif _has_constructor(thing):
        parameters = _parameters(thing)
        if not PLUMBING_PARAMETERS & {name for name, *_ in parameters}:
            described["parameters"] = parameters
    if issubclass(thing, tuple):
        # Callers unpack these, so even a new field with a default breaks them.
        described["length"] = len(thing._fields)
    return described


def _is_ours(thing):
    return thing.__module__.partition(".")[0] in LIBRARIES


def _is_promised(base):
    return _is_ours(base) or (base.__module__ == "builtins" and base is not object)


def _has_constructor(cls):
    return not getattr(cls, "_is_protocol", False) and (
        inspect.isfunction(cls.__init__) or issubclass(cls, tuple)
    )


def _members(cls):
    names = set()
    for base in filter(_is_ours, cls.__mro__):
        names |= {*vars(base), *inspect.get_annotations(base)}
        init = vars(base).get("__init__")
        if inspect.isfunction(init) and _is_ours(init) and not dataclasses.is_dataclass(base):
            names |= _attributes_set_by(init)
    used_by_syntax = {"__aenter__", "__aexit__", "__aiter__", "__anext__", "__call__"}
    return {name for name in names if name[0] != "_" or name in used_by_syntax}


def _attributes_set_by(method):
    tree = ast.parse(f"if True:\n{inspect.getsource(method)}")
    targets = [target for node in ast.walk(tree) for target in _targets(node)]
    attributes = [target for target in targets if isinstance(target, ast.Attribute)]
    return {one.attr for one in attributes if ast.unparse(one.value) == "self"}


def _member(cls, name):
    member = getattr(cls, name, None)
    member = getattr(member, "__func__", member)
    return describe(member) if inspect.isfunction(member) else {}


def _parameters(function):
    parameters = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, _default(p.default)] for p in parameters]


def _default(value):
    if value is Parameter.empty:
        return None
    is_plain = value is None or isinstance(value, bool | int | float | str | bytes | enum.Enum)
    return repr(value) if is_plain else "..."


def breaks(released, current):
    """What code written for the `released` description would trip over in the `current` one."""
    for base in released.get("bases", ()):
        if base not in current.get("bases", ()):
            yield f"is no longer a {base}"
    for name, value in released.get("values", {}).items():
        if current.get("values", {}).get(name) != value:
            yield f"{name} is no longer {value}"
    for fact in ("async", "length"):
        if released.get(fact) != current.get(fact) and fact in released:
            yield f"{fact} is no longer {released[fact]}"
    if "parameters" in released:
        yield from _broken_calls(released["parameters"], current.get("parameters", []))
    for name, member in released.get("members", {}).items():
        if name in current.get("members", {}):
            yield from (f"{name}: {why}" for why in breaks(member, current["members"][name]))
        else:
            yield f"{name} is gone"


def _broken_calls(released, current):
    for position, parameter in enumerate(released):
        by_position = parameter[1] in _BY_POSITION
        if parameter not in (current[position : position + 1] if by_position else current):
            yield f"parameter {parameter[0]} has changed"
    known = {name for name, *_ in released}
    for name, kind, default in current:
        if name not in known and default is None and kind not in _VARIADIC:
            yield f"parameter {name} is new and required"


if __name__ == "__main__":
    for path in public_names():
        print(json.dumps({"name": path, **describe(find(path))}))
