"""What callback plugins may ask of a run: its variables, its inventory, and its plays and tasks as they are written."""
from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

from ansible._internal._datatag._tags import Origin
from ansible.errors import AnsibleError
from ansible.inventory.host import Host
from ansible.inventory.manager import InventoryManager
from tine_inventory import fill
from tine_variables import complete, loader
from tine_wire import tine


class Variables:
    """Stands in for the variable manager of one play. Nothing is fetched until a plugin asks."""

    def __init__(self, id_of_task: Callable[[Any], int]) -> None:
        self.id_of_task = id_of_task

    def get_vars(self, play: Any = None, host: Any = None, task: Any = None, **_: Any) -> dict[str, Any]:
        return complete(tine.ask("variables_of", host=host and host.name, task=task and self.id_of_task(task)))

    @functools.cached_property
    def extra_vars(self) -> Any:
        return tine.ask("extra_vars")

    @property
    def _extra_vars(self) -> Any:
        return self.extra_vars

    @functools.cached_property
    def _inventory(self) -> Any:
        manager = InventoryManager(loader, parse=False)
        manager._sources, known = tine.ask("inventory")
        fill(manager._inventory, **known)
        return manager


class ListedHost(Host):
    """A host that looks its variables and groups up when they are wanted."""

    def __init__(self, name: str, variables: Callable[[], Variables]) -> None:
        super().__init__(name)
        del self.vars, self.groups
        self.variables = variables

    def __getattr__(self, name: str) -> Any:
        if name not in ("vars", "groups"):
            raise AttributeError(name)
        return getattr(self.variables()._inventory.hosts.get(self.name) or Host(self.name), name)


def as_written(origin: list[Any] | None) -> Any:
    """The mapping that starts at this place, if it is in a file that Python can read."""
    return origin and mappings_in(origin[0]).get(tuple(origin[1:]))


@functools.cache
def mappings_in(path: str) -> dict[tuple[int, int], Any]:
    def walk(node: Any) -> Iterator[tuple[tuple[int, int], Any]]:
        if isinstance(node, dict) and (origin := Origin.get_tag(node)):
            yield (origin.line_num, origin.col_num), node
        for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from walk(inner)

    try:
        return dict(walk(loader.load_from_file(path, cache="none", trusted_as_template=True)))
    except AnsibleError:
        return {}
