"""The processes that hold something open on a host, and must close it however the run ends.

Each has a locked file in the run's folder, and closes what it holds when it gets SIGTERM.
"""
from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import pathlib
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterable
from typing import IO, Any, NoReturn

import tine_compat as compat
from ansible import constants
from tine_sockets import process_at
from tine_wire import Hangup

# ansible-core removes it with the rest, when the plugin host ends.
FOLDER = pathlib.Path(constants.DEFAULT_LOCAL_TMP, "connections")
PLUGIN_HOST = os.getpid()
# A host that does not answer is not waited for any longer.
CLOSING_SECONDS = 10

# The descriptors whose closing tells others that this session has ended.
lifelines: dict[str, int] = {}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def place(name: str) -> pathlib.Path:
    FOLDER.mkdir(exist_ok=True)
    return FOLDER / name


def try_lock(path: pathlib.Path) -> IO[str] | None:
    """The lock ends with the file or the process, and no fork inherits it."""
    file = path.open("a")
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        file.close()
        return None
    return file


def holder_of(path: pathlib.Path) -> int | None:
    """The process that holds it. Only another may ask, since closing the file would end its own lock."""
    with contextlib.suppress(FileNotFoundError, ValueError), path.open() as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return int(file.read())
    return None


def become_holder(path: pathlib.Path) -> IO[str]:
    def hang_up(*_: object) -> NoReturn:
        begin_closing()
        raise Hangup

    signal.signal(signal.SIGTERM, hang_up)
    file = path.open("w")
    print(os.getpid(), file=file, flush=True)
    fcntl.lockf(file, fcntl.LOCK_EX)
    return file


def uninterrupted(connect: Callable[..., Any]) -> Callable[..., Any]:
    """A plugin cannot close a connection that is half open, so SIGTERM waits for the rest."""

    def connect_wholly(*args: Any, **named: Any) -> Any:
        signals = []

        def postpone(number: int, _: object) -> None:
            signals.append(number)
            begin_closing()

        if threading.current_thread() is not threading.main_thread():
            return connect(*args, **named)
        handler = signal.signal(signal.SIGTERM, postpone)
        try:
            return connect(*args, **named)
        finally:
            signal.signal(signal.SIGTERM, handler)
            if signals:
                signal.raise_signal(signal.SIGTERM)

    return connect_wholly


def begin_closing() -> None:
    """From here on only the clock interrupts this process, and nobody listens to it."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(CLOSING_SECONDS)
    silence()


def silence() -> None:
    compat.redirect_display(lambda *_: None, lambda *_: None)


def drop_lifelines(filler: int) -> None:
    """For a fork that outlives its session. The numbers stay taken, since Python's objects still have them."""
    for descriptor in lifelines.values():
        os.dup2(filler, descriptor, inheritable=False)


def fork_holder(path: pathlib.Path, work: Callable[[], None], close: Callable[[], None]) -> None:
    """Starts a process that outlives this session. It calls `close` when its work ends or is cut short."""
    readable, writable = os.pipe()
    if os.fork():
        os.close(writable)
        os.read(readable, 1)
        return os.close(readable)

    try:
        drop_lifelines(readable)
        compat.stop_deferring_warnings()
        with become_holder(path):
            os.close(writable)
            try:
                work()
            finally:
                begin_closing()
                close()
    finally:
        os._exit(0)


def run_goes_on() -> bool:
    """For a holder, which is told nothing if the plugin host is killed."""
    try:
        os.kill(PLUGIN_HOST, 0)
    except OSError:
        return False
    return FOLDER.exists()


def holders() -> dict[pathlib.Path, int]:
    return {path: process for path in FOLDER.glob("*.holder") if (process := holder_of(path))}


def stop_holders(paths: Iterable[pathlib.Path]) -> None:
    running = {path: process for path in paths if (process := holder_of(path))}
    stop(running.values(), lambda: any(map(holder_of, running)))


def stop_daemons(pattern: str = "*") -> bool:
    """Each of Ansible's daemons for network devices has a link to its socket here. Says whether one was running."""
    links = list(FOLDER.glob(f"{pattern}.daemon"))
    running = {link: process for link in links if (process := listener_at(link))}
    # A daemon removes its socket when it has logged out.
    stop(set(running.values()), lambda: any(link.exists() for link in running))
    for link in links:
        link.unlink(missing_ok=True)
    return bool(running)


def listener_at(link: pathlib.Path) -> int | None:
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as line:
        line.settimeout(1)
        line.connect(os.readlink(link))
        return process_at(line)
    return None


def stop(processes: Iterable[int], is_any_left: Callable[[], bool]) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGTERM)
    deadline = time.monotonic() + CLOSING_SECONDS + 1
    while is_any_left() and time.monotonic() < deadline:
        time.sleep(0.005)


def close_all() -> None:
    stop_holders(holders())
    stop_daemons()
