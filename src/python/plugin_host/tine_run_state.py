"""What callback and action plugins may ask of a run: its variables and its inventory."""
from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import tine_compat as compat
import tine_compat_playbook as private
from ansible import context
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from tine_inventory import fill
from tine_steering import InventoryWatch, Report
from tine_variables import complete, current, loader
from tine_watch import Watch
from tine_wire import tine


class Variables(compat.LikeVariableManager):
    """Stands in for the variable manager. Nothing is fetched until a plugin asks."""

    def __init__(self, id_of_task: Callable[[Any], int | None], tell_changes: Callable[[], None]) -> None:
        self.id_of_task = id_of_task
        self.tell_changes = tell_changes
        # Those of the playbook, if a plugin has had them loaded.
        self.plays: list[Any] = []
        self.requests: list[Report] = []
        self.given_extra_vars: Watch | None = None
        # A plugin may keep the inventory from one play to the next, so it is renewed in place.
        self.manager: Any = None
        self.given_inventory: InventoryWatch | None = None

    def start_play(self) -> None:
        vars(self).pop("inventory", None)

    def reports(self, closely: bool) -> Iterator[Report]:
        if "extra_vars" in vars(self) and (not self.given_extra_vars or self.given_extra_vars.take(closely)):
            self.given_extra_vars = Watch(lambda: self.extra_vars)
            yield {"kind": "extra_vars", "variables": self.extra_vars}
        if self.given_inventory:
            yield from self.given_inventory.reports(closely)
        while self.requests:
            yield self.requests.pop(0)

    def set_host_facts(self, host: Any, facts: dict[str, Any]) -> None:
        self.requests.append({"kind": "facts", "host": str(host), "variables": dict(facts)})

    def clear_facts(self, hostname: str) -> None:
        self.requests.append({"kind": "clear_facts", "host": hostname})

    def set_nonpersistent_facts(self, host: Any, facts: dict[str, Any]) -> None:
        self.requests.append({"kind": "set_facts", "host": str(host), "variables": dict(facts)})

    def set_host_variable(self, host: Any, varname: str, value: Any) -> None:
        self.requests.append({"kind": "include_vars", "host": str(host), "variables": {varname: value}})

    def get_vars(self, play: Any = None, host: Any = None, task: Any = None, **_: Any) -> dict[str, Any]:
        self.tell_changes()
        index = self.plays.index(play) if play in self.plays else None
        return complete(tine.ask("variables_of", host=host and host.name, task=task and self.id_of_task(task), play=index))

    @functools.cached_property
    def extra_vars(self) -> Any:
        variables = tine.ask("extra_vars")
        self.given_extra_vars = Watch(lambda: vars(self).get("extra_vars", variables))
        return variables

    @functools.cached_property
    def inventory(self) -> Any:
        self.tell_changes()
        self.given_inventory = None
        sources, known = tine.ask("inventory")
        if not self.manager:
            self.manager = InventoryManager(loader, parse=False)
            compat.set_sources(self.manager, sources)
            self.manager.subset(context.CLIARGS["subset"])

        manager = self.manager
        inventory = compat.inventory_of(manager)
        for name in inventory.hosts.keys() - known["hosts"].keys():
            inventory.remove_host(inventory.hosts[name])
        fill(inventory, **known)
        manager.clear_caches()

        if (batch := self.get_vars().get("ansible_play_batch")) is not None:
            compat.restrict(manager, batch)
        self.given_inventory = InventoryWatch(inventory, manager)
        return manager


class ActionVariables(Variables):
    """The same for an action. Of all tasks, a worker knows only the running one on its own host."""

    def __init__(self, host: str) -> None:
        super().__init__(lambda _: None, lambda: None)
        self.host = host

    def get_vars(self, play: Any = None, host: Any = None, task: Any = None, **_: Any) -> dict[str, Any]:
        # A task that has not been finalized is one that is being loaded from a file.
        if not task or not private.is_finalized(task):
            return super().get_vars(play, host)
        if not host or host.name != self.host:
            raise AnsibleError("tine gives an action plugin a task's variables only for the host that it runs for.")
        return current()
