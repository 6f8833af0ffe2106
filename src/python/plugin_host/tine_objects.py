"""Objects that stay here while a template uses them. See `held.rs`."""

from __future__ import annotations

import datetime
import operator
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from markupsafe import Markup
from tine_wire import DECODERS, Encoded, becomes_text, encode, tine

held: list[Any] = []


class Lent:
    """A macro or another object of tine's template. See `exchange.rs`."""

    def __init__(self, handle: str) -> None:
        self.tine_handle = handle

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        return use_lent("call", self, *positional, **named)

    def __getattr__(self, name: str) -> Any:
        for found in [] if name.startswith("_") else use_lent("attribute", self, name):
            return found
        raise AttributeError(name)

    def __str__(self) -> str:
        return str(use_lent("str", self))


def use_lent(operation: str, /, *positional: Any, **named: Any) -> Any:
    return tine.ask("use_lent", operation=operation, positional=with_handles(list(positional)), named=with_handles(named))


def hold(value: Any) -> dict[str, Any]:
    if type(value) is Lent:
        return {"$handle": value.tine_handle}
    if type(value) is Markup:
        return {"$markup": [str(value)]}
    if type(value) is range and all(abs(bound) < 2**63 for bound in (value.start, value.stop, value.step)):
        return {"$range": [value.start, value.stop, value.step]}
    held.append(value)
    return {"$handle": str(len(held) - 1)}


def with_handles(result: Any) -> Encoded:
    return Encoded(encode(result, hold))


def resolve(handle: str) -> Any:
    """A duration is tine's own, and its handle says how long it is."""
    if handle.startswith("lent"):
        return Lent(handle)
    return datetime.timedelta(microseconds=int(handle[:-2])) if handle.endswith("us") else held[int(handle)]


DECODERS["$handle"] = resolve


def optional(function: Callable[..., Any], *faults: type[Exception]) -> Callable[..., list[Any]]:
    """A list of the one result, which is empty where Jinja would go on without one."""

    def attempt(*operands: Any) -> list[Any]:
        try:
            return [function(*operands)]
        except faults:
            return []

    return attempt


def public_attribute(subject: Any, name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(subject, name)


def as_key(subject: Any) -> Encoded:
    if not isinstance(subject, (str, int, float, datetime.date)):
        raise TypeError(f"tine cannot use an object of type '{type(subject).__name__}' as a key.")
    return Encoded(encode(subject))


def as_stored(subject: Any) -> Encoded:
    def check(part: Any) -> None:
        if becomes_text(part):
            raise TypeError(f"Type '{type(part).__name__}' is unsupported for variable storage.")
        if isinstance(part, Collection) and not isinstance(part, (str, bytes, range)):
            for member in part.values() if isinstance(part, Mapping) else part:
                check(member)

    check(subject)
    return Encoded(encode(subject))


OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "order": lambda left, right: -1 if left < right else 1 if left > right else 0 if left == right else None,
    "contains": operator.contains,
    "attribute": optional(public_attribute, AttributeError),
    "item": optional(operator.getitem, TypeError, LookupError),
    "call": lambda function, /, *positional, **named: function(*positional, **named),
    "bool": bool,
    "int": optional(int, TypeError, ValueError),
    "float": optional(float, TypeError, ValueError),
    "str": lambda subject: Encoded(str(subject)),
    "output": lambda subject: Encoded(subject if isinstance(subject, str) else str(subject)),
    "repr": repr,
    "slice": lambda subject, bounds: subject[slice(*bounds)],
    "key": as_key,
    "path": os.fspath,
    "len": len,
    "list": list,
    "is_iterable": lambda subject: isinstance(subject, Iterable),
    "data": lambda subject: Encoded(encode(subject)),
    "stored": as_stored,
}


@tine.verb
def operate(operation: str, positional: list[Any], named: dict[str, Any]) -> Encoded:
    return with_handles(OPERATIONS[operation](*positional, **named))
