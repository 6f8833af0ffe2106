"""Action plugins. Their commands, files and modules go through tine's connection, unless that is a plugin too."""
from __future__ import annotations

import contextlib
import os
import pathlib
import types
from collections.abc import Iterator
from typing import Any

from ansible._internal._templating._engine import TemplateEngine
from ansible.errors import AnsibleError, AnsiblePromptNoninteractive
from ansible.executor.task_executor import TaskExecutor
from ansible.inventory.host import Host
from ansible.module_utils._internal._event_utils import format_event_brief_message
from ansible.playbook.loop_control import LoopControl
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import action_loader, get_plugin_loader_namespace, module_loader
from ansible.utils.display import Display
from tine_playbook import RunningPlay, as_written, make_task
from tine_run_state import ActionVariables
from tine_variables import complete, current, loader, open_connections, passwords
from tine_wire import tine

own_execute_module = ActionBase._execute_module
own_init = ActionBase.__init__


class RunningTask(Task):  # type: ignore[misc]
    """Its file is read only for a plugin that wants to see how it is written."""

    _origin: Any

    @property
    def _ds(self) -> Any:
        return as_written(self._origin) or self.unwritten

    @_ds.setter
    def _ds(self, mapping: Any) -> None:
        self.unwritten = mapping

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        origin, self._origin = self._origin, None
        other = super().copy(*args, **kwargs)
        self._origin = other._origin = origin
        return other


class Route:
    """Sends what an action does through tine's connection, which knows nothing of what a plugin changes on the way."""

    def __init__(self, action: Any, task_vars: Any) -> None:
        self.connection = connection = action._connection
        self.login, self.become, self.becomes_whom = self.current_login(), connection.become, self.current_become_user()
        self.circumstances = self.circumstances_of(action, task_vars)
        self.escalates_next = False
        connection.exec_command, connection.put_file, connection.fetch_file = self.exec_command, self.put_file, self.fetch_file
        connection.reset = lambda: tine.ask("reset")
        connection.route = self
        if self.become:
            self.own_become_command, self.become.build_become_command = self.become.build_become_command, self.become_command

    def current_login(self) -> list[Any]:
        return [self.connection._options.get(name) for name in ("host", "port", "remote_user")]

    def current_become_user(self) -> Any:
        return self.connection.become and self.connection.become._options.get("become_user")

    def circumstances_of(self, action: Any, task_vars: Any) -> list[Any]:
        """tine runs a module only while these are what the task began with."""
        task = action._task
        variables = (task_vars or {}).get("ansible_delegated_vars", {}).get(task.delegate_to, task_vars or {})
        become = self.connection.become, self.current_become_user()
        return [task.check_mode, task.diff, task.no_log, *become, variables.get("ansible_python_interpreter")]

    def become_command(self, command: str, shell: Any) -> Any:
        self.escalates_next = self.current_become_user() == self.becomes_whom
        return command if self.escalates_next else self.own_become_command(command, shell)

    def ask(self, verb: str, /, **args: Any) -> Any:
        if self.current_login() != self.login:
            raise AnsibleError("tine cannot follow an action plugin that changes its connection's host, port or user.")
        return tine.ask(verb, **args)

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> Any:
        escalate, self.escalates_next = self.escalates_next, False
        return tuple(self.ask("exec", command=cmd, input=in_data or b"", escalate=escalate, sudoable=sudoable))

    def put_file(self, in_path: str, out_path: str) -> None:
        self.ask("put", path=out_path, content=pathlib.Path(in_path).read_bytes())

    def fetch_file(self, in_path: str, out_path: str) -> None:
        self.ask("fetch", path=in_path, dest=os.path.abspath(os.fsdecode(out_path)))


def execute_module(
    self: Any, module_name: str | None = None, module_args: Any = None, tmp: Any = None, task_vars: Any = None,
    persist_files: bool = False, delete_remote_tmp: Any = None, wrap_async: bool = False, ignore_unknown_opts: bool = False,
) -> Any:
    route = getattr(self._connection, "route", None)
    if not route or route.circumstances != route.circumstances_of(self, task_vars):
        return own_execute_module(
            self, module_name, module_args, tmp, task_vars, persist_files, delete_remote_tmp, wrap_async, ignore_unknown_opts
        )
    name, args = module_name or self._task.action, dict(self._task.args if module_args is None else module_args)
    self._update_module_args(name, args, task_vars or {}, ignore_unknown_opts=ignore_unknown_opts)
    environment: dict[str, Any] = {}
    self._compute_environment_string(environment)
    seconds = int(self._task.async_val) if wrap_async else 0
    result = route.ask("run_module", name=name, args=args, environment=environment, async_seconds=seconds)
    return {**result, "_ansible_parsed": True}


ActionBase._execute_module = execute_module


def init_without_reboots(self: Any, *args: Any, **named: Any) -> None:
    """Puts `reboot` and all that is built on it in check mode, whether a task or another action has made it."""
    own_init(self, *args, **named)
    if not hasattr(self, "perform_reboot"):
        return
    run = self.run

    def run_in_check_mode(*args: Any, **named: Any) -> Any:
        task = self._task
        before, task.check_mode = task.check_mode, True
        try:
            return run(*args, **named)
        finally:
            task.check_mode = before

    def refuse(*_: Any, **__: Any) -> None:
        raise AnsibleError("A check never reboots, and this action does not heed check mode.")

    self.run, self.perform_reboot = run_in_check_mode, refuse


def prompt_until(msg: str, private: bool = False, seconds: int | None = None, *keys: Any, **named_keys: Any) -> bytes:
    if any(keys) or any(named_keys.values()):
        raise AnsibleError("tine's prompts do not take `interrupt_input` or `complete_input`.")
    typed = tine.ask("prompt", text=msg, hidden=private, seconds=seconds)
    if typed is None:
        raise AnsiblePromptNoninteractive("stdin is not interactive")
    return str(typed).encode()


@contextlib.contextmanager
def showing(task: Any, keywords: dict[str, Any]) -> Iterator[None]:
    """The plugin sees the keywords that tine acts on. Ansible's executor must not, unless the plugin has changed them."""
    hidden = {name: getattr(task, name) for name in keywords}
    for name, value in keywords.items():
        setattr(task, name, list(value) if isinstance(value, list) else value)
    try:
        yield
    finally:
        for name, value in hidden.items():
            if getattr(task, name) == keywords[name]:
                setattr(task, name, value)


@tine.verb
def describe_action(name: str) -> dict[str, bool]:
    kind = action_loader.get(module_loader.find_plugin_with_context(name).action_plugin or name, class_only=True)
    return {"runs_once": getattr(kind, "BYPASS_HOST_LOOP", False), "supports_raw_params": kind.supports_raw_params}


@tine.verb
def run_action(
    plugin: list[str], task: dict[str, Any], host: str, delegate: list[Any] | None, own_connection: bool, never_reboots: bool
) -> Any:
    """Runs it once: loops, conditions and retries are tine's."""
    ActionBase.__init__ = init_without_reboots if never_reboots else own_init
    variables = current()
    delegated = {"ansible_delegated_vars": {delegate[0]: complete(delegate[1])}} if delegate else {}
    delegation = types.SimpleNamespace(get_delegated_vars_and_hostname=lambda *_: (delegated, delegate and delegate[0]))
    progress = types.SimpleNamespace(send_callback=lambda *_: None)
    # A task has the same id on all hosts, and another in a run that goes on beside this one.
    built = make_task(task, RunningPlay(ActionVariables(host)), os.getpgrp() << 64, RunningTask)
    shown = {**task["shown"], "loop_control": LoopControl.load(task["shown"]["loop_control"])}
    Display().prompt_until = prompt_until
    executor = TaskExecutor(
        Host(host), built, variables, PlayContext(passwords=passwords), loader, get_plugin_loader_namespace(), progress, delegation
    )
    find_action, execute, ended = executor._get_action_handler_with_module_context, executor._execute_internal, []

    def get_action(*args: Any, **named: Any) -> Any:
        action, module = find_action(*args, **named)
        run = action.run

        def run_with_keywords(task_vars: Any) -> Any:
            action.run = run
            if own_connection:
                Route(action, task_vars)
            with showing(built, shown):
                return run(task_vars=task_vars)

        action.run = run_with_keywords
        return action, module

    def execute_to_end(*args: Any) -> Any:
        result = execute(*args)
        ended.append(set(result))
        return result

    executor._get_action_handler_with_module_context, executor._execute_internal = get_action, execute_to_end
    executor._connection = open_connections.pop() if open_connections else None
    try:
        result = executor._execute(TemplateEngine(loader, variables=variables), variables)
    finally:
        if executor._connection and not own_connection:
            open_connections.append(executor._connection)
    error = result.pop("exception", None)
    if ended and error and not ended[0] & {"msg", "exception"}:
        # `failed_when` has not had its say yet, so it is too early to word a failure.
        error = None
        result.pop("msg", None)
    cause = format_event_brief_message(error.event).removeprefix("Task failed: ") if error else None
    return {"result": result, "error": cause, "is_final": not ended}
