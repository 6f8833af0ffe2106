"""What callbacks change in the objects that they are given, for tine to follow. See `steering.rs`."""
from __future__ import annotations

import collections
from collections.abc import Iterable, Iterator
from typing import Any

import tine_compat as compat
import tine_compat_playbook as private
from ansible import context
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.playbook.task import Task
from tine_watch import KeywordWatch, Watch, changed_names, differs

Report = dict[str, Any]

# ansible-core reads these options anew for each play or task.
LIVE_OPTIONS = (
    "become", "become_method", "become_user", "check", "connection", "diff", "force_handlers", "private_key_file",
    "remote_user", "skip_tags", "start_at_task", "step", "tags",
)


def refusal(what: str) -> Report:
    """tine ends the run, since it would not be the one that the plugin has asked for."""
    return {"kind": "refusal", "what": what}


def refusals(owner: str, watch: Watch) -> Iterator[Report]:
    before, now = watch.take(closely=False) or ({}, {})
    yield from (refusal(f"{owner} '{name}'") for name in changed_names(before, now))


def watch_options() -> Watch:
    return Watch(lambda: {name: context.CLIARGS.get(name) for name in LIVE_OPTIONS})


class PlayWatch:
    """The roles and tasks of a play that have been loaded from its files."""

    def __init__(self, index: int | None) -> None:
        """`index` is the play's place in the playbook, or `None` for the play that is running."""
        self.index = index
        self.watches: dict[int, KeywordWatch] = {}
        self.contents: list[Watch] = []
        self.roles: list[Any] = []

    def add(self, items: Iterable[Any]) -> None:
        for item in items:
            if isinstance(item, (Play, Role, Block, Task)) and id(item) not in self.watches:
                watch = self.watches[id(item)] = KeywordWatch(item)
                lists = list(watch.before.values())
                if isinstance(item, Role):
                    self.watch_contents(item)
                    lists += self.contents[-1].before.values()
                self.add(inner for value in lists if isinstance(value, list) for inner in value)

    def watch_contents(self, role: Any) -> None:
        self.contents.append(Watch(lambda: private.contents_of_role(role)))

    def reports(self) -> Iterator[Report]:
        for watch in self.contents:
            yield from refusals("a role's", watch)

        # tine knows a task by its place in a file, and cannot tell two uses of that apart.
        uses = collections.defaultdict(list)
        for watch in self.watches.values():
            item, changes = watch.item, watch.changes()
            if isinstance(item, Task):
                uses[place_of(item)].append(changes)
            elif changes:
                yield {**self.name_of(item), "play": self.index, **changes}

        for (file, line, column), (first, *others) in uses.items():
            if any(other != first for other in others):
                yield refusal("a task in only one of several uses of its file")
            elif first:
                yield {"kind": "task", "file": file, "line": line, "column": column, "play": self.index, **first}

    def name_of(self, item: Any) -> Report:
        if isinstance(item, Play):
            return {"kind": "play"}
        if item in self.roles:
            return {"kind": "role", "index": self.roles.index(item), "path": private.path_of_role(item)}
        return refusal("a role's dependency" if isinstance(item, Role) else "a block")


def place_of(task: Any) -> tuple[Any, Any, Any]:
    """That of its first key."""
    origin = compat.Origin.get_tag(next(iter(private.written_or_none(task) or ()), None)) or private.origin_of(task)
    return (origin.path, origin.line_num, origin.col_num) if origin else (None, None, None)


class InventoryWatch:
    def __init__(self, inventory: Any, manager: Any = None) -> None:
        self.choice = Watch(lambda: compat.choice_of_hosts(manager) if manager else {})
        self.hosts = Watch(lambda: {name: host.vars for name, host in inventory.hosts.items()})
        self.groups = Watch(lambda: {
            name: [group.vars, group.priority, group.hosts, group.child_groups] for name, group in inventory.groups.items()
        })

    def reports(self, closely: bool) -> Iterator[Report]:
        if choice := self.choice.take(closely=False):
            before, now = choice
            if now["restriction"] != before["restriction"]:
                yield refusal("the hosts to which the inventory is restricted")
            yield {"kind": "limit", "patterns": now["subset"] or []}

        old_hosts, hosts = self.hosts.take(closely) or ({}, {})
        old_groups, groups = self.groups.take(closely) or ({}, {})
        changes: dict[str, Any] = {"hosts": {}, "groups": {}}
        has_removed = old_hosts.keys() - hosts.keys() or old_groups.keys() - groups.keys()

        for name, variables in hosts.items():
            if differs(old_hosts.get(name), variables):
                changes["hosts"][name] = difference(old_hosts.get(name, {}), variables)
        for name, group in groups.items():
            old = old_groups.get(name, [{}, 1, [], []])
            if differs(old_groups.get(name), group):
                changes["groups"][name] = change = {**difference(old[0], group[0]), "priority": group[1]}
                for kind, old_members, members in zip(("hosts", "children"), old[2:], group[2:]):
                    known = set(old_members)
                    change[kind] = [member.name for member in members if member not in known]
                    has_removed = has_removed or (name != "ungrouped" and known.difference(members))

        if has_removed:
            yield refusal("the inventory by removing a host or a group")
        elif hosts or groups:
            yield {"kind": "inventory", "changes": changes}


def difference(before: dict[str, Any], now: dict[str, Any]) -> Report:
    given = {name: value for name, value in now.items() if name not in before or differs(before[name], value)}
    return {"set": given, "unset": [name for name in before if name not in now]}
