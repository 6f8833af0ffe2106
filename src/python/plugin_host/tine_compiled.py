"""Compiles each template once in a run, where ansible-core does that whenever a plugin renders it."""
from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tine_compat as compat
import tine_shared

KINDS = ("filters", "tests")


def way_of_calling(function: Any) -> str:
    """All that compiled code knows of a filter or a test."""
    return "missing" if function is None else str(getattr(function, "jinja_pass_arg", "plain"))


class Consulted(Mapping[str, Any]):
    """Notes the filters or tests that the compiler asks for."""

    def __init__(self, functions: Any) -> None:
        self.functions = functions
        self.ways: dict[str, str] = {}

    def __getitem__(self, name: str) -> Any:
        self.ways[str(name)] = way_of_calling(self.functions.get(name))
        return self.functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.functions)

    def __len__(self) -> int:
        return len(self.functions)


def compile_once(own_compile: Callable[..., Any], environment: Any, source: Any, *args: Any, **named: Any) -> Any:
    circumstances = compat.circumstances_of_compiling(environment)
    if circumstances is None or not isinstance(source, str):
        return own_compile(environment, source, *args, **named)

    settings = {name: value for name, value in vars(environment).items() if isinstance(value, (str, int))}
    key = repr((str(source), args, named, settings, circumstances))
    if entry := tine_shared.get(key):
        code, ways = entry
        found = (
            way_of_calling(getattr(environment, kind).get(name)) == way for kind in KINDS for name, way in ways[kind].items()
        )
        if all(found):
            return code

    watched = copy.copy(environment)
    for kind in KINDS:
        setattr(watched, kind, Consulted(getattr(environment, kind)))
    code = own_compile(watched, source, *args, **named)
    tine_shared.put(key, (code, {kind: getattr(watched, kind).ways for kind in KINDS}))
    return code


compat.intercept_compiling(compile_once)
