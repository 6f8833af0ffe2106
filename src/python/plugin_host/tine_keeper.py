"""Keeps a plugin's connection open from one task to the next.

Each task has a new process, so that an action's state ends with it. The open connection is in another, the keeper, and
the task's own connection only passes its calls on.
"""
from __future__ import annotations

import contextlib
import functools
import itertools
import pickle
import socket
import time
from multiprocessing.connection import Connection as Line
from typing import IO, Any

import tine_compat_actions as compat
import tine_holders as holders
from ansible.errors import AnsibleConnectionFailure
from tine_wire import tine

CALLS = ("exec_command", "put_file", "fetch_file", "reset")
# Each keeper is a Python with some 20 MB of its own. Further hosts connect for each task.
MOST_KEEPERS = 100
# A connection that has been idle for longer is tried before it is used: the host may have dropped it.
TRUSTED_SECONDS = 2


def plain_state(thing: Any) -> dict[str, Any]:
    attributes = vars(thing).items() if thing else ()
    return {name: value for name, value in attributes if isinstance(value, (str, bytes, int, type(None)))}


def with_causes(error: BaseException | None) -> list[BaseException]:
    """Pickling drops an exception's cause, which is part of Ansible's message."""
    if error is None:
        return []
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = Exception(str(error))
    return [copy, *with_causes(error.__cause__)]


def report(line: Line, kind: str, content: Any) -> None:
    """The secrets that the plugin has registered go along, since the content may hold them."""
    line.send((kind, content, tine.secrets.news()))


class Keeper:
    def __init__(self, connection: Any, listener: socket.socket) -> None:
        self.connection, self.listener = connection, listener

    def serve(self) -> None:
        for method in CALLS:
            delattr(self.connection, method)
        self.listener.settimeout(1)
        last_used = time.monotonic()
        while holders.run_goes_on():
            try:
                task = self.listener.accept()[0]
            except TimeoutError:
                continue
            task.setblocking(True)
            with Line(task.detach()) as line:
                tine.ask = functools.partial(self.ask, line)  # type: ignore[method-assign]
                if self.connection.connected and time.monotonic() > last_used + TRUSTED_SECONDS:
                    self.connection.exec_command("exit 0", sudoable=False)
                report(line, "return", None)
                while call := line.recv():
                    report(line, *self.answer(*call))
            last_used = time.monotonic()

    def answer(self, method: str, args: Any, named: Any, states: list[dict[str, Any]]) -> tuple[str, Any]:
        for part, state in zip(compat.parts_of(self.connection), states):
            if part:
                vars(part).update(state)
        try:
            return "return", getattr(self.connection, method)(*args, **named)
        except Exception as error:
            return "raise", with_causes(error)

    def ask(self, line: Line, verb: str, /, **args: Any) -> Any:
        """What the plugin shows or asks goes through the task that it is working for."""
        report(line, "ask", (verb, args))
        return line.recv()


class KeptConnection:
    """A task's way to the keeper of one host."""

    def __init__(self, host: str) -> None:
        self.host = host
        self.holder = holders.place(f"{host}.holder")
        # Says that the keeper must go, where another task was using it at the time.
        self.stale = holders.place(f"{host}.stale")
        self.turn: IO[str] | None = None
        self.line: Line | None = None
        self.login = ""
        self.is_spoilt = False

    def stand_behind(self, connection: Any, login: str) -> None:
        """`login` stands for all the settings that the connection is made with."""
        before = plain_state(connection)

        def call(method: str, own: Any, *args: Any, **named: Any) -> Any:
            if connection.connected or not self.reach(connection, login):
                return own(*args, **named)
            states = [plain_state(part) for part in compat.parts_of(connection)]
            states[0] = dict(states[0].items() - before.items())
            return self.call((method, args, named, states))

        for method in CALLS:
            setattr(connection, method, functools.partial(call, method, getattr(connection, method)))

    def reach(self, connection: Any, login: str) -> bool:
        """It fails while another task uses the keeper, and where there can be none."""
        if self.line and self.login == login:
            return True
        if not self.take_turn():
            return False

        self.login = login
        # The whole path may be too long for a socket.
        address = f"{self.host}{login}.socket"
        if not self.line and not self.stale.exists() and self.connect(address):
            return True
        self.stop()
        return self.start(connection, address) and self.connect(address)

    def take_turn(self) -> bool:
        self.turn = self.turn or holders.try_lock(holders.place(f"{self.host}.turn"))
        return bool(self.turn)

    def start(self, connection: Any, address: str) -> bool:
        if len(list(holders.FOLDER.glob("*.socket"))) >= MOST_KEEPERS:
            return False
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
            with contextlib.chdir(holders.FOLDER):
                listener.bind(address)
            listener.listen()

            def close() -> None:
                listener.close()
                connection.close()

            holders.fork_holder(self.holder, Keeper(connection, listener).serve, close)
            return True
        return False

    def connect(self, address: str) -> bool:
        try:
            with socket.socket(socket.AF_UNIX) as line, contextlib.chdir(holders.FOLDER):
                line.connect(address)
                self.line = Line(line.detach())
            self.await_answer(self.line)
        except (OSError, EOFError):
            self.line = None
        return bool(self.line)

    def call(self, request: Any) -> Any:
        # A call that is cut short leaves the line unfit for another.
        line, self.line = self.line, None
        assert line
        try:
            line.send(request)
            kind, answer = self.await_answer(line)
        except (OSError, EOFError) as error:
            raise AnsibleConnectionFailure("The process that keeps the connection has ended.") from error

        self.line = line
        if kind == "return":
            return answer
        self.is_spoilt = True
        for effect, cause in itertools.pairwise(answer):
            effect.__cause__ = cause
        raise answer[0]

    def await_answer(self, line: Line) -> Any:
        while True:
            kind, content, secrets = line.recv()
            tine.secrets.pass_on(secrets)
            if kind != "ask":
                return kind, content
            verb, args = content
            line.send(tine.ask(verb, **args))

    def stop(self) -> None:
        self.stale.unlink(missing_ok=True)
        holders.stop_holders([self.holder])
        self.line = None
        for address in holders.FOLDER.glob(f"{self.host}*.socket"):
            address.unlink()

    def release(self) -> None:
        """Leaves the keeper to the next task, or ends it."""
        was_cut_short = self.turn and not self.line
        if self.is_spoilt or was_cut_short:
            if self.take_turn():
                self.stop()
            else:
                self.stale.touch()
        elif self.line:
            with contextlib.suppress(OSError), self.line:
                self.line.send(None)
        if self.turn:
            self.turn.close()
