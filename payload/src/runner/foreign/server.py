"""Runs Python modules on a host: imports module_utils once, and forks for each task.

Standard input ends when the runner does, and standard output is the socket on which tasks arrive.
This must run on every Python that ansible-core's modules do, so on 3.8.
"""
from __future__ import annotations

import array
import atexit
import contextlib
import gc
import importlib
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


ENVIRONMENT = dict(os.environ)
LIBRARY_FOLDERS = sorted({*sys.path[1:], sys.executable, site.getusersitepackages(), *site.getsitepackages()})
PACKAGES = [module for name, module in sys.modules.items() if name.split(".")[0] == "ansible" and hasattr(module, "__path__")]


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


def receive(client: socket.socket) -> tuple[dict[str, Any], list[int]]:
    """A task, and the files for its standard output and error."""
    files = array.array("i")
    _, [(_, _, rights)], _, _ = client.recvmsg(1, socket.CMSG_LEN(2 * files.itemsize))
    files.frombytes(rights)
    with client.makefile("rb") as stream:
        return json.loads(stream.readline()), list(files)


def enter(task: dict[str, Any], files: list[int]) -> None:
    """Makes this process what a Python started for the task would be."""
    os.setsid()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, file in enumerate([os.open(os.devnull, os.O_RDONLY), *files]):
        os.dup2(file, number)
        os.close(file)
    os.chdir(task["folder"])
    # Python may have chosen a locale for itself, and the variables that bear on that are the same for all our tasks.
    wanted = {**task["environment"], **{name: os.environ[name] for name in ["LC_CTYPE"] if name in os.environ}}
    if wanted != ENVIRONMENT:
        os.environ.clear()
        os.environ.update(wanted)
    time.tzset()
    sys.path[0], sys.argv[:] = task["code"], [task["module"]]
    for package in PACKAGES:
        package.__path__ = [task["code"] + "/" + package.__name__.replace(".", "/")]
    importlib.invalidate_caches()


def run(task: dict[str, Any], files: list[int], client: socket.socket) -> NoReturn:
    status, process = 1, os.getpid()
    try:
        try:
            enter(task, files)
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
        # Ending a process takes longer than many a module, so the runner is told now. A module's own fork is not it.
        if os.getpid() == process:
            client.sendall(b"%d\n" % (status & 255))
    finally:
        os._exit(status)


class Server:
    def __init__(self) -> None:
        self.listener: socket.socket | None = socket.socket(fileno=1)
        self.clients: dict[int, socket.socket] = {}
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
        if self.listener:
            self.listener.close()
        self.listener = None

    def accept(self, client: socket.socket) -> None:
        task, files = receive(client)
        if installed() != self.installed:
            self.retire()
            client.sendall(b"stale\n")
        elif (child := os.fork()) == 0:
            for ours in (self.signals, self.signals_sink, *self.clients.values()):
                ours.close()
            if self.listener:
                self.listener.detach()
            run(task, files, client)
        else:
            self.clients[child] = client
        for file in files:
            os.close(file)

    def report_ended(self) -> None:
        for child in list(self.clients):
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
                with self.clients.pop(child) as client:
                    with contextlib.suppress(OSError):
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
            os.waitpid(child, 0)


warm_up()
Server().serve()
os._exit(0)
