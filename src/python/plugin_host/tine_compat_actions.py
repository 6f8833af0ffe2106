"""The private names of ansible-core that running an action takes. See `tine_compat`."""
from __future__ import annotations

import contextlib
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

from ansible._internal import _task
from ansible.plugins import loader as plugin_loader
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import get_plugin_loader_namespace
from tine_compat import TemplateEngine


def task_of(action: Any) -> Any:
    return action._task


def connection_of(action: Any) -> Any:
    return action._connection


def play_context_of(connection: Any) -> Any:
    return connection._play_context


def parts_of(connection: Any) -> list[Any]:
    """The objects in which an action leaves something for the connection to read."""
    return [connection, connection._shell, connection.become]


def wrap_connecting(connection: Any, wrap: Callable[[Any], Any]) -> None:
    connection._connect = wrap(connection._connect)


def is_windows(connection: Any) -> bool:
    return getattr(connection._shell, "_IS_WINDOWS", False)


def settings_of(connection: Any) -> list[Any]:
    play_context = connection._play_context
    plugins = [(part._original_path, part._options) for part in parts_of(connection) if part]
    return [plugins, {name: getattr(play_context, name) for name in play_context.fattributes}]


def fields_of(play_context: Any) -> Any:
    """In the form that a network device's daemon takes."""
    return play_context.serialize() if hasattr(play_context, "serialize") else play_context.dump_attrs()


@contextlib.contextmanager
def reaching_daemons(reach: Callable[..., str | None]) -> Iterator[None]:
    """`reach` takes the place of `start_connection`, and gets that as its first argument."""
    from ansible.executor import task_executor

    own_start = task_executor.start_connection
    task_executor.start_connection = functools.partial(reach, own_start)
    try:
        yield
    finally:
        task_executor.start_connection = own_start


@contextlib.contextmanager
def launching_daemons(launch: Callable[..., Any]) -> Iterator[None]:
    """`launch` takes the place of `Popen` in `start_connection`."""
    from ansible.executor import task_executor

    own = task_executor.subprocess
    task_executor.subprocess = types.SimpleNamespace(Popen=launch, PIPE=own.PIPE)
    try:
        yield
    finally:
        task_executor.subprocess = own


@contextlib.contextmanager
def noting_plugins(kinds: tuple[str, ...]) -> Iterator[list[tuple[str, str]]]:
    """Lists the plugins that are loaded meanwhile, by their kind and name."""
    loaded = []

    def load(kind: str, own_load: Any, name: str, *args: Any, **named: Any) -> Any:
        found = own_load(name, *args, **named)
        if found.object and ("." in name or not named.get("collection_list")):
            loaded.append((kind, str(name)))
        return found

    loaders = {kind: getattr(plugin_loader, f"{kind}_loader") for kind in kinds}
    for kind, loader in loaders.items():
        loader.get_with_context = functools.partial(load, kind, loader.get_with_context)
    try:
        yield loaded
    finally:
        for loader in loaders.values():
            del loader.get_with_context


def intercept_modules(find_runner: Callable[[Any, Any], Any]) -> None:
    """An action's modules go to `find_runner(action, task_vars)`, if that gives one."""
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
        # It is slow to import, and only actions need it.
        from ansible.executor.task_executor import TaskExecutor

        self.host = host
        self.task = task
        self.variables = variables
        self.loader = loader

        progress = types.SimpleNamespace(send_callback=lambda *_: None)
        manager = types.SimpleNamespace(get_delegated_vars_and_hostname=lambda *_: (delegated_variables, delegate))
        self.inner = TaskExecutor(*self.subjects(), play_context, loader, get_plugin_loader_namespace(), progress, manager)

        # The keys of the result as the action left it, or `None` if an exception ended the attempt.
        self.own_keys: set[str] | None = None
        # What the action has given to `register_host_variables`, in the releases that have it.
        self.layers: dict[str, Any] | None = None
        # There the handlers are not in the result either.
        self.notify: list[str] = []

    @property
    def connection(self) -> Any:
        return self.inner._connection

    def run(self, connection: Any, prepare_action: Callable[[Any], None], inventory: Any) -> Any:
        """`connection` is one that is open already, if there is one."""
        own_find_action = self.inner._get_action_handler_with_module_context
        own_execute = self.inner._execute_internal

        def find_action(*args: Any, **named: Any) -> Any:
            action, module = own_find_action(*args, **named)
            prepare_action(action)
            self.watch(action)
            return action, module

        def execute(*args: Any) -> Any:
            result = own_execute(*args)
            self.own_keys = self.keys_of(result)
            return result

        self.inner._get_action_handler_with_module_context = find_action
        self.inner._execute_internal = execute
        self.inner._connection = connection
        return self.execute(inventory)

    def subjects(self) -> list[Any]:
        return [self.host, self.task, self.variables]

    def watch(self, action: Any) -> None:
        pass

    def keys_of(self, result: Any) -> set[str]:
        return set(result)

    def has_no_exception_yet(self) -> bool:
        """At the time when `failed_when` would look at the result."""
        return self.own_keys is not None and "exception" not in self.own_keys

    def execute(self, inventory: Any) -> Any:
        return self.inner._execute(TemplateEngine(self.loader, variables=self.variables), self.variables)


class ExecutorInContext(Executor):
    """Since 2.21 the task is in a context, and its result is an object."""

    has_returned_exception = False

    def subjects(self) -> list[Any]:
        return [self.host]

    def watch(self, action: Any) -> None:
        run = action.run

        def run_and_note(task_vars: Any) -> Any:
            returned = run(task_vars=task_vars)
            self.has_returned_exception = isinstance(returned, dict) and "exception" in returned
            return returned

        action.run = run_and_note

    def keys_of(self, result: Any) -> set[str]:
        # The object makes up an exception for any failure.
        return set(result.as_result_dict()).difference(() if self.has_returned_exception else ["exception"])

    def has_no_exception_yet(self) -> bool:
        return False

    def execute(self, inventory: Any) -> Any:
        context = _task.TaskContext.create(self.task, self.variables, self.host.name)
        context.inventory_rpc_client = types.SimpleNamespace(
            add_host=lambda host: inventory.add_host(host.host_name, host.parent_group_names, host.host_vars),
            add_group=lambda _, group: inventory.add_to_group(group.group_name, group.parent_group_names),
        )
        with context:
            outcome = self.inner._execute()
            result = outcome.as_result_dict(for_round_trip=True)

        self.layers = {layer.name: given for layer, given in outcome.pending_changes.register_host_variables.items()}
        # The executor files the result's own facts there, which tine reads from the result.
        if self.layers.get("CACHEABLE_FACT", ()) is outcome.ansible_facts:
            del self.layers["CACHEABLE_FACT"]
        self.notify = outcome.notify
        return result


InstalledExecutor = ExecutorInContext if hasattr(_task, "UnifiedTaskResult") else Executor
