"""Check that every module and plugin of the installed collections is for tine what it is for ansible-core.

    python survey.py SURVEY [COLLECTION...]

SURVEY is the program that `cargo build --example survey` makes. Run this with the Python that has ansible-core.
A module must lead to the same files, and its payload must hold all that ansible-core's does. A plugin must load.
"""

from __future__ import annotations

import collections
import datetime
import functools
import json
import os
import subprocess
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible._internal._ansiballz._builder import ExtensionManager
from ansible.executor import module_common
from ansible.plugins import loader
from ansible.plugins.list import list_plugins
from ansible.utils.collection_loader._collection_finder import _get_collection_metadata
from ansible.utils.display import Display

KINDS = [
    "action",
    "become",
    "cache",
    "callback",
    "connection",
    "filter",
    "inventory",
    "lookup",
    "shell",
    "test",
    "vars",
]


def names(kind: str, collection: str, folder: Path) -> Iterator[str]:
    """Those that have a file, and those that are redirected."""
    plural = "modules" if kind == "module" else kind
    if kind in ("filter", "test"):
        yield from list_plugins(kind, collection)
    else:
        files = (folder / "plugins" / plural).glob("[!_]*.py")
        yield from (f"{collection}.{file.stem}" for file in files if not file.with_suffix(".ps1").exists())
    routing = _get_collection_metadata(collection).get("plugin_routing") or {}
    yield from (f"{collection}.{name}" for name in routing.get(plural) or {})


def payload(name: str, file: str) -> set[str]:
    files: set[str] = set()
    source = Path(file).read_bytes()
    if module_common.NEW_STYLE_PYTHON_MODULE_RE.search(source) and file.endswith(".py"):
        archive = types.SimpleNamespace(compression=0, writestr=lambda entry, _: files.add(entry.filename))
        in_payload = module_common._get_ansible_module_fqn(file)
        module_common.recursive_finder(name, in_payload, source, archive, datetime.datetime.now(), ExtensionManager())
    return files


def expected(kind: str, name: str) -> dict[str, Any] | None:
    """None if ansible-core itself can do nothing with the name, or it leads to a built-in or a Windows module."""
    try:
        if kind != "module":
            options = {} if kind in ("filter", "test") else {"class_only": True}
            return {"loads": True} if getattr(loader, f"{kind}_loader").get(name, **options) else None
        module = loader.module_loader.find_plugin_with_context(name)
        action = loader.action_loader.find_plugin(module.action_plugin or name)
        file = module.plugin_resolved_path
        if not module.resolved or not file.endswith(".py") or "ansible_collections" not in file:
            return None
        return {
            "module": file,
            "action": action if "ansible_collections" in str(action) else None,
            "files": payload(name, file),
        }
    except Exception:
        return None


def difference(wanted: dict[str, Any], found: dict[str, Any]) -> Any:
    missing = wanted.get("files", set()) - set(found.get("files", []))
    unequal = {
        key: (value, found.get(key)) for key, value in wanted.items() if key != "files" and found.get(key) != value
    }
    return found.get("error") or unequal or sorted(missing)


def spare_repeated_work() -> None:
    """ansible-core would parse `basic.py` and its imports anew for each module."""
    module_common._compile_module_ast = functools.lru_cache(1000)(module_common._compile_module_ast)
    scan = module_common.ModuleDepFinder.__init__

    @functools.lru_cache(1000)
    def scanned(*args: Any) -> Any:
        scan(finder := object.__new__(module_common.ModuleDepFinder), *args)
        return vars(finder)

    module_common.ModuleDepFinder.__init__ = lambda self, *args: self.__dict__.update(scanned(*args))
    Display().display = lambda *_, **__: None


def main() -> int:
    loader.init_plugin_loader()
    spare_repeated_work()
    root = Path(os.environ["ANSIBLE_COLLECTIONS_PATH"], "ansible_collections")
    folders = {f"{it.parent.parent.name}.{it.parent.name}": it.parent for it in sorted(root.glob("*/*/MANIFEST.json"))}
    counts: collections.Counter[str] = collections.Counter()
    os.environ["TINE_PYTHON"] = sys.executable
    with subprocess.Popen(sys.argv[1], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as tine:
        assert tine.stdin and tine.stdout
        for collection in sys.argv[2:] or folders:
            for kind in ["module", *KINDS]:
                for name in sorted(set(names(kind, collection, folders[collection]))):
                    if wanted := expected(kind, name):
                        print(kind, name, file=tine.stdin, flush=True)
                        fault = difference(wanted, json.loads(tine.stdout.readline()))
                        counts["differ" if fault else "modules agree" if kind == "module" else "plugins agree"] += 1
                        if fault:
                            print(kind, name, fault, flush=True)
                    else:
                        counts[f"{kind} names left out"] += 1
    print(", ".join(f"{count} {what}" for what, count in counts.items()))
    return 1 if counts["differ"] or not counts else 0


if __name__ == "__main__":
    sys.exit(main())
