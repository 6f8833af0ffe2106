"""The Python libraries that are installed with the user's ansible-core, where plugins run in another."""
from __future__ import annotations

import importlib.machinery
import sys
from typing import Any


class OutOfReach:
    """The last of the finders. It notes each import that would have worked in the user's Python."""

    def __init__(self) -> None:
        self.folders: list[str] = []
        self.owner = ""
        self.missed: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if path is None and importlib.machinery.PathFinder.find_spec(name, self.folders):
            self.missed.add(name)

    def explain(self, message: str) -> str:
        """Adds the cause to a message that names such a library."""
        names = sorted(name for name in self.missed if name.lower() in message.lower())
        if not names:
            return message
        return (
            f"{message.rstrip('.')}. {', '.join(names)} is installed for {self.owner}, but plugins run in another "
            f"version of Python, {sys.executable}. Install it there too."
        )


out_of_reach: Any = OutOfReach()


def borrow(folders: list[str], version: str, python: str | None) -> None:
    """They come last, so ansible-core keeps its own. Another version of Python may not run them."""
    if python == f"{sys.version_info.major}.{sys.version_info.minor}":
        sys.path += [folder for folder in folders if folder not in sys.path]
    else:
        out_of_reach.folders = folders
        out_of_reach.owner = f"the Python of ansible-core {version}"
        sys.meta_path.append(out_of_reach)
