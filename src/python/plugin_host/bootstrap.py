"""Reads the rest of the plugin host from standard input, and starts it."""
import gc
import importlib.machinery
import json
import os
import signal
import sys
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
sources = json.loads(line)["sources"]


class Importer:
    def find_spec(self, name: str, *_: Any) -> Any:
        return importlib.machinery.ModuleSpec(name, importer) if name in sources else None

    def create_module(self, _: Any) -> None:
        pass

    def exec_module(self, module: Any) -> None:
        exec(compile(sources[module.__name__], f"<{module.__name__}>", "exec"), vars(module))


importer: Any = Importer()
sys.meta_path.append(importer)
# Before ansible-core is imported, which keeps hold of the streams.
importlib.import_module("tine_output").guard_standard_streams()
importlib.import_module("tine_host").main(orders, line)
