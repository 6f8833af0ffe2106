"""Objects that stay here while a template uses them. See `held.rs`."""

from __future__ import annotations

import datetime
import operator
import os
from collections.abc import Callable, Iterable
from typing import Any

from tine_wire import DECODERS, Encoded, as_data, encode, tine

held: list[Any] = []


def hold(value: Any) -> dict[str, str]:
    held.append(value)
    return {"$handle": str(len(held) - 1)}


def with_handles(result: Any) -> Encoded:
    return Encoded(encode(result, hold))


def resolve(handle: str) -> Any:
    """A duration is tine's own, and its handle says how long it is."""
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


OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "==": operator.eq,
    "order": lambda left, right: -1 if left < right else 1 if left > right else 0 if left == right else None,
    "contains": operator.contains,
    "attribute": optional(public_attribute, AttributeError),
    "item": optional(operator.getitem, TypeError, LookupError),
    "call": lambda function, /, *positional, **named: function(*positional, **named),
    "bool": bool,
    "int": optional(int, TypeError, ValueError),
    "float": optional(float, TypeError, ValueError),
    "str": str,
    "path": os.fspath,
    "len": len,
    "list": list,
    "is_iterable": lambda subject: isinstance(subject, Iterable),
    "data": lambda subject: Encoded(as_data(subject)),
}


@tine.verb
def operate(operation: str, positional: list[Any], named: dict[str, Any]) -> Encoded:
    return with_handles(OPERATIONS[operation](*positional, **named))
