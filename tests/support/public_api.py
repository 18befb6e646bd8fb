"""The public names and commands, each with its parameters as a signature spells them.

`python tests/support/public_api.py` prints the snapshot that tests/release/ keeps.
"""

import dataclasses
import enum
import importlib
import inspect
import json
import types
import typing

import click
import msgspec
import numpy as np
from numpy.typing import NDArray

import tokmill
from tokmill import _cli

_SPECIAL = {"__call__", "__getitem__", "__iter__", "__len__", "__setitem__"}


def public_names():
    """Each name in an `__all__`, with its object."""
    for name in tokmill.__all__:
        yield f"tokmill.{name}", (value := getattr(tokmill, name))
        if inspect.ismodule(value):
            for inner in importlib.import_module(value.__name__).__all__:
                yield f"tokmill.{name}.{inner}", getattr(value, inner)


def snapshot():
    entries, seen = {}, set()
    for name, value in public_names():
        entries[name] = []
        if inspect.isfunction(value):
            entries[name] = _parameters(value)
        elif _is_ours(value) and value not in seen:
            seen.add(value)
            entries.update(_class_entries(name, value))
    context = click.Context(_cli._tokmill)
    for name in _cli._tokmill.list_commands(context):
        entries[f"$ tokmill {name}"] = _options(_cli._tokmill.get_command(context, name))
    return entries


def breaks(old, new):
    """Whether a call that fits the parameters `old` may fail, or mean another thing, in `new`."""
    positional = old[: old.index("*")] if "*" in old else old
    added = [parameter for parameter in new if parameter not in old]
    return (
        new[: len(positional)] != positional
        or any(parameter not in new for parameter in old if parameter != "*")
        or any("=" not in parameter and parameter[0] != "*" for parameter in added)
    )


def _is_ours(value):
    return inspect.isclass(value) and getattr(value, "__module__", "").startswith("tokmill")


def _class_entries(name, owner):
    if issubclass(owner, enum.Enum):
        yield from ((f"{name}.{member.name}", []) for member in owner)
        return
    is_result = dataclasses.is_dataclass(owner) or issubclass(owner, tuple | msgspec.Struct)
    if inspect.isfunction(owner.__init__) and not is_result:
        yield name, _parameters(owner.__init__)
    for base in reversed(owner.__mro__):
        if not _is_ours(base):
            continue
        for member in {*vars(base), *inspect.get_annotations(base)}:
            if not (member.startswith("_") or member in ("core", "cells")) or member in _SPECIAL:
                value = inspect.unwrap(getattr(owner, member, None))
                is_call = inspect.isfunction(value) or inspect.ismethod(value)
                is_call |= isinstance(value, types.MethodDescriptorType)  # One of the kernel's.
                yield f"{name}.{member}", _parameters(value) if is_call else []
    if issubclass(owner, tuple):
        yield name, list(owner._fields)
    elif is_result:
        yield from _fields(name, owner)


def _fields(name, owner):
    """Those of a result, and of the records inside it, whose classes have no public name."""
    for field, hint in typing.get_type_hints(owner, localns={"np": np, "NDArray": NDArray}).items():
        if not field.startswith("_"):
            yield f"{name}.{field}", []
            for inner in _classes_in(hint):
                if inner is not owner:
                    yield from _fields(f"{name}.{field}", inner)


def _classes_in(hint):
    if _is_ours(hint):
        yield hint
    for argument in typing.get_args(hint):
        yield from _classes_in(argument)


def _parameters(function):
    spelled = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in spelled:
            spelled.append("*")
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            spelled += ["*args"] if each.kind is each.VAR_POSITIONAL else []
            spelled += ["*"] * ("*" not in spelled) + ["**kwargs"] * (each.kind is each.VAR_KEYWORD)
        elif each.name != "self":
            default = "" if each.default is each.empty else f"={each.default!r}"
            spelled.append(each.name + ("=..." if " at 0x" in default else default))
    return spelled


def _options(command):
    arguments, options = [], []
    for each in command.params:
        default = each.default if isinstance(each.default, str | int) else None
        rest = "" if each.required else f"={None if default is False else default}"
        if isinstance(each, click.Argument):
            arguments.append(("ARGUMENTS" if each.nargs < 0 else "ARGUMENT") + rest)
            continue
        options += [flag + rest for flag in (*each.opts, *each.secondary_opts)]
        options += [f"{each.opts[-1]}=<{choice}>" for choice in getattr(each.type, "choices", ())]
    return [*arguments, "*", *options]


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in snapshot().items())
    print("{\n" + ",\n".join(sorted(lines)) + "\n}")
