"""Gives each guest a session, which is a fork of the plugin host. See `lobby.rs`.

A session that has only run filters and tests, and is untouched by them, comes back for another guest.
"""
from __future__ import annotations

import collections
import contextlib
import json
import os
import selectors
import signal
import socket
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from tine_sockets import receive_files, send_files, user_at
from tine_wire import decode

# A filter is mostly quick, so a few sessions serve many guests. More are forked if none comes back in this time.
SESSIONS_FOR_FILTERS = os.cpu_count() or 1
PATIENCE = 0.02
MOST_IDLE = SESSIONS_FOR_FILTERS + 1


@dataclass
class Guest:
    connection: socket.socket
    outputs: list[int]
    wants_filter: bool

    def close(self) -> None:
        self.connection.close()
        for output in self.outputs:
            os.close(output)


@dataclass
class Session:
    process: int
    # It gets its guests over this, and sends a byte when it is ready for another.
    line: socket.socket
    # How often the host had changed when it was forked.
    generation: int
    serves_filter: bool = False


class Lobby:
    def __init__(
        self, orders: socket.socket, listener: socket.socket, catch_up: Callable[[Any], bool],
        import_ahead: Callable[[str, str], None], run_session: Callable[[socket.socket], NoReturn],
    ) -> None:
        """`catch_up` takes in a greeting, and says whether the host has changed by it."""
        self.orders, self.listener = orders, listener
        self.catch_up, self.import_ahead, self.run_session = catch_up, import_ahead, run_session

        self.selector = selectors.PollSelector()
        self.selector.register(orders, selectors.EVENT_READ)
        self.selector.register(listener, selectors.EVENT_READ)
        self.waiting: collections.deque[Guest] = collections.deque()
        self.sessions: dict[int, Session] = {}
        self.idle: list[Session] = []
        self.imported: set[tuple[str, ...]] = set()
        self.generation = 0
        self.last_served = 0.0
        self.wants_spare = False

    def serve(self) -> bytes:
        """Returns with tine's next order, or with nothing when tine has ended."""
        while True:
            events = self.selector.select(PATIENCE if self.waiting else 0 if self.wants_spare else None)
            for key, _ in events:
                if key.fileobj is self.orders:
                    with contextlib.suppress(OSError):
                        return self.orders.recv(1)
                    return b""
                if key.fileobj is self.listener:
                    self.admit()
                else:
                    self.hear(key.data)

            self.serve_waiting()
            if self.wants_spare and not events and not self.waiting:
                self.fork_spare()

    def admit(self) -> None:
        guest = Guest(self.listener.accept()[0], [], False)
        try:
            if user_at(guest.connection) != os.geteuid():
                return guest.close()
            guest.outputs = receive_files(guest.connection)
            with guest.connection.makefile("rb") as stream:
                greeting = decode(stream.readline())
        except (OSError, ValueError):
            return guest.close()

        if self.catch_up(greeting):
            self.let_sessions_age()
        plugin = tuple(greeting["plugin"] or ())
        is_new = bool(plugin) and plugin not in self.imported
        guest.wants_filter = plugin[:1] in (("filter",), ("test",))

        if not greeting["wants_session"]:
            guest.close()
        elif is_new or not guest.wants_filter:
            # The first to need a plugin imports it too, and so shows any warnings of that.
            self.hand_over(guest)
        else:
            self.waiting.append(guest)

        if is_new:
            self.imported.add(plugin)
            self.import_ahead(*plugin)
            self.let_sessions_age()

    def let_sessions_age(self) -> None:
        self.generation += 1
        while self.idle:
            self.dismiss(self.idle.pop())

    def serve_waiting(self) -> None:
        while self.waiting:
            busy = sum(session.serves_filter for session in self.sessions.values())
            if not self.idle and busy >= SESSIONS_FOR_FILTERS and time.monotonic() < self.last_served + PATIENCE:
                return
            self.hand_over(self.waiting.popleft())

    def hand_over(self, guest: Guest) -> None:
        # A fork closes its copies of those who wait.
        self.waiting.append(guest)
        try:
            session = self.idle.pop() if self.idle else self.fork()
            session.serves_filter = guest.wants_filter
            send_files(session.line, [guest.connection.fileno(), *guest.outputs])
        except OSError as error:
            with contextlib.suppress(OSError):
                guest.connection.sendall(json.dumps({"refusal": error.strerror}).encode() + b"\n")

        self.waiting.pop().close()
        self.last_served = time.monotonic()
        self.wants_spare = not guest.wants_filter

    def fork_spare(self) -> None:
        self.wants_spare = False
        if not self.idle:
            with contextlib.suppress(OSError):
                self.idle.append(self.fork())

    def fork(self) -> Session:
        sys.stdout.flush()
        ours, theirs = socket.socketpair()
        with theirs:
            process = os.fork()
            if process == 0:
                for other in (ours, self.orders, self.listener, *(it.line for it in self.sessions.values())):
                    other.close()
                for guest in self.waiting:
                    guest.close()
                self.run_session(theirs)

        session = self.sessions[process] = Session(process, ours, self.generation)
        self.selector.register(ours, selectors.EVENT_READ, session)
        return session

    def hear(self, session: Session) -> None:
        """It is ready for another guest, or has ended."""
        session.serves_filter = False
        with contextlib.suppress(OSError):
            if session.line.recv(1):
                is_wanted = session.generation == self.generation and len(self.idle) < MOST_IDLE
                return self.idle.append(session) if is_wanted else self.dismiss(session)

        if session in self.idle:
            self.idle.remove(session)
        self.selector.unregister(session.line)
        session.line.close()
        del self.sessions[session.process]
        # A plugin may have closed the line, and then tine has lost the session too.
        os.kill(session.process, signal.SIGKILL)
        os.waitpid(session.process, 0)

    def dismiss(self, session: Session) -> None:
        session.line.shutdown(socket.SHUT_WR)

    def end_sessions(self, spared: set[int]) -> None:
        for process in self.sessions.keys() - spared:
            os.kill(process, signal.SIGKILL)
