"""Action plugins.

Their commands, files and modules go through tine's connection, unless that is a plugin too.
"""
from __future__ import annotations

import contextlib
import functools
import os
import pathlib
import re
import sys
from collections.abc import Iterator
from typing import Any

import tine_compat as compat
import tine_compat_playbook as private
from ansible.errors import AnsibleError, AnsiblePromptNoninteractive
from ansible.inventory.host import Host
from ansible.playbook.loop_control import LoopControl
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from tine_compat_actions import (
    InstalledExecutor, adjusting_new_actions, connection_of, intercept_modules, noting_plugins, reaching_daemons, task_of,
)
from tine_connections import of_task
from tine_devices import reach_daemon
from tine_libraries import out_of_reach
from tine_meddling import meddling, warn
from tine_playbook import RunningPlay, as_written, make_task
from tine_run_state import ActionVariables
from tine_variables import complete, loader, of_caller, passwords
from tine_windows import check_lease
from tine_wire import becomes_text, tine

# What a task over a plugin's connection loads, and the plugin host can load ahead for later ones.
KINDS_OF_PLUGINS = ("action", "become", "cliconf", "connection", "httpapi", "netconf", "shell", "terminal")
LIBRARIES = re.compile(r"ansible\.(module_utils|executor)\.|ansible_collections\..*\.plugins\.(modules|module_utils|plugin_utils)\.")


class RunningTask(private.WrittenOnDemand, Task):  # type: ignore[misc]
    """Its file is read only for a plugin that wants to see how it is written."""

    read_written = staticmethod(as_written)


class Route:
    """Sends what an action does through tine's connection.

    That connection knows nothing of what a plugin changes on the way.
    """

    def __init__(self, action: Any, task_vars: Any) -> None:
        self.connection = connection = connection_of(action)
        self.login = self.current_login()
        self.become = connection.become
        self.becomes_whom = self.current_become_user()
        self.circumstances = self.circumstances_of(action, task_vars)
        self.escalates_next = False

        connection.exec_command = self.exec_command
        connection.put_file = self.put_file
        connection.fetch_file = self.fetch_file
        connection.reset = lambda: tine.ask("reset")
        connection.route = self
        if self.become:
            self.own_become_command = self.become.build_become_command
            self.become.build_become_command = self.become_command

    def current_login(self) -> list[Any]:
        return [compat.option_of(self.connection, name) for name in ("host", "port", "remote_user")]

    def current_become_user(self) -> Any:
        return self.connection.become and compat.option_of(self.connection.become, "become_user")

    def circumstances_of(self, action: Any, task_vars: Any) -> list[Any]:
        """tine runs a module only while these are what the task began with."""
        task = task_of(action)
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
        escalate = self.escalates_next
        self.escalates_next = False
        return tuple(self.ask("exec", command=cmd, input=in_data or b"", escalate=escalate, sudoable=sudoable))

    def put_file(self, in_path: str, out_path: str) -> None:
        self.ask("put", path=out_path, content=pathlib.Path(in_path).read_bytes())

    def fetch_file(self, in_path: str, out_path: str) -> None:
        self.ask("fetch", path=in_path, dest=os.path.abspath(os.fsdecode(out_path)))

    def run_module(self, name: str, args: dict[str, Any], environment: dict[str, Any], seconds: int) -> Any:
        return self.ask("run_module", name=name, args=args, environment=environment, async_seconds=seconds)


def module_runner(action: Any, task_vars: Any) -> Any:
    """What runs the action's modules through tine, or `None` if ansible-core has to run them."""
    route = getattr(connection_of(action), "route", None)
    if route and route.circumstances == route.circumstances_of(action, task_vars):
        return route.run_module
    return None


intercept_modules(module_runner)


class Inventory:
    """Serves an action's `add_host` and `add_group`, which say whether they have changed anything."""

    was_called = False

    def add_host(self, name: str, groups: list[str] | None, variables: dict[str, Any] | None) -> Any:
        self.was_called = True
        return tine.ask("add_host", name=name, groups=groups, variables=variables)

    def add_to_group(self, group: str, parents: list[str] | None) -> Any:
        self.was_called = True
        return tine.ask("add_to_group", group=group, parents=parents)


def prevent_reboot(action: Any) -> None:
    """Puts `reboot`, and any action that is built on it, in check mode."""
    if not hasattr(action, "perform_reboot"):
        return
    run = action.run

    def run_in_check_mode(*args: Any, **named: Any) -> Any:
        task = task_of(action)
        before = task.check_mode
        task.check_mode = True
        try:
            return run(*args, **named)
        finally:
            task.check_mode = before

    def refuse(*_: Any, **__: Any) -> None:
        raise AnsibleError("A check never reboots, and this action does not heed check mode.")

    action.run = run_in_check_mode
    action.perform_reboot = refuse


def prompt_until(msg: str, private: bool = False, seconds: int | None = None, *keys: Any, **named_keys: Any) -> bytes:
    if any(keys) or any(named_keys.values()):
        raise AnsibleError("tine's prompts do not take `interrupt_input` or `complete_input`.")
    typed = tine.ask("prompt", text=msg, hidden=private, seconds=seconds)
    if typed is None:
        raise AnsiblePromptNoninteractive("stdin is not interactive")
    return str(typed).encode()


@contextlib.contextmanager
def showing(task: Any, keywords: dict[str, Any]) -> Iterator[None]:
    """Lets the plugin see the keywords that tine acts on.

    ansible-core's executor would act on them again, so it sees only those that the plugin changes.
    """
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
def run_action(plugin: list[str], **details: Any) -> Any:
    """Runs it once: loops, conditions and retries are tine's."""
    with of_caller() as variables:
        if details["own_connection"]:
            return run_with(variables, plugin[1], **details)

        check_lease(details["host"])
        known = len(sys.modules)
        with noting_plugins(KINDS_OF_PLUGINS) as loaded, reaching_daemons(functools.partial(reach_daemon, details["host"])):
            answer = run_with(variables, plugin[1], **details)

    # After a failure, the play may yet install a library that a plugin has missed.
    if not answer["result"].get("failed"):
        loaded += [("library", name) for name in list(sys.modules)[known:] if LIBRARIES.match(name)]
        answer["loaded"] = list(dict.fromkeys(loaded))
    return answer


def run_with(
    variables: dict[str, Any], module: str, task: dict[str, Any], host: str, delegate: list[Any] | None,
    own_connection: bool, never_reboots: bool,
) -> Any:
    delegate_name = delegate[0] if delegate else None
    delegated = {"ansible_delegated_vars": {delegate_name: complete(delegate[1])}} if delegate else {}
    # A task has the same id on all hosts, and another in a run that goes on beside this one.
    built = make_task(task, RunningPlay(ActionVariables(host)), os.getpgrp() << 64, RunningTask)
    shown = {**task["shown"], "loop_control": LoopControl.load(task["shown"]["loop_control"])}

    def prepare(action: Any) -> None:
        meddling.warn_of_patch()
        run = action.run

        def run_with_keywords(task_vars: Any) -> Any:
            action.run = run
            if own_connection:
                Route(action, task_vars)
            else:
                of_task.before(action)
            with showing(built, shown):
                return run(task_vars=task_vars)

        action.run = run_with_keywords

    compat.redirect_prompts(prompt_until)
    play_context = PlayContext(passwords=passwords)
    executor = InstalledExecutor(Host(host), built, variables, play_context, loader, delegate_name, delegated)
    inventory = Inventory()
    with adjusting_new_actions(prevent_reboot) if never_reboots else contextlib.nullcontext():
        result = executor.run(None if own_connection else of_task.own, prepare, inventory)
    meddling.warn_task()
    if executor.connection and not own_connection:
        of_task.after(executor.connection, built, module, result)

    requests = {"layers": executor.layers, "notify": executor.notify, "has_called": inventory.was_called}
    answer = report(result, executor.own_keys)
    # Only ansible-core's own way to run a module shows whether the failure came with an exception.
    if not own_connection and executor.has_no_exception_yet():
        answer["error"] = None
    return {**answer, **requests}


def warn_of_objects(value: Any) -> None:
    if isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            warn_of_objects(item)
    elif becomes_text(value):
        warn(f"An action plugin has returned an object of the type {type(value).__name__}. It becomes text.")


def report(result: dict[str, Any], own_keys: set[str] | None) -> dict[str, Any]:
    """`own_keys` are those that the action has returned, or `None` after an exception."""
    error = result.pop("exception", None)
    if error and own_keys is not None and not own_keys & {"msg", "exception"}:
        # `failed_when` has not had its say yet, so it is too early to word a failure.
        error = None
        result.pop("msg", None)

    warn_of_objects(result)
    cause = out_of_reach.explain(compat.message_of(error).removeprefix("Task failed: ")) if error else None
    traceback = compat.traceback_of(error) if error else None
    return {"result": result, "error": cause, "traceback": traceback, "is_final": own_keys is None}
