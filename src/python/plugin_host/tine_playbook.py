"""Playbooks, plays, roles and tasks as plugins expect them.

What tine does not send is read from their files on demand.
"""
from __future__ import annotations

import copy
import functools
import os
import uuid
from collections.abc import Iterator
from typing import Any

import tine_compat as compat
import tine_compat_playbook as private
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.playbook import Playbook
from ansible.playbook.block import Block
from ansible.playbook.helpers import load_list_of_tasks
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.playbook.role.include import RoleInclude
from ansible.playbook.task import Task
from ansible.vars.manager import VariableManager
from tine_meddling import is_a_projects, warn
from tine_steering import PlayWatch, Report, refusal
from tine_variables import loader
from tine_wire import origin_at, tine

SECTIONS = ("roles", "handlers", "pre_tasks", "tasks", "post_tasks")


def as_written(origin: Any) -> Any:
    """The mapping that starts at this place, if it is in a file that Python can read."""
    return mappings_in(origin.path).get((origin.line_num, origin.col_num), {}) if origin and origin.path else {}


def block_around(origin: Any) -> Any:
    """The innermost block that is written around a task, or else one that has only the task."""
    task = as_written(origin)
    for block in mappings_in(origin.path).values() if task else ():
        parts = [block.get(part) for part in ("block", "rescue", "always")]
        if any(item is task for part in parts if isinstance(part, list) for item in part):
            return block
    # The task that gathers facts is placed at its play.
    return {"block": [task]} if task and "hosts" not in task else {}


@functools.cache
def mappings_in(path: str) -> dict[tuple[int, int], Any]:
    def walk(node: Any) -> Iterator[tuple[tuple[int, int], Any]]:
        if isinstance(node, dict):
            # tine places a mapping at its first key, which is not where one in braces starts.
            for origin in filter(None, map(compat.Origin.get_tag, (node, next(iter(node), None)))):
                yield (origin.line_num, origin.col_num), node
        for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from walk(inner)

    try:
        return dict(walk(loader.load_from_file(path, cache="none", unsafe=True, trusted_as_template=True)))
    except AnsibleError:
        return {}


class RunningPlaybook(private.PlaysOnDemand, Playbook):  # type: ignore[misc]
    def __init__(self, path: str, folder: str, variables: Any) -> None:
        super().__init__(loader)
        self.defer_plays(path, folder)
        self.variables = variables
        self.plays: list[Any] = []
        self.watches: list[PlayWatch] = []

    def reports(self) -> Iterator[Report]:
        if self.loaded_plays() not in (None, self.plays):
            yield refusal("which plays a playbook has")
        for watch in self.watches:
            yield from watch.reports()

    def load_plays(self, path: str) -> Any:
        if not os.path.isfile(path):
            return []

        manager = VariableManager(loader, InventoryManager(loader, parse=False))
        self.plays = self.variables.plays = Playbook.load(path, manager, copy.copy(loader)).get_plays()
        for index, play in enumerate(self.plays):
            private.set_variable_manager(play, self.variables)
            self.watches.append(PlayWatch(index))
            self.watches[-1].add([play])
            self.watches[-1].roles = list(play.roles)
        return list(self.plays)


class RunningPlay(Play):  # type: ignore[misc]
    """It gets its keywords from tine, and each section from its file, when they are first read."""

    def __init__(self, variables: Any = None) -> None:
        super().__init__()
        private.set_loader(self, loader)
        private.set_variable_manager(self, variables)
        # A copy is made without `variables`, and is given all that its original has.
        self.loaded = PlayWatch(None)
        # The sections as they were loaded, and whether one has been handed out since the last look.
        self.sections: dict[str, list[Any]] = {}
        self.may_have_changed = False
        self.unread = {*Play.fattributes, *private.PLACE_ATTRIBUTES} if variables else set()

    def __getattribute__(self, name: str) -> Any:
        if name in SECTIONS:
            self.may_have_changed = True
        if name in object.__getattribute__(self, "__dict__").get("unread", ()):
            if name in SECTIONS:
                self.load_section(name)
            else:
                self.load_keywords()
        return super().__getattribute__(name)

    def load_keywords(self) -> None:
        self.unread.intersection_update(SECTIONS)
        description = tine.ask("play")
        origin = description["origin"] and origin_at(*description["origin"])
        written = as_written(origin)
        private.set_origin(self, origin)
        private.set_written(self, written)

        for name, value in {**written, **description["attributes"]}.items():
            if name in Play.fattributes and name not in SECTIONS:
                setattr(self, name, value)

    def load_section(self, section: str) -> None:
        self.unread.remove(section)
        whole = private.written(self)
        part = {name: whole[name] for name in (section, "collections") if name in whole}
        play = Play.load({"hosts": "all", **part}, private.variable_manager_of(self), loader)
        setattr(self, section, getattr(play, section))
        self.sections[section] = list(getattr(play, section))
        self.loaded.add(self.sections[section])
        self.loaded.roles = self.sections.get("roles", [])

    def __setattr__(self, name: str, value: Any) -> None:
        if name in SECTIONS:
            self.may_have_changed = True
        super().__setattr__(name, value)

    def reports(self) -> Iterator[Report]:
        """What a callback has changed in the sections."""
        if not self.may_have_changed:
            return
        keywords = private.keywords_of(self)
        yield from (refusal(f"a play's '{name}'") for name in SECTIONS if keywords.get(name) != self.sections.get(name))
        yield from self.loaded.reports()
        self.may_have_changed = False

    def copy(self) -> Any:
        self.dump_attrs()
        return super().copy()


class RunningRole(Role):  # type: ignore[misc]
    def __init__(self, play: Any, path: str, files: dict[str, str] | None) -> None:
        super().__init__(play, from_files=files)
        private.place_role(self, os.path.basename(path), path)
        private.set_loader(self, loader)
        private.set_id(self, str(uuid.uuid5(uuid.NAMESPACE_URL, path)))
        for name in private.ROLE_CONTENTS:
            delattr(self, name)

    def __getattr__(self, name: str) -> Any:
        if name not in private.ROLE_CONTENTS:
            raise AttributeError(name)

        play = Play()
        variables = private.variable_manager_of(private.play_of(self))
        include = RoleInclude.load(private.source_of_role(self), play, variable_manager=variables, loader=loader)
        role = Role.load(include, play, from_files=private.files_of_role(self))
        for content in private.ROLE_CONTENTS:
            setattr(self, content, getattr(role, content))
        return getattr(self, name)


class Surroundings(private.BlockOnDemand, Block):  # type: ignore[misc]
    """Stands in for all the blocks and includes around a task. Its name and tasks are those of the innermost."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.include_params: dict[str, Any] = {}
        self.place_of_task: Any = None

    def load_part(self, part: str) -> Any:
        written = block_around(self.place_of_task)
        if part == "name":
            return written.get("name", "")
        return load_list_of_tasks(
            written.get(part) or [], private.play_of(self), self, variable_manager=private.variable_manager_of(self), loader=loader
        )

    def note_climb(self, climber: dict[str, Any]) -> None:
        if is_a_projects(climber) and not self.is_outermost():
            warn("A plugin has asked for the blocks or includes around a task. tine shows it only the innermost block.")

    def is_outermost(self) -> bool:
        written = block_around(self.place_of_task)
        outermost = written if compat.Origin.get_tag(written) else as_written(self.place_of_task)
        play = private.written_or_none(private.play_of(self)) or {}
        return not outermost or any(item is outermost for section in SECTIONS for item in play.get(section) or ())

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
    roles = [RunningRole(play, other, description["role_files"].get(other)) for other in (*reversed(outer), path)]
    private.name_role(roles[-1], collection, name, description["role_params"] or {})
    return roles


def make_task(description: dict[str, Any], play: Any, ids_from: int, kind: Any = Task, roles: list[Any] | None = None) -> Any:
    """A task that has everything that it inherits as its own. `roles` are those around it, if they have been made."""
    block = Surroundings(play=play)
    block.vars = description["vars"] or {}
    block.include_params = description["include_params"] or {}

    task = kind(block=block)
    for item in (task, block):
        private.set_loader(item, loader)
        private.set_variable_manager(item, private.variable_manager_of(play))
    private.set_id(task, str(uuid.UUID(int=ids_from ^ description["id"])))
    for name, value in description["attributes"].items():
        setattr(task, name, value)

    if description["role"]:
        private.set_roles(task, block, roles or roles_around(description, play))
    if description["origin"]:
        block.place_of_task = origin_at(*description["origin"])
        private.set_origin(task, block.place_of_task)
    private.set_written(task, {task.action: task.args})
    return task
