"""Every private name of ansible-core that the plugin host uses, and every method that it replaces.

A new release of ansible-core is adapted to in this file alone. A test in `host.rs` keeps such names
out of the others. What is slow to import is imported by the function that needs it, since filters,
tests and lookups can do without.
"""
from __future__ import annotations

import argparse
import contextlib
import functools
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any

from ansible import context
from ansible._internal._datatag._tags import Origin, TrustedAsTemplate, VaultedValue
from ansible._internal._errors._error_utils import format_exception_message
from ansible._internal._templating._engine import TemplateEngine
from ansible._internal._templating._jinja_common import Marker, MarkerError, UndefinedMarker
from ansible._internal._templating._marker_behaviors import MarkerBehavior
from ansible._internal._templating._utils import Omit
from ansible.module_utils._internal import _messages
from ansible.module_utils._internal._datatag import AnsibleTagHelper
from ansible.module_utils._internal._event_utils import format_event_brief_message
from ansible.module_utils._internal._messages import SummaryBase
from ansible.utils import vars as variable_utils
from ansible.utils.display import Display

__all__ = [
    "AnsibleTagHelper", "Marker", "MarkerBehavior", "MarkerError", "Omit", "Origin", "SummaryBase",
    "TemplateEngine", "TrustedAsTemplate", "UndefinedMarker", "VaultedValue", "format_exception_message",
]

# Messages and the display

# The methods through which `Display` shows a summary, by the kind of notice that each is to tine.
SUMMARY_METHODS = {"warning": "_warning", "deprecation": "_deprecated", "error": "_error"}


def message_of(summary: Any) -> str:
    return str(format_event_brief_message(summary.event))


def warning_summary(text: str) -> Any:
    return _messages.WarningSummary(event=_messages.Event(msg=text))


def error_summary(text: str) -> Any:
    return _messages.ErrorSummary(event=_messages.Event(msg=text))


def why_undefined(marker: Any) -> Any:
    return marker._undefined_message


def redirect_display(show_text: Callable[[str], Any], show_summary: Callable[[str, Any], Any]) -> None:
    def display(msg: str, *_: Any, log_only: bool = False, **__: Any) -> None:
        if not log_only:
            show_text(msg)

    def show(kind: str, summary: Any, *_: Any, **__: Any) -> None:
        show_summary(kind, summary)

    Display().display = display
    for kind, method in SUMMARY_METHODS.items():
        setattr(Display(), method, functools.partial(show, kind))


def restore_display() -> None:
    for method in ("display", *SUMMARY_METHODS.values()):
        delattr(Display(), method)


def redirect_prompts(prompt_until: Callable[..., bytes]) -> None:
    Display().prompt_until = prompt_until


class Secrets:
    """Keeps ansible-core's list of secrets in step with tine's, in the releases that have one."""

    def __init__(self) -> None:
        self.unsent: set[str] = set()
        self.masker: Any = None
        with contextlib.suppress(ImportError):
            from ansible.module_utils._internal._secrets import _secret_masker

            self.masker = _secret_masker
            self.tracker = _secret_masker.track_new_secrets()

    def learn(self, secrets: list[str]) -> None:
        if secrets and self.masker:
            self.masker.register_secret_texts(secrets)
            self.unsent |= self.tracker.flush().difference(secrets)

    def news(self) -> list[str]:
        if not self.masker:
            return []
        news, self.unsent = self.unsent | self.tracker.flush(), set()
        return list(news)


# Options and plugins


def set_command_line(options: dict[str, Any]) -> None:
    context._init_global_context(argparse.Namespace(**options))


def option_of(plugin: Any, name: str) -> Any:
    """Unlike `get_option`, it gives `None` for an option that the plugin does not have."""
    return plugin._options.get(name)


def file_of(plugin: Any) -> Any:
    return plugin._original_path


def jinja_plugins(plugin_loader: Any) -> Any:
    """By name, the filters or tests outside collections, with those that are broken."""
    plugin_loader._ensure_non_collection_wrappers()
    return plugin_loader._cached_non_collection_wrappers


def set_files_read(loader: Any, files: list[str]) -> None:
    loader._FILE_CACHE = dict.fromkeys(files)


# The inventory and variables


def inventory_of(manager: Any) -> Any:
    return manager._inventory


def set_sources(manager: Any, sources: list[str]) -> None:
    manager._sources = sources


def restrict(manager: Any, hosts: list[str]) -> None:
    manager._restriction = set(hosts)


def set_extra_vars(variables: dict[str, Any]) -> None:
    variable_utils.load_extra_vars.extra_vars = variables


def parse_source(manager: Any, plugin: Any, path: str, use_cache: bool) -> None:
    """Tries this plugin alone, and raises its error, of which the manager would only warn."""
    manager._fetch_inventory_plugins = lambda: [plugin]
    failures: list[Exception] = []
    display = Display()
    display.error_as_warning = lambda msg, exception, **_: failures.append(exception)
    try:
        is_parsed = manager.parse_source(path, cache=use_cache)
    finally:
        del display.error_as_warning

    if not is_parsed:
        raise failures[-1]


class LikeVariableManager:
    """Gives a stand-in the private attributes that plugins read of a variable manager."""

    @property
    def _extra_vars(self: Any) -> Any:
        return self.extra_vars

    @property
    def _inventory(self: Any) -> Any:
        return self.inventory


# Playbooks, plays, roles and tasks

# The attributes that `set_origin` and `set_written` fill.
PLACE_ATTRIBUTES = ("_origin", "_ds")

# What a role has only once its files are loaded.
ROLE_CONTENTS = ("_default_vars", "_role_vars", "_metadata", "_dependencies", "_task_blocks", "_handler_blocks")


def origin_of(item: Any) -> Any:
    return item._origin


def set_origin(item: Any, origin: Any) -> None:
    item._origin = origin


def written(item: Any) -> Any:
    """The mapping from which a play or a task was loaded."""
    return item._ds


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


# Callbacks


def callback_queue(stdout: str | None, additional: bool) -> tuple[Any, list[Any]]:
    """A queue manager that can only call callbacks, and the plugins that it has chosen."""
    from ansible.executor.task_queue_manager import TaskQueueManager

    # Its constructor would prepare to run plays.
    queue = TaskQueueManager.__new__(TaskQueueManager)
    queue._callback_plugins = []
    queue._stdout_callback_name = stdout or "default"
    queue._run_additional_callbacks = additional
    queue._run_tree = False
    queue._callback_lock = threading.Lock()

    queue.load_callbacks()
    if not stdout:
        del queue._callback_plugins[0]
    return queue, queue._callback_plugins


def methods_of(callback: Any) -> Any:
    return callback._implemented_callback_methods


def task_result(host: Any, task: Any, data: dict[str, Any], fields: dict[str, Any]) -> Any:
    from ansible.executor.task_result import _RawTaskResult

    return _RawTaskResult(host, task, data, fields)


# Actions


def task_of(action: Any) -> Any:
    return action._task


def connection_of(action: Any) -> Any:
    return action._connection


def intercept_modules(find_runner: Callable[[Any, Any], Any]) -> None:
    """An action's modules go to `find_runner(action, task_vars)`, if that gives one."""
    from ansible.plugins.action import ActionBase

    own_execute_module = ActionBase._execute_module

    def execute_module(
        self: Any, module_name: str | None = None, module_args: Any = None, tmp: Any = None, task_vars: Any = None,
        persist_files: bool = False, delete_remote_tmp: Any = None, wrap_async: bool = False,
        ignore_unknown_opts: bool = False,
    ) -> Any:
        run = find_runner(self, task_vars)
        if not run:
            return own_execute_module(
                self, module_name, module_args, tmp, task_vars, persist_files, delete_remote_tmp, wrap_async,
                ignore_unknown_opts,
            )

        name = module_name or self._task.action
        args = dict(self._task.args if module_args is None else module_args)
        self._update_module_args(name, args, task_vars or {}, ignore_unknown_opts=ignore_unknown_opts)
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        seconds = int(self._task.async_val) if wrap_async else 0

        return {**run(name, args, environment, seconds), "_ansible_parsed": True}

    ActionBase._execute_module = execute_module


@contextlib.contextmanager
def adjusting_new_actions(adjust: Callable[[Any], None]) -> Iterator[None]:
    """`adjust` gets each action that is made meanwhile, by a task or by another action."""
    from ansible.plugins.action import ActionBase

    own_init = ActionBase.__init__

    def init(self: Any, *args: Any, **named: Any) -> None:
        own_init(self, *args, **named)
        adjust(self)

    ActionBase.__init__ = init
    try:
        yield
    finally:
        ActionBase.__init__ = own_init


class Executor:
    """ansible-core's task executor, for one attempt at one item."""

    def __init__(
        self, host: Any, task: Any, variables: dict[str, Any], play_context: Any, loader: Any,
        delegate: str | None, delegated_variables: dict[str, Any],
    ) -> None:
        from ansible.executor.task_executor import TaskExecutor
        from ansible.plugins.loader import get_plugin_loader_namespace

        progress = types.SimpleNamespace(send_callback=lambda *_: None)
        manager = types.SimpleNamespace(get_delegated_vars_and_hostname=lambda *_: (delegated_variables, delegate))
        plugins = get_plugin_loader_namespace()
        self.inner = TaskExecutor(host, task, variables, play_context, loader, plugins, progress, manager)
        self.variables = variables
        self.loader = loader
        # The keys of the result as the action left it, or `None` if an exception ended the attempt.
        self.own_keys: set[str] | None = None

    @property
    def connection(self) -> Any:
        return self.inner._connection

    def run(self, connection: Any, prepare_action: Callable[[Any], None]) -> Any:
        """`connection` is one that is open already, if there is one."""
        own_find_action = self.inner._get_action_handler_with_module_context
        own_execute = self.inner._execute_internal

        def find_action(*args: Any, **named: Any) -> Any:
            action, module = own_find_action(*args, **named)
            prepare_action(action)
            return action, module

        def execute(*args: Any) -> Any:
            result = own_execute(*args)
            self.own_keys = set(result)
            return result

        self.inner._get_action_handler_with_module_context = find_action
        self.inner._execute_internal = execute
        self.inner._connection = connection
        return self.inner._execute(TemplateEngine(self.loader, variables=self.variables), self.variables)
