"""Ansible's daemons, each of which holds the login to one network device.

ansible-core starts a Python for each task, only to give the daemon the task's settings. Here the task does that itself,
and a new daemon is a fork of the task, which has ansible-core imported already.
"""
from __future__ import annotations

import contextlib
import os
import pathlib
import pickle
import sys
import tempfile
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

import tine_compat_actions as compat
import tine_holders as holders
from ansible.errors import AnsibleError
from ansible.module_utils.connection import Connection, ConnectionError
from ansible.plugins import loader as plugin_loader
from ansible.utils.display import Display
from tine_compat import restore_display, stop_deferring_warnings

# The code of JSON-RPC for a method that the connection lacks.
NO_SUCH_METHOD = -32601


def reach_daemon(host: str, start: Callable[..., str], play_context: Any, options: Any, task_id: str) -> str:
    """Gives its socket. `start` is ansible-core's own way there."""
    login = holders.digest(play_context.remote_addr, play_context.port, play_context.remote_user, play_context.connection)
    link = holders.place(f"{holders.digest(host)}{login}.daemon")
    if link.exists() and brief(address := str(link.readlink()), play_context, options, task_id):
        return address

    with compat.launching_daemons(Launcher):
        address = start(play_context, options, task_id)
    with contextlib.suppress(FileExistsError):
        link.symlink_to(address)
    return address


class Launcher:
    """Runs ansible-core's script that starts a daemon. It has as much of `Popen` as is used for that."""

    def __init__(self, command: list[str], env: dict[str, str], **_: Any) -> None:
        readable, writable = os.pipe()
        self.stdin = open(writable, "wb")
        self.outputs = [tempfile.TemporaryFile(), tempfile.TemporaryFile()]
        sys.stdout.flush()
        self.process = os.fork()
        if self.process == 0:
            self.stdin.close()
            run_script(command[1:], env, [readable, *(it.fileno() for it in self.outputs)])
        os.close(readable)

    def communicate(self) -> list[bytes]:
        self.stdin.close()
        self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.process, 0)[1])
        for output in self.outputs:
            output.seek(0)
        return [output.read() for output in self.outputs]


def run_script(argv: list[str], environment: dict[str, str], streams: list[int]) -> NoReturn:
    """The daemon is a fork of the script, and so ends here too."""
    status = 1
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        holders.drop_lifelines(streams[0])
        restore_display()
        stop_deferring_warnings()
        os.environ.update(environment)
        sys.argv = argv
        # A second call would get a warning.
        plugin_loader.init_plugin_loader = lambda: None
        exec(compile(pathlib.Path(argv[0]).read_bytes(), argv[0], "exec"), {"__name__": "__main__"})
    except SystemExit as end:
        status = int(bool(end.code))
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


def brief(address: str, play_context: Any, options: Any, task_id: str) -> bool:
    """Says whether the daemon is still there."""
    daemon = Connection(address)
    try:
        daemon.set_options(direct=options)
    except ConnectionError:
        return False

    try:
        daemon.update_play_context(pickle.dumps(compat.fields_of(play_context)).decode(errors="surrogateescape"))
        daemon.set_check_prompt(task_id)
    except ConnectionError as error:
        if getattr(error, "code", None) != NO_SUCH_METHOD:
            raise AnsibleError(str(error)) from None
    finally:
        with contextlib.suppress(ConnectionError):
            show(daemon.pop_messages(), play_context.remote_addr)
    return True


def show(messages: list[list[str]], host: str) -> None:
    display = Display()
    for level, text in messages:
        if level == "log":
            display.display(text, log_only=True)
        elif level == "debug" or not level.strip("v"):
            getattr(display, level)(text, host=host)
        else:
            getattr(display, level, display.vvvv)(text)


def reset_daemons(host: str) -> bool:
    return holders.stop_daemons(f"{holders.digest(host)}*")
