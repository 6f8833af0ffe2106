"""Reads the rest of the plugin host from standard input, and starts it."""
import json
import os
import sys
import types

# `python -c` looks for imports in the current folder, which may hold a project's own `ansible` folder.
sys.path[:] = [path for path in sys.path if path]

# A byte follows the line, with a file attached, and must be left for later.
import socket  # noqa: E402

orders = socket.socket(fileno=os.dup(0))
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
line = b""
while not line.endswith(b"\n"):
    ahead = orders.recv(1 << 20, socket.MSG_PEEK) or sys.exit()
    line += orders.recv(ahead.find(b"\n") + 1 or len(ahead))

for name, source in json.loads(line)["sources"].items():
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, f"<{name}>", "exec"), vars(module))
sys.modules["tine_host"].main(orders, line)
