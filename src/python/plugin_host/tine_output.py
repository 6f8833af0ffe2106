"""What plugins write: a non-blocking stream is waited for, and what is lost is noted."""
from __future__ import annotations

import errno
import functools
import io
import os
import select
import sys
from collections.abc import Callable
from typing import Any

STORAGE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)

# ansible-core makes a mere warning of a callback's exception.
losses: list[str] = []


class Sink(io.FileIO):
    def write(self, data: Any) -> int:
        whole = rest = memoryview(data).cast("B")
        while rest:
            try:
                rest = rest[os.write(self.fileno(), rest):]
            except BlockingIOError:
                select.select([], [self], [])
            except BrokenPipeError:
                raise
            except OSError as error:
                losses.append(str(error))
                break
        return len(whole)


def guarded(stream: Any) -> io.TextIOWrapper:
    sink = Sink(stream.fileno(), "w", closefd=False)
    sink.name = stream.name
    buffer: Any = sink if stream.write_through else io.BufferedWriter(sink)
    return io.TextIOWrapper(
        buffer, stream.encoding, stream.errors, line_buffering=stream.line_buffering, write_through=stream.write_through
    )


def guard_standard_streams() -> None:
    sys.stdout, sys.stderr = guarded(sys.stdout), guarded(sys.stderr)
    # Importing `ansible.cli` ends the process unless they block, as they now do in effect.
    is_blocking = os.get_blocking

    def get_blocking(descriptor: int, /) -> bool:
        return descriptor in (1, 2) or is_blocking(descriptor)

    os.get_blocking = get_blocking


def noting_losses(method: Callable[..., Any]) -> Callable[..., Any]:
    """For a callback's method, which may write files of its own."""

    @functools.wraps(method)
    def call(*args: Any, **named: Any) -> Any:
        try:
            return method(*args, **named)
        except OSError as error:
            if error.errno in STORAGE_FAULTS:
                losses.append(str(error))
            raise

    return call
