"""The private names of ansible-core's playbooks, plays, roles and tasks. See `tine_compat`."""
from __future__ import annotations

import functools
import sys
from typing import Any

from ansible.module_utils.common.sentinel import Sentinel

# The attributes that `set_origin` and `set_written` fill.
PLACE_ATTRIBUTES = ("_origin", "_ds")

# What a role has only once its files are loaded.
ROLE_CONTENTS = ("_default_vars", "_role_vars", "_metadata", "_dependencies", "_task_blocks", "_handler_blocks")


@functools.cache
def places_of_keywords(kind: Any) -> dict[str, str]:
    return {f"_{name}": name for name in kind.fattributes} | {name: name for name in ("only_tags", "skip_tags")}


def keywords_of(item: Any) -> dict[str, Any]:
    """Those that it has of its own."""
    kind: Any = type(item)
    names = places_of_keywords(kind)
    given = {names[place]: value for place, value in vars(item).items() if place in names and value is not Sentinel}
    if control := given.pop("loop_control", None):
        given |= {f"loop_control.{name}": value for name, value in keywords_of(control).items() if value != []}
    return given


def is_default(item: Any, name: str, value: Any) -> bool:
    """Of the keywords whose default is stored when it is read."""
    attribute = item.fattributes.get(name)
    return bool(attribute and not hasattr(attribute, "extend") and callable(attribute.default) and attribute.default() == value)


def contents_of_role(role: Any) -> dict[str, Any]:
    return {name.lstrip("_"): getattr(role, name) for name in (*ROLE_CONTENTS, "_role_params")}


def path_of_role(role: Any) -> Any:
    return role._role_path


def origin_of(item: Any) -> Any:
    return item._origin


def set_origin(item: Any, origin: Any) -> None:
    item._origin = origin


def written(item: Any) -> Any:
    """The mapping from which a play or a task was loaded."""
    return item._ds


def written_or_none(item: Any) -> Any:
    return getattr(item, "_ds", None)


def set_written(item: Any, mapping: Any) -> None:
    item._ds = mapping


def id_of(item: Any) -> Any:
    return item._uuid


def set_id(item: Any, text: str) -> None:
    item._uuid = text


def set_loader(item: Any, loader: Any) -> None:
    item._loader = loader


def variable_manager_of(item: Any) -> Any:
    return item._variable_manager


def set_variable_manager(item: Any, manager: Any) -> None:
    item._variable_manager = manager


def is_finalized(task: Any) -> Any:
    return task._finalized


def set_resolved_action(task: Any, name: str | None) -> None:
    task._resolved_action = name


def set_roles(task: Any, block: Any, roles: list[Any]) -> None:
    """The task's own role is the last."""
    block._dep_chain = roles
    task._role = roles[-1]


def place_role(role: Any, name: str, path: str) -> None:
    role._role_name = name
    role._role_path = path


def name_role(role: Any, collection: str | None, name: str, parameters: dict[str, Any]) -> None:
    role._role_collection = collection
    role._role_name = name
    role._role_params = parameters


def files_of_role(role: Any) -> Any:
    """Those that are read in place of `main`."""
    return role._from_files


def source_of_role(role: Any) -> Any:
    """What a play would write to load it."""
    return role.get_name() if role._role_collection else role._role_path


def play_of(role: Any) -> Any:
    return role._play


def set_included_hosts(included: Any, hosts: list[Any]) -> None:
    included._hosts = hosts


class PlaysOnDemand:
    """For a playbook whose `load_plays` is called when its plays are first read."""

    def defer_plays(self, path: str, folder: str) -> None:
        del self._entries
        self._file_name = path
        self._basedir = folder

    @functools.cached_property
    def _entries(self: Any) -> Any:
        return self.load_plays(self._file_name)

    def loaded_plays(self) -> Any:
        return vars(self).get("_entries")


class BlockOnDemand:
    """For a block whose `load_part` is called when its name or its tasks are first read.

    Its `note_climb` gets the globals of the code that asks for what is around it.
    """

    PARTS = ("_name", "_block", "_rescue", "_always")

    @property
    def _parent(self: Any) -> Any:
        self.note_climb(sys._getframe(1).f_globals)
        return vars(self).get("_parent")

    @_parent.setter
    def _parent(self, parent: Any) -> None:
        vars(self)["_parent"] = parent

    def __getattr__(self, name: str) -> Any:
        if name not in self.PARTS or not vars(self).get("place_of_task"):
            raise AttributeError(name)
        return vars(self).setdefault(name, self.load_part(name.removeprefix("_")))

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        # Copying reads all parts, which must neither load the file nor leave their defaults behind.
        before = dict(vars(self))
        vars(self)["place_of_task"] = None
        other = super().copy(*args, **kwargs)  # type: ignore[misc]
        for block in (self, other):
            vars(block)["place_of_task"] = before["place_of_task"]
            for name in set(self.PARTS).difference(before):
                vars(block).pop(name, None)
        return other

    def post_validate_attribute(self, name: str, *args: Any, **kwargs: Any) -> Any:
        # Each action does this to its task's block, which must not load the file either.
        if f"_{name}" in self.PARTS:
            return Sentinel
        return super().post_validate_attribute(name, *args, **kwargs)  # type: ignore[misc]


class WrittenOnDemand:
    """For a task whose `read_written` is called when a plugin wants to see how it is written."""

    _origin: Any

    @property
    def _ds(self: Any) -> Any:
        return self.read_written(self._origin) or self.unwritten

    @_ds.setter
    def _ds(self, mapping: Any) -> None:
        self.unwritten = mapping

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        # Copying reads `_ds`, which must not load the file.
        origin = self._origin
        self._origin = None
        other = super().copy(*args, **kwargs)  # type: ignore[misc]
        self._origin = other._origin = origin
        return other
