"""Inventory, vars and cache plugins."""
from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

import ansible.plugins.vars
import tine_compat as compat
from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.inventory.manager import InventoryManager
from ansible.plugins.loader import cache_loader, inventory_loader
from ansible.vars import plugins as vars_plugins
from tine_meddling import meddling
from tine_steering import InventoryWatch
from tine_untrusted import check_variables
from tine_variables import loader, matched
from tine_wire import tine


@tine.verb
def read_inventory(
    name: str, known: dict[str, Any], earlier: list[str], path: str, use_cache: bool, extra_vars: dict[str, Any]
) -> Any:
    """What the plugin makes of the source, or nothing if it will not read it."""
    plugin = inventory_loader.get(name)
    if not plugin:
        raise AnsibleError(f"The inventory plugin '{name}' was not found.")
    if not plugin.verify_file(path):
        return None

    if matched["renders_text"]:
        compat.adjust_composed(plugin, as_text)

    compat.set_extra_vars(extra_vars)
    manager = InventoryManager(loader, parse=False)
    inventory = compat.inventory_of(manager)
    fill(inventory, **known)
    inventory.processed_sources = earlier

    compat.parse_source(manager, plugin, path, use_cache)
    meddling.refuse_changes("an inventory plugin", closely=True)
    if not matched["needs_trust"]:
        for owner in (*inventory.hosts.values(), *inventory.groups.values()):
            check_variables(f"The inventory plugin '{name}'", owner.vars)
    return dump(inventory)


def as_text(expression: Any, value: Any) -> Any:
    """Before 2.19 only a lone variable gives a number or None."""
    is_lone_variable = str(expression).strip().isidentifier()
    if is_lone_variable or isinstance(value, bool):
        return value
    return "" if value is None else str(value) if isinstance(value, (int, float)) else value


def fill(inventory: InventoryData, hosts: dict[str, Any], groups: dict[str, Any]) -> None:
    for name, variables in hosts.items():
        inventory.hosts[inventory.add_host(name)].vars = variables
    for name in groups:
        inventory.add_group(name)
    for name, content in groups.items():
        group = inventory.groups[name]
        group.vars = content["vars"]
        group.priority = content["priority"]
        for host in content["hosts"]:
            group.add_host(inventory.hosts[host])
        for child in content["children"]:
            group.add_child_group(inventory.groups[child])


def dump(inventory: InventoryData) -> Any:
    def describe(group: Any) -> Any:
        variables = {**group.vars, **({"ansible_group_priority": group.priority} if group.priority != 1 else {})}
        return {"vars": variables, "hosts": [it.name for it in group.hosts], "children": [it.name for it in group.child_groups]}

    hosts = {name: host.vars for name, host in inventory.hosts.items()}
    return {"hosts": hosts, "groups": {name: describe(group) for name, group in inventory.groups.items()}}


class Listed:
    """A host or a group that looks its variables and relatives up when they are wanted."""

    LOOKED_UP: tuple[str, ...] = ()

    def __init__(self, name: str, find: Callable[[str], Any]) -> None:
        super().__init__(name)  # type: ignore[call-arg]
        self.name = name
        self.find = find
        for attribute in self.LOOKED_UP:
            delattr(self, attribute)

    def __getattr__(self, name: str) -> Any:
        if name not in self.LOOKED_UP:
            raise AttributeError(name)
        return getattr(self.find(self.name), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.LOOKED_UP and "find" in vars(self):
            setattr(self.find(self.name), name, value)
        else:
            super().__setattr__(name, value)


class ListedHost(Listed, Host):  # type: ignore[misc]
    LOOKED_UP = ("vars", "groups")


class ListedGroup(Listed, Group):  # type: ignore[misc]
    LOOKED_UP = ("vars", "hosts", "child_groups", "parent_groups", "depth", "priority")


# For the inventory that vars plugins have been given, if they have asked for it.
watches: list[InventoryWatch] = []


@functools.lru_cache(maxsize=1)
def inventory_in(edition: int) -> Any:
    inventory = InventoryData()
    fill(inventory, **tine.ask("inventory"))
    watches[:] = [InventoryWatch(inventory)]
    return inventory


# The vars plugins that have had a say in the last answer.
asked: list[Any] = []
compat.watch_vars_plugins(vars_plugins, asked.append)


def is_steady(plugin: Any) -> bool:
    """Whether it is known to keep what it has read, and so to give the same answer for every task."""
    if plugin.ansible_name == "community.sops.sops":
        return bool(plugin.get_option("cache"))
    return os.path.dirname(compat.file_of(plugin)) in ansible.plugins.vars.__path__


@tine.verb
def plugin_variables(folder: str, hosts: list[str], groups: list[str], stage: str, edition: int) -> Any:
    """What all vars plugins say, `host_group_vars` among them."""
    entities = [
        *(ListedHost(name, lambda name: inventory_in(edition).get_host(name)) for name in hosts),
        *(ListedGroup(name, lambda name: inventory_in(edition).groups[name]) for name in groups),
    ]
    asked.clear()
    variables = vars_plugins.get_vars_from_path(loader, folder, entities, stage)
    meddling.refuse_changes("a vars plugin", closely=False)
    if not matched["needs_trust"]:
        check_variables("A vars plugin", variables)

    answer = {"variables": variables, "may_change": not all(map(is_steady, asked))}
    for report in (report for watch in watches for report in watch.reports(closely=False)):
        if "changes" not in report:
            raise AnsibleError(f"tine cannot follow a vars plugin that changes {report['what']}.")
        answer["changes"] = report["changes"]
    return answer


@functools.cache
def fact_cache() -> Any:
    cache = cache_loader.get(constants.CACHE_PLUGIN)
    if cache is None:
        raise AnsibleError(f"The cache plugin '{constants.CACHE_PLUGIN}' was not found.")
    return cache if matched["versions_cache"] else compat.without_schema(cache)


@tine.verb
def read_facts(host: str) -> Any:
    try:
        return fact_cache().get(host)
    except KeyError:
        return {}


@tine.verb
def write_facts(host: str, facts: dict[str, Any] | None) -> None:
    if facts is not None:
        fact_cache().set(host, facts)
    elif fact_cache().contains(host):
        fact_cache().delete(host)
