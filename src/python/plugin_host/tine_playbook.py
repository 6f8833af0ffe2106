"""Playbooks, plays, roles and tasks as plugins expect them. What tine does not send is read from their files on demand."""
from __future__ import annotations

import copy
import functools
import os
import uuid
from collections.abc import Iterator
from typing import Any

from ansible._internal._datatag._tags import Origin
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.playbook import Playbook
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.playbook.role.include import RoleInclude
from ansible.playbook.task import Task
from ansible.vars.manager import VariableManager
from tine_variables import loader
from tine_wire import origin_at, tine

SECTIONS = ("roles", "handlers", "pre_tasks", "tasks", "post_tasks")
ROLE_CONTENTS = ("_default_vars", "_role_vars", "_metadata", "_dependencies", "_task_blocks", "_handler_blocks")


def as_written(origin: Any) -> Any:
    """The mapping that starts at this place, if it is in a file that Python can read."""
    return mappings_in(origin.path).get((origin.line_num, origin.col_num), {}) if origin and origin.path else {}


@functools.cache
def mappings_in(path: str) -> dict[tuple[int, int], Any]:
    def walk(node: Any) -> Iterator[tuple[tuple[int, int], Any]]:
        if isinstance(node, dict):
            # tine places a mapping at its first key, which is not where one in braces starts.
            for origin in filter(None, map(Origin.get_tag, (node, next(iter(node), None)))):
                yield (origin.line_num, origin.col_num), node
        for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from walk(inner)

    try:
        return dict(walk(loader.load_from_file(path, cache="none", trusted_as_template=True)))
    except AnsibleError:
        return {}


class RunningPlaybook(Playbook):  # type: ignore[misc]
    def __init__(self, path: str, folder: str, variables: Any) -> None:
        super().__init__(loader)
        del self._entries
        self._file_name, self._basedir, self.variables = path, folder, variables

    @functools.cached_property
    def _entries(self) -> Any:
        if not os.path.isfile(self._file_name):
            return []
        # No play has started, so tine has no variables to give yet.
        manager = VariableManager(loader, InventoryManager(loader, parse=False))
        self.variables.extra_vars = manager.extra_vars
        plays = Playbook.load(self._file_name, manager, copy.copy(loader)).get_plays()
        for play in plays:
            play._variable_manager = self.variables
        return plays


class RunningPlay(Play):  # type: ignore[misc]
    """It asks tine about itself when a keyword is first read, and loads each section when that is."""

    def __init__(self, variables: Any = None) -> None:
        super().__init__()
        self._loader, self._variable_manager = loader, variables
        # A copy is made without `variables`, and is given all that its original has.
        self.unread = {*Play.fattributes, "_origin", "_ds"} if variables else set()

    def __getattribute__(self, name: str) -> Any:
        if name in object.__getattribute__(self, "__dict__").get("unread", ()):
            self.load_section(name) if name in SECTIONS else self.load_keywords()
        return super().__getattribute__(name)

    def load_keywords(self) -> None:
        self.unread.intersection_update(SECTIONS)
        description = tine.ask("play")
        self._origin = description["origin"] and origin_at(*description["origin"])
        self._ds = as_written(self._origin)
        for name, value in {**self._ds, **description["attributes"]}.items():
            if name in Play.fattributes and name not in SECTIONS:
                setattr(self, name, value)

    def load_section(self, section: str) -> None:
        self.unread.remove(section)
        written = {name: self._ds[name] for name in (section, "collections") if name in self._ds}
        setattr(self, section, getattr(Play.load({"hosts": "all", **written}, self._variable_manager, loader), section))

    def copy(self) -> Any:
        self.dump_attrs()
        return super().copy()


class RunningRole(Role):  # type: ignore[misc]
    def __init__(self, play: Any, path: str) -> None:
        super().__init__(play)
        self._role_name, self._role_path, self._loader = os.path.basename(path), path, loader
        self._uuid = str(uuid.uuid5(uuid.NAMESPACE_URL, path))
        for name in ROLE_CONTENTS:
            delattr(self, name)

    def __getattr__(self, name: str) -> Any:
        if name not in ROLE_CONTENTS:
            raise AttributeError(name)
        play, source = Play(), self.get_name() if self._role_collection else self._role_path
        role = Role.load(RoleInclude.load(source, play, variable_manager=self._play._variable_manager, loader=loader), play)
        for content in ROLE_CONTENTS:
            setattr(self, content, getattr(role, content))
        return getattr(self, name)


class Surroundings(Block):  # type: ignore[misc]
    """Stands in for all the blocks and includes around a task."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.include_params: dict[str, Any] = {}

    def get_include_params(self) -> dict[str, Any]:
        return dict(self.include_params)

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        other = super().copy(*args, **kwargs)
        other.include_params = self.include_params
        return other


def roles_around(description: dict[str, Any], play: Any) -> list[Any]:
    """The task's role comes last, after those that led to it."""
    collection, name, path = description["role"]
    folder = description["origin"] and os.path.dirname(description["origin"][0])
    outer = [other for other in description["search_path"][1:] if other != folder]
    roles = [RunningRole(play, other) for other in (*reversed(outer), path)]
    roles[-1]._role_collection, roles[-1]._role_name = collection, name
    roles[-1]._role_params = description["role_params"] or {}
    return roles


def make_task(description: dict[str, Any], play: Any, ids_from: int, kind: Any = Task) -> Any:
    """A task that has everything that it inherits as its own."""
    block = Surroundings(play=play)
    block.vars, block.include_params = description["vars"] or {}, description["include_params"] or {}
    task = kind(block=block)
    task._loader = block._loader = loader
    task._variable_manager = block._variable_manager = play._variable_manager
    task._uuid = str(uuid.UUID(int=ids_from ^ description["id"]))
    for name, value in description["attributes"].items():
        setattr(task, name, value)
    if description["role"]:
        block._dep_chain = roles_around(description, play)
        task._role = block._dep_chain[-1]
    if description["origin"]:
        task._origin = origin_at(*description["origin"])
    task._ds = {task.action: task.args}
    return task
