"""Notices what plugins change in ansible-core itself, and in modules that they share with others.

In Ansible a task is a fork of the process that has the callbacks, and inherits all that. Here it would not.
"""
from __future__ import annotations

import re
import sys
import types
from collections.abc import Iterator
from typing import Any

import tine_compat as compat
import tine_shared
from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins import loader as plugin_loader
from tine_traces import is_of_the_engine
from tine_watch import Watch, changed_names
from tine_wire import tine

# The parts of ansible-core whose work is tine's, or another session's.
RUNS_THE_PLAY = re.compile(
    r"ansible\.(executor\.(?!stats|task_result)|playbook|template|vars|parsing\.(dataloader|vault)|\w+\.\w*templating"
    r"|plugins\.(action|become|connection|filter|lookup|shell|strategy|test))"
)
# Members and settings that only decide what a callback prints.
FOR_SHOW = re.compile(r"get_name|get_path|__repr__|__str__|COLOR|COW|DISPLAY|SHOW_|CALLBACK|WARNING|LOG_PATH|VERBOSITY|DEBUG$")
CHANGED = "modules whose globals have changed"


def is_a_projects(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of a plugin or its helpers, and not those of ansible-core or an installed library."""
    file = namespace.get("__file__")
    # ansible-core makes up packages for collections, whose file is a name in angle brackets.
    if not isinstance(file, str) or file.startswith("<") or is_of_the_engine(file):
        return False
    return "-packages/" not in file or namespace.get("__name__", "").startswith(("ansible.", "ansible_collections."))


def owners_in(module: Any) -> dict[str, Any]:
    """The module and its own classes, by their full names."""
    classes = (it for it in list(vars(module).values()) if isinstance(it, type) and it.__module__ == module.__name__)
    return {module.__name__: module} | {f"{module.__name__}.{it.__name__}": it for it in classes}


def globals_behind(member: Any) -> dict[str, Any]:
    if isinstance(member, (staticmethod, classmethod, types.MethodType, property)):
        member = member.fget if isinstance(member, property) else member.__func__
    if isinstance(member, types.FunctionType):
        return member.__globals__
    return getattr(sys.modules.get(member.__module__), "__dict__", {}) if isinstance(member, type) else {}


class Patches:
    """Finds members of ansible-core that a project's code has replaced."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.owners: dict[str, Any] = {}
        # The ids of the members that have been looked at. They are kept alive, so that no id is used again.
        self.cleared: dict[int, Any] = {}

    def first(self) -> str | None:
        for name in sys.modules.keys() - self.modules:
            self.modules.add(name)
            if RUNS_THE_PLAY.match(name) and is_of_the_engine(getattr(sys.modules[name], "__file__", None) or ""):
                self.owners |= owners_in(sys.modules[name])

        for owner, members in zip(self.owners, map(vars, self.owners.values())):
            if all(map(self.cleared.__contains__, map(id, members.values()))):
                continue
            for name, member in members.items():
                if id(member) not in self.cleared and is_a_projects(globals_behind(member)) and not FOR_SHOW.search(name):
                    return f"{owner}.{name}"
                self.cleared[id(member)] = member
        return None


def data_of(module: Any) -> dict[str, Any]:
    """A package gains a member whenever one of its modules is imported, which changes nothing."""
    members = ((f"{owner}.{name}", name, value) for owner, it in owners_in(module).items() for name, value in vars(it).items())
    return {key: value for key, name, value in members if "__" not in name and not is_submodule(value, key)}


def is_submodule(value: Any, name: str) -> bool:
    return isinstance(value, types.ModuleType) and value.__name__ == name


def settings() -> dict[str, Any]:
    return {name: value for name, value in vars(constants).items() if name.isupper()}


class Meddling:
    def __init__(self) -> None:
        self.has_new_plugin = False
        self.patches = Patches()
        self.settings: Watch | None = None
        # A module is watched from its import until it has changed.
        self.watches: dict[str, Watch] = {}
        self.changed: list[str] = []

    def before_loading(self) -> None:
        self.settings = self.settings or Watch(settings)

    def note_plugin(self, plugin: Any) -> None:
        self.has_new_plugin |= is_a_projects(vars(plugin))

    def watch_new_modules(self, plugin: Any) -> None:
        if not is_a_projects(vars(plugin)):
            return
        self.has_new_plugin = True
        for name, module in list(sys.modules.items()):
            if name not in self.watches and name not in self.changed and is_a_projects(getattr(module, "__dict__", {})):
                self.watches[name] = Watch(lambda module=module: data_of(module))  # type: ignore[misc]

    def new_patch(self, closely: bool) -> str | None:
        """Looking takes too long to be done for each event."""
        is_due = self.has_new_plugin or (closely and bool(self.watches or self.changed))
        self.has_new_plugin = False
        return self.patches.first() if is_due else None

    def changes(self, closely: bool) -> Iterator[str]:
        """What callbacks, inventory plugins and vars plugins have changed, and tine cannot follow."""
        self.tell_tasks()
        if patch := self.new_patch(closely):
            yield patch
        before, now = (self.settings and self.settings.take(closely=False)) or ({}, {})
        yield from (f"the setting {name}" for name in changed_names(before, now) if not FOR_SHOW.search(name))

    def refuse_changes(self, plugin: str, closely: bool) -> None:
        for what in self.changes(closely):
            raise AnsibleError(f"tine cannot follow {plugin} that changes {what}.")

    def tell_tasks(self) -> None:
        for name in [name for name, watch in self.watches.items() if watch.take(closely=False)]:
            del self.watches[name]
            self.changed.append(name)
        if self.changed:
            tine_shared.put(CHANGED, self.changed)

    def warn_task(self) -> None:
        """For any other session, after a task's plugin has run."""
        for name in tine_shared.get(CHANGED) or ():
            if name in sys.modules and name not in self.changed:
                warn(f"A task's plugin uses the module {name}, and does not see what the run's other plugins have changed in it.")

    def warn_of_patch(self) -> None:
        """For an action that has been loaded, and has not yet run."""
        if patch := self.new_patch(closely=False):
            warn(f"An action plugin has replaced {patch}. That holds only for tasks that run in Python.")


def warn(message: str) -> None:
    tine.ask("notice", kind="warning", message=message, details=None)


meddling = Meddling()
for loader in (plugin_loader.callback_loader, plugin_loader.inventory_loader, plugin_loader.vars_loader):
    compat.watch_imports(loader, meddling.before_loading, meddling.watch_new_modules)
compat.watch_imports(plugin_loader.action_loader, lambda: None, meddling.note_plugin)
