"""What callback and action plugins may ask of a run: its variables and its inventory."""
from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tine_compat as compat
from ansible import context
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from tine_inventory import fill
from tine_variables import complete, current, loader
from tine_wire import tine


class Variables(compat.LikeVariableManager):
    """Stands in for the variable manager of one play. Nothing is fetched until a plugin asks."""

    def __init__(self, id_of_task: Callable[[Any], int | None]) -> None:
        self.id_of_task = id_of_task

    def get_vars(self, play: Any = None, host: Any = None, task: Any = None, **_: Any) -> dict[str, Any]:
        return complete(tine.ask("variables_of", host=host and host.name, task=task and self.id_of_task(task)))

    @functools.cached_property
    def extra_vars(self) -> Any:
        return tine.ask("extra_vars")

    @functools.cached_property
    def inventory(self) -> Any:
        sources, known = tine.ask("inventory")
        manager = InventoryManager(loader, parse=False)
        compat.set_sources(manager, sources)
        fill(compat.inventory_of(manager), **known)

        manager.subset(context.CLIARGS["subset"])
        compat.restrict(manager, self.get_vars()["ansible_play_batch"])
        return manager


class ActionVariables(Variables):
    """The same for an action. Of all tasks, a worker knows only the running one on its own host."""

    def __init__(self, host: str) -> None:
        super().__init__(lambda _: None)
        self.host = host

    def get_vars(self, play: Any = None, host: Any = None, task: Any = None, **_: Any) -> dict[str, Any]:
        # A task that has not been finalized is one that is being loaded from a file.
        if not task or not compat.is_finalized(task):
            return super().get_vars(play, host)
        if not host or host.name != self.host:
            raise AnsibleError("tine gives an action plugin a task's variables only for the host that it runs for.")
        return current()
