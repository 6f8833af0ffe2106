"""Action plugins. Their commands, files and modules go through tine's connection, unless that is a plugin too."""
from __future__ import annotations

import pathlib
import types
from typing import Any

from ansible._internal._templating._engine import TemplateEngine
from ansible.executor.task_executor import TaskExecutor
from ansible.inventory.host import Host
from ansible.module_utils._internal._event_utils import format_event_brief_message
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.play_context import PlayContext
from ansible.playbook.role import Role
from ansible.playbook.task import Task
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import action_loader, get_plugin_loader_namespace, module_loader
from tine_variables import complete, current, loader, open_connections, passwords
from tine_wire import origin_at, tine

own_execute_module = ActionBase._execute_module


def make_task(description: dict[str, Any], kind: Any = Task, play: Any = None) -> Any:
    """A task that has everything that it inherits as its own."""
    task = kind(block=Block(play=play or Play()))
    task.set_loader(loader)
    for name, value in description["attributes"].items():
        setattr(task, name, value)
    if description["role"]:
        task._role = Role()
        task._role._role_collection, task._role._role_name, task._role._role_path = description["role"]
    if description["origin"]:
        task._origin = origin_at(*description["origin"])
    task._ds = {task.action: task.args}
    task.get_search_path = lambda: list(description["search_path"])
    return task


def execute_module(
    self: Any, module_name: str | None = None, module_args: Any = None, tmp: Any = None, task_vars: Any = None,
    persist_files: bool = False, delete_remote_tmp: Any = None, wrap_async: bool = False, ignore_unknown_opts: bool = False,
) -> Any:
    if not getattr(self._connection, "runs_modules", False):
        return own_execute_module(
            self, module_name, module_args, tmp, task_vars, persist_files, delete_remote_tmp, wrap_async, ignore_unknown_opts
        )
    name, args = module_name or self._task.action, dict(self._task.args if module_args is None else module_args)
    self._update_module_args(name, args, task_vars or {}, ignore_unknown_opts=ignore_unknown_opts)
    environment: dict[str, Any] = {}
    self._compute_environment_string(environment)
    seconds = int(self._task.async_val) if wrap_async else 0
    result = tine.ask("run_module", name=name, args=args, environment=environment, async_seconds=seconds)
    return {**result, "_ansible_parsed": True}


ActionBase._execute_module = execute_module


def route_through_tine(connection: Any) -> None:
    def exec_command(cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> Any:
        return tuple(tine.ask("exec", command=cmd, input=in_data or b"", escalate=sudoable))

    def put_file(in_path: str, out_path: str) -> None:
        tine.ask("put", path=out_path, content=pathlib.Path(in_path).read_bytes())

    def fetch_file(in_path: str, out_path: str) -> None:
        pathlib.Path(out_path).write_bytes(tine.ask("fetch", path=in_path))

    connection.exec_command, connection.put_file, connection.fetch_file = exec_command, put_file, fetch_file
    connection.reset = lambda: tine.ask("reset")
    connection.runs_modules = True
    if connection.become:
        connection.become.build_become_command = lambda command, _shell: command


@tine.verb
def describe_action(name: str) -> dict[str, bool]:
    kind = action_loader.get(module_loader.find_plugin_with_context(name).action_plugin or name, class_only=True)
    return {"runs_once": getattr(kind, "BYPASS_HOST_LOOP", False), "supports_raw_params": kind.supports_raw_params}


@tine.verb
def run_action(
    plugin: list[str], task: dict[str, Any], host: str, delegate: list[Any] | None, own_connection: bool
) -> Any:
    """Runs it once: loops, conditions and retries are tine's."""
    variables = current()
    delegated = {"ansible_delegated_vars": {delegate[0]: complete(delegate[1])}} if delegate else {}
    delegation = types.SimpleNamespace(get_delegated_vars_and_hostname=lambda *_: (delegated, delegate and delegate[0]))
    progress = types.SimpleNamespace(send_callback=lambda *_: None)
    executor = TaskExecutor(
        Host(host), make_task(task), variables, PlayContext(passwords=passwords), loader,
        get_plugin_loader_namespace(), progress, delegation,
    )
    connect, execute, ended = executor._get_connection, executor._execute_internal, []

    def get_connection(*args: Any) -> Any:
        connection = connect(*args)
        if own_connection:
            route_through_tine(connection)
        return connection

    def execute_to_end(*args: Any) -> Any:
        ended.append(execute(*args))
        return ended[-1]

    executor._get_connection, executor._execute_internal = get_connection, execute_to_end
    executor._connection = open_connections.pop() if open_connections else None
    try:
        result = executor._execute(TemplateEngine(loader, variables=variables), variables)
    finally:
        if executor._connection and not own_connection:
            open_connections.append(executor._connection)
    error = result.pop("exception", None)
    cause = format_event_brief_message(error.event).removeprefix("Task failed: ") if error else None
    return {"result": result, "error": cause, "is_final": not ended}
