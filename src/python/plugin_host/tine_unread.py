"""Variables whose values cross from tine only when a plugin reads them. See `known.rs`."""
from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NoReturn

import tine_compat as compat
from ansible.errors import AnsibleError
from tine_wire import tine

# A plugin that has read so many variables is going through them all.
MOST_SINGLE_READS = 200
# The caller has these too, though tine does not send them.
MADE_HERE = ("hostvars", "vars")

# What tine has sent to this session. The names are by host, where `None` stands for the caller.
known: dict[str, Any] = {}
known_names: dict[str | None, Variables | None] = {}
# For each call that is going on, the values that it has read, by host and name.
calls: list[dict[tuple[str | None, str], Any]] = [{}]


@contextlib.contextmanager
def new_call(hostvars: Any) -> Iterator[None]:
    calls.append({(None, "hostvars"): hostvars})
    try:
        yield
    finally:
        calls.pop()


def forget() -> None:
    known.clear()
    known_names.clear()


def unread_variables(host: str | None) -> Variables | None:
    """`None` if there is no such host."""
    names = tine.ask("names", host=host)
    if names is not True:
        own = () if host else MADE_HERE
        known_names[host] = None if names is None else Variables({name: unread(host, name) for name in (*names, *own)})
    variables = known_names[host]
    return None if variables is None else variables.copy()


def fetch(host: str | None, names: list[str]) -> None:
    values = calls[-1]
    if missing := [name for name in names if (host, name) not in values and (host or name not in MADE_HERE)]:
        known.update(tine.ask("values", host=host, names=missing))
        values.update({(host, name): known[name] for name in missing})


def read(value: Any) -> Any:
    return value.read() if type(value) is Unread else value


class Unread:
    """Stands for a value that is still with tine. Only compiled code that goes round a dict's methods can meet it."""

    __slots__ = ("host", "name")

    def __init__(self, host: str | None, name: str) -> None:
        self.host = host
        self.name = name

    def read(self) -> Any:
        values, key = calls[-1], (self.host, self.name)
        if key not in values:
            all_of_them = known_names[self.host] or Variables()
            if key == (None, "vars"):
                values[key] = Variables(item for item in dict.items(all_of_them) if item[0] != "vars").read_all()
            else:
                fetch(self.host, [self.name, *all_of_them] if len(values) == MOST_SINGLE_READS else [self.name])
        return values[key]

    def refuse(self, *_: Any) -> NoReturn:
        raise AnsibleError("A plugin has read a variable in a way that tine cannot follow. Give it `dict(variables)`.")

    __repr__ = __bool__ = __eq__ = refuse


# The next task has nearly the same names.
unread = functools.lru_cache(maxsize=20_000)(Unread)


class Variables(dict[str, Any]):
    """A dict whose values are fetched when they are first read."""

    def __init__(self, *entries: Any) -> None:
        super().__init__(*entries)
        self.for_templates = compat.WrappedVariables()

    def __getitem__(self, name: str) -> Any:
        return read(super().__getitem__(name))

    def __iter__(self) -> Iterator[str]:
        # With this, `dict(variables)` and `**variables` go through `__getitem__`.
        return super().__iter__()

    def read_all(self) -> dict[str, Any]:
        wanted = [value for value in super().values() if type(value) is Unread]
        for host in {value.host for value in wanted}:
            fetch(host, [value.name for value in wanted if value.host == host])
        return {name: self[name] for name in self}

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default

    def setdefault(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else super().setdefault(name, default)

    def pop(self, name: str, /, *default: Any) -> Any:
        return read(super().pop(name, *default))

    def popitem(self) -> tuple[str, Any]:
        name, value = super().popitem()
        return name, read(value)

    def items(self) -> Any:
        self.update(self.read_all())
        return super().items()

    def values(self) -> Any:
        self.update(self.read_all())
        return super().values()

    def copy(self) -> Variables:
        other = Variables(super().items())
        other.for_templates = self.for_templates
        return other

    __copy__ = copy

    def __or__(self, other: Any) -> Any:
        merged = self.copy()
        merged.update(other)
        return merged

    def __ror__(self, other: Any) -> Any:
        return other | self.read_all()

    def __eq__(self, other: object) -> bool:
        return self.read_all() == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(self.read_all())

    def __reduce_ex__(self, _: Any) -> Any:
        return dict, (self.read_all(),)


compat.let_templates_read_late(Variables, Unread)
