"""Runs Python modules on a host: imports module_utils once, and forks for each task.

Standard input ends when the runner does, and standard output is the socket on which tasks arrive.
This must run on every Python that ansible-core's modules do, so on 3.8.
"""
from __future__ import annotations

import array
import atexit
import contextlib
import gc
import json
import locale
import os
import select
import shutil
import signal
import site
import socket
import sys
import threading
import time
import traceback
from typing import Any, NoReturn

CORE = sys.argv[1]
# `python -c` looks for imports in the current folder, which a module must never do.
sys.path[:] = [CORE, *(path for path in sys.path if path)]

from ansible.module_utils._internal._ansiballz import _loader  # noqa: E402
from ansible.module_utils._internal._json._profiles import _module_legacy_c2m, _module_legacy_m2c  # noqa: E402, F401


# Python may have chosen a locale for itself, and the variables that bear on that are the same for all our tasks.
OWN_LOCALE = {name: os.environ[name] for name in ["LC_CTYPE"] if name in os.environ}
LIBRARY_FOLDERS = sorted({*sys.path[1:], sys.executable, site.getusersitepackages(), *site.getsitepackages()})
PACKAGES = [module for name, module in sys.modules.items() if name.split(".")[0] == "ansible" and hasattr(module, "__path__")]
# A task's standard output and error, and its way back to the runner.
FILES_PER_TASK = 3


def warm_up() -> None:
    """Does once what would otherwise cost every task."""
    before = locale.setlocale(locale.LC_ALL)
    with contextlib.suppress(locale.Error):
        locale.setlocale(locale.LC_ALL, "")
        locale.setlocale(locale.LC_ALL, before)
    # A collection in a fork would copy every page that holds an object.
    gc.freeze()


def installed() -> list[int | None]:
    """Changes when a library is installed or removed, after which what has been imported or missed may be wrong."""
    return [os.stat(folder).st_mtime_ns if os.path.exists(folder) else None for folder in LIBRARY_FOLDERS]


def receive(sender: socket.socket) -> tuple[bytes, list[int]]:
    """A task as a line of JSON, and the files that come with it. Neither, if the sender has hung up."""
    files = array.array("i")
    line, rights, _, _ = sender.recvmsg(1 << 16, socket.CMSG_LEN(FILES_PER_TASK * files.itemsize))
    for _, _, numbers in rights:
        files.frombytes(numbers)
    parts = [line]
    while parts[-1] and not parts[-1].endswith(b"}\n"):
        parts.append(sender.recv(1 << 20))
    return b"".join(parts), list(files)


class Surroundings:
    """The code and the environment that this process is set up for. Most tasks want those of the task before."""

    def __init__(self) -> None:
        self.code, self.environment = CORE, dict(os.environ)

    def adopt_code(self, code: str) -> None:
        if code != self.code:
            self.code = sys.path[0] = code
            for package in PACKAGES:
                package.__path__ = [code + "/" + package.__name__.replace(".", "/")]

    def adopt(self, task: dict[str, Any]) -> None:
        self.adopt_code(task["code"])
        wanted = {**task["environment"], **OWN_LOCALE}
        if wanted != self.environment:
            os.environ.clear()
            os.environ.update(wanted)
        os.chdir(task["folder"])
        time.tzset()
        sys.argv[:] = [task["module"]]


def run(task: dict[str, Any], surroundings: Surroundings) -> int:
    """Runs the module as a Python started for it would, and gives its exit status."""
    status = 1
    try:
        surroundings.adopt(task)
        parameters = json.dumps({"ANSIBLE_MODULE_ARGS": task["args"]}).encode()
        _loader.run_module(
            json_params=parameters, profile="legacy", module_fqn=task["module"], modlib_path=task["code"], extensions={}
        )
    except SystemExit as leaving:
        status = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
        if isinstance(leaving.code, str):
            print(leaving.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    # What the interpreter does at its end, without the time that it takes to free every object.
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return status


def serve_one_task(server: socket.socket, surroundings: Surroundings) -> NoReturn:
    status, process = 1, os.getpid()
    try:
        os.setsid()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
            os.dup2(nothing.fileno(), 1)
        with server:
            line, [output, errors, runner] = receive(server)
        os.set_inheritable(runner, False)
        for number, file in [(1, output), (2, errors)]:
            os.dup2(file, number)
            os.close(file)
        status = run(json.loads(line), surroundings)
        # Ending a process takes longer than many a module, so the runner is told now. A module's own fork is not it.
        if os.getpid() == process:
            os.write(runner, b"%d\n" % (status & 255))
    finally:
        os._exit(status)


class Server:
    def __init__(self) -> None:
        self.listener: socket.socket | None = socket.socket(fileno=1)
        self.clients: dict[int, socket.socket] = {}
        # A fork costs as much as a small module, so the next task's is made while this one runs.
        self.spare: tuple[int, socket.socket] | None = None
        self.surroundings = Surroundings()
        self.installed = installed()
        self.signals, self.signals_sink = socket.socketpair()
        self.signals_sink.setblocking(False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self.signals_sink.fileno())

    def serve(self) -> None:
        has_runner = True
        while self.listener or self.clients:
            watched: list[Any] = [self.signals, *self.clients.values(), *([0, self.listener] if self.listener else [])]
            ready = select.select(watched, [], [])[0]
            if self.signals in ready:
                self.signals.recv(4096)
                self.report_ended()
            elif 0 in ready:
                has_runner = False
                self.retire()
            elif self.listener and self.listener in ready:
                self.accept(self.listener.accept()[0])
            else:
                self.dismiss(ready)
        if not has_runner:
            shutil.rmtree(os.path.dirname(CORE), ignore_errors=True)

    def retire(self) -> None:
        for channel in (self.listener, self.spare and self.spare[1]):
            if channel:
                channel.close()
        self.listener = self.spare = None

    def fork(self, *not_for_it: socket.socket) -> tuple[int, socket.socket]:
        """A process that waits for its task, and our way to it."""
        ours, theirs = socket.socketpair()
        if (child := os.fork()) == 0:
            for channel in (ours, self.signals, self.signals_sink, *self.clients.values(), *not_for_it):
                channel.close()
            if self.listener:
                self.listener.detach()
            serve_one_task(theirs, self.surroundings)
        theirs.close()
        return child, ours

    def accept(self, client: socket.socket) -> None:
        if installed() != self.installed:
            self.retire()
            with client:
                for file in receive(client)[1]:
                    os.close(file)
                client.sendall(b"stale\n")
            return
        child, channel = self.spare or self.fork(client)
        line, files = receive(client)
        self.clients[child] = client
        with channel, contextlib.suppress(OSError):  # The end of a child that has been killed is reported as any other.
            channel.sendmsg([line[:1]], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [*files, client.fileno()]))])
            channel.sendall(line[1:])
        for file in files:
            os.close(file)
        self.surroundings.adopt_code(json.loads(line)["code"])
        self.spare = self.fork()

    def report_ended(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                child, status = ended
                if self.spare and self.spare[0] == child:
                    self.spare[1].close()
                    self.spare = None
                elif child in self.clients:
                    code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
                    with self.clients.pop(child) as client, contextlib.suppress(OSError):
                        client.sendall(b"%d\n" % code)

    def dismiss(self, hung_up: list[Any]) -> None:
        """The runner sends a byte when it has the result. If it just hangs up, the task has been abandoned."""
        for child in [child for child, client in self.clients.items() if client in hung_up]:
            with self.clients.pop(child) as client:
                has_result = client.recv(1)
            try:
                if not has_result:
                    os.killpg(child, signal.SIGKILL)
            except OSError:
                os.kill(child, signal.SIGKILL)  # It has no group of its own yet.


warm_up()
Server().serve()
os._exit(0)
