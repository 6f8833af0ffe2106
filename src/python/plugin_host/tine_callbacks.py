"""Callback plugins, which are given tine's events as the objects that they know."""
from __future__ import annotations

import atexit
import copy
import os
import sys
import traceback
import uuid
from collections.abc import Iterator
from typing import Any

import tine_compat as compat
import tine_compat_playbook as private
from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.executor.stats import AggregateStats
from ansible.inventory.host import Host
from ansible.playbook.handler import Handler
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.loop_control import LoopControl
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.playbook.task_include import TaskInclude
from ansible.utils.context_objects import CLIArgs
from ansible.utils.display import Display
from tine_compat_callbacks import callback_queue, defer_written, methods_of, read_tasks_on_demand, task_result
from tine_inventory import ListedHost
from tine_meddling import meddling
from tine_output import losses, noting_losses
from tine_playbook import SECTIONS, RunningPlay, RunningPlaybook, as_written, make_task, roles_around
from tine_run_state import Variables
from tine_steering import Report, refusal, refusals, watch_options
from tine_untrusted import check_variables
from tine_variables import loader, matched
from tine_watch import KeywordWatch, copied
from tine_wire import origin_at, tine

CRASH_STATUS = 250
# These hear of a task before it runs.
EARLY_METHODS = {"v2_on_any", "v2_playbook_on_task_start", "v2_playbook_on_handler_task_start", "v2_runner_on_start"}
# Their callbacks only report. Beside any other that hears of tasks, tine does not look ahead.
REPORTERS = ("ansible.builtin.", "ansible.posix.", "community.general.", "ara_default", "awx_display")


class Run:
    """ansible-core's own queue manager chooses and calls the plugins; it never runs anything."""

    def __init__(self, stdout: str | None, additional: bool, variables: dict[str, Any]) -> None:
        self.task: Any = None
        self.description: dict[str, Any] = {}
        self.roles: list[Any] = []
        # Those who store runs take a task's id to be unique among all of them.
        self.ids_from = uuid.uuid4().int
        self.hosts: dict[str, Any] = {}
        self.variables = Variables(self.id_of_task, self.tell_changes)
        self.play: Any = RunningPlay(self.variables)
        self.playbook: Any = None

        self.options = watch_options()
        self.of_play: KeywordWatch | None = None
        self.of_context: KeywordWatch | None = None
        # Plugins get one object for a task's start on all its hosts, and others with its results.
        self.of_task: KeywordWatch | None = None

        queue, self.plugins = callback_queue(stdout, additional, loader, variables)
        for plugin in self.plugins:
            for name in methods_of(plugin):
                setattr(plugin, name, noting_losses(getattr(plugin, name)))
        self.send_callback = queue.send_callback

    def send(self, method: str, *args: Any, **named: Any) -> None:
        try:
            self.send_callback(method, *args, **named)
        except Exception as error:
            # Since 2.19 a failed `assert` ends the run, as any error does if the settings say so.
            if not matched["needs_trust"]:
                raise
            traceback.print_exc()
            sys.exit(1 if isinstance(error, AnsibleError) else CRASH_STATUS)

    def host(self, name: str) -> Any:
        if name not in self.hosts:
            self.hosts[name] = ListedHost(name, lambda name: self.variables.inventory.hosts.get(name) or Host(name))
        return self.hosts[name]

    def id_of_task(self, task: Any) -> int:
        return uuid.UUID(private.id_of(task)).int ^ self.ids_from

    def task_of(self, news: dict[str, Any] | None) -> Any:
        """tine describes a task only if it is not that of the last event."""
        description = self.description = news or self.description
        if news:
            self.of_task = None
        if description["role"] and (news or not self.roles):
            self.roles = roles_around(description, self.play)

        kind = Handler if description["is_handler"] else TaskInclude if description["is_include"] else Task
        self.task = make_task(description, self.play, self.ids_from, kind, self.roles)
        if isinstance(self.task.notify, str):
            self.task.notify = [self.task.notify]

        if description["loop_control"]:
            self.task.loop_control = LoopControl.load(description["loop_control"])

        private.set_resolved_action(self.task, description["resolved_action"])
        defer_written(self.task)
        return self.task

    def starting_task(self, news: dict[str, Any] | None) -> Any:
        if news or not self.of_task:
            self.task_of(news)
            # It shares nothing that can change with the tasks of results.
            for name, value in private.keywords_of(self.task).items():
                if isinstance(value, (list, dict)) and "." not in name:
                    setattr(self.task, name, copied(value))
            self.of_task = KeywordWatch(self.task)
        self.task = self.of_task.item
        return self.task

    def tell_changes(self) -> None:
        """So that a plugin can read back the variables that it has changed."""
        reports = list(self.variables.reports(closely=False))
        if self.of_play:
            reports += self.reports_of_play(self.of_play.changes(closely=False))
        if reports:
            tine.ask("steer", reports=checked(reports))

    def reports(self, event: str) -> Iterator[Report]:
        closely = event not in ("host_start", "result")
        yield from refusals("the command line's option", self.options)
        yield from map(refusal, meddling.changes(closely=event in ("playbook_start", "play_start", "recap")))
        yield from self.variables.reports(closely)
        if self.of_task and (changes := self.of_task.changes(event != "result")):
            yield {"kind": "started_task", "id": self.id_of_task(self.of_task.item), **changes}
        if self.playbook and event in ("playbook_start", "play_start"):
            yield from self.playbook.reports()
        if self.of_play and self.of_context:
            yield from self.reports_of_play(self.of_play.changes(closely))
            yield from self.play.reports()
            if changes := self.of_context.changes(closely):
                yield refusal(f"the play context's '{next(iter(changes['after']))}'")

    def reports_of_play(self, changes: Report | None) -> Iterator[Report]:
        changes = changes or {"before": {}, "after": {}}
        after = changes["after"]

        for name in SECTIONS:
            after.pop(name, None)
        if "vars" in after:
            yield {"kind": "play_vars", "variables": after.pop("vars")}
        if after:
            yield {"kind": "play", **changes}

    def playbook_start(self, path: str, folder: str) -> None:
        self.of_play = None
        self.variables.start_play()
        self.playbook = RunningPlaybook(path, folder, self.variables)
        self.send("v2_playbook_on_start", self.playbook)

    def play_start(self, files: list[str]) -> None:
        self.of_play = None
        self.variables.start_play()
        self.play = RunningPlay(self.variables)
        self.roles = []
        self.of_task = None
        # A plugin may keep the play, and look at it when tine has gone on to another.
        self.play.load_keywords()

        # Some plugins look in the play's loader for the files that the run has read.
        own_loader = copy.copy(loader)
        compat.set_files_read(own_loader, sorted(files))
        private.set_loader(self.play, own_loader)

        play_context = PlayContext(self.play)
        self.of_play = KeywordWatch(self.play)
        self.of_context = KeywordWatch(play_context)
        for plugin in self.plugins:
            plugin.set_play_context(play_context)
        self.send("v2_playbook_on_play_start", self.play)

    def task_start(self, task: dict[str, Any] | None, implicit: bool = False) -> None:
        built = self.starting_task(task)
        built.implicit = implicit
        if self.description["is_handler"]:
            self.send("v2_playbook_on_handler_task_start", built)
        else:
            self.send("v2_playbook_on_task_start", built, is_conditional=False)

    def host_start(self, host: str, task: dict[str, Any] | None) -> None:
        self.send("v2_runner_on_start", self.host(host), self.starting_task(task))

    def result(
        self, method: str, host: str, task: dict[str, Any] | None, connection: str | None, data: dict[str, Any],
        error: str | None, is_loop: bool, rendered: dict[str, Any], **more: Any,
    ) -> None:
        built = self.task_of(task)
        # tine shows deprecations itself.
        for key in ("deprecations", "exception"):
            data.pop(key, None)
        if "warnings" in data:
            data["warnings"] = [compat.warning_summary(text) for text in data["warnings"]]
        if error:
            data["exception"] = compat.error_summary(error)

        fields = {"name": built.name, **self.description["attributes"], **rendered}
        for name, value in rendered.items():
            setattr(built, name, value)
        if connection:
            built.connection = fields["connection"] = connection
        self.send(method, task_result(self.host(host), built, data, fields, is_loop), **more)

    def included(self, name: str, hosts: list[str], label: Any) -> None:
        included = IncludedFile(name, {}, {} if label is None else {"_ansible_item_label": label}, self.task)
        private.set_included_hosts(included, [self.host(host) for host in hosts])
        self.send("v2_playbook_on_include", included)

    def notified(self, handler: str, host: str) -> None:
        task = Handler()
        task.name = handler
        self.send("v2_playbook_on_notify", task, self.host(host))

    def prompt(self, **keywords: Any) -> None:
        self.send("v2_playbook_on_vars_prompt", *keywords.values())

    def warning(self, message: str, origin: Any) -> None:
        Display().warning(message, obj=origin and origin_at(*origin))

    def plain(self, method: str) -> None:
        self.send(method)

    def recap(self, hosts: dict[str, dict[str, int]], custom: dict[str, Any]) -> None:
        stats = AggregateStats()
        stats.processed = dict.fromkeys(hosts, 1)
        stats.custom = custom
        for host, counts in hosts.items():
            for name, count in counts.items():
                if count:
                    getattr(stats, name)[host] = count
        self.send("v2_playbook_on_stats", stats)


def checked(reports: list[Report]) -> list[Report]:
    for report in () if matched["needs_trust"] else reports:
        check_variables("A callback plugin", report.get("variables") or report.get("after") or {})
    return reports


def may_change_tasks(plugin: Any) -> bool:
    is_reporter = plugin.ansible_name.removeprefix("ansible.legacy.").startswith(REPORTERS)
    return not is_reporter and not EARLY_METHODS.isdisjoint(methods_of(plugin))


def catch_hard_exits() -> None:
    """The status of `os._exit` would be lost with this process."""
    own_exit, process = os._exit, os.getpid()

    def hard_exit(status: int) -> Any:
        if os.getpid() == process and tine.is_answering:
            atexit._clear()
            raise SystemExit(status)
        own_exit(status)

    os._exit = hard_exit


runs: list[Run] = []


@tine.verb
def load_callbacks(
    stdout: str | None, additional: bool, enabled: list[str], options: dict[str, Any], variables: dict[str, Any],
    is_quiet: bool,
) -> list[str]:
    """Gives the methods that some plugin has, and the traits that some plugin has."""
    if is_quiet:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
    # Callbacks write for themselves, colours and all.
    compat.restore_display()
    read_tasks_on_demand(as_written)
    tine.secrets.guard_display()
    context.CLIARGS = CLIArgs({**context.CLIARGS, **options})
    constants.CALLBACKS_ENABLED[:] = enabled
    catch_hard_exits()
    runs.append(Run(stdout, additional, variables))

    plugins = runs[0].plugins
    methods = sorted({method for plugin in plugins for method in methods_of(plugin)})
    traits = {
        "wants_implicit_tasks": any(plugin.wants_implicit_tasks for plugin in plugins),
        "may_change_tasks": any(map(may_change_tasks, plugins)),
    }
    return [*methods, *(name for name, holds in traits.items() if holds)]


@tine.verb
def on_event(event: str, details: dict[str, Any]) -> dict[str, Any]:
    getattr(runs[0], event)(**details)
    try:
        steering = checked(list(runs[0].reports(event)))
    except Exception as error:
        steering = [refusal(f"something that cannot be compared ({error})")]
    return {"loss": flush(), "steering": steering}


@tine.verb
def end_callbacks() -> dict[str, Any]:
    atexit._run_exitfuncs()
    return {"loss": flush()}


def flush() -> str | None:
    """Gives the cause, if any output has been lost."""
    sys.stdout.flush()
    sys.stderr.flush()
    return losses[0] if losses else None
