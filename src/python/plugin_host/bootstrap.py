"""Reads the rest of the plugin host from standard input, and starts it."""
import contextlib
import gc
import importlib.machinery
import importlib.util
import json
import marshal
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

# A host that was started early and never needed is told to stop.
# What ansible-core has set up by then is cleared away.
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
# Imports make next to no garbage, and looking for it takes a tenth of their time.
gc.disable()

# A byte follows the line, with a file attached, and must be left for later.
import socket  # noqa: E402

orders = socket.socket(fileno=os.dup(0))
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
line = b""
while not line.endswith(b"\n"):
    ahead = orders.recv(1 << 20, socket.MSG_PEEK) or sys.exit()
    line += orders.recv(ahead.find(b"\n") + 1 or len(ahead))
setup = json.loads(line)


def kept(name: str, source: bytes, make: Callable[[], Any]) -> Any:
    """What is made from the source stays on disk until that changes, as Python keeps the code of files."""
    cache, mark = setup["cache"], importlib.util.source_hash(source)
    path = f"{cache}/{name}.{sys.implementation.cache_tag}"
    if cache:
        with contextlib.suppress(OSError, EOFError, ValueError, TypeError), open(path, "rb") as file:
            if os.fstat(file.fileno()).st_uid == os.geteuid() and file.read(len(mark)) == mark:
                return marshal.loads(file.read())

    made = make()
    if cache:
        with contextlib.suppress(OSError):
            os.makedirs(cache, 0o700, exist_ok=True)
            with open(f"{path}.{os.getpid()}", "wb") as draft:
                draft.write(mark + marshal.dumps(made))
            os.replace(draft.name, path)
    return made


def compile_sources() -> dict[str, Any]:
    return {name: compile(text, f"<{name}>", "exec") for name, text in setup["sources"].items()}


# Compiling takes a tenth of the start.
code = kept("code", json.dumps([setup["sources"], sys.flags.optimize]).encode(), compile_sources)


class Importer:
    def find_spec(self, name: str, *_: Any) -> Any:
        return importlib.machinery.ModuleSpec(name, importer) if name in code else None

    def create_module(self, _: Any) -> None:
        pass

    def exec_module(self, module: Any) -> None:
        exec(code[module.__name__], vars(module))


importer: Any = Importer()
sys.meta_path.append(importer)
# Before ansible-core is imported, which keeps hold of the streams.
importlib.import_module("tine_output").guard_standard_streams()
vars(importlib.import_module("tine_sockets")).update(needs_receipts=setup["needs_receipts"])
importlib.import_module("tine_host").main(orders, line, kept)
