"""Imports the code that the runner has sent, from memory, where no task can delete it."""
import contextlib
import os
import shutil
import sys
import tempfile
import warnings
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType
from typing import Any, Dict, Iterator, List, Optional, Tuple

# The folder in which the code seems to lie. It does not exist, as the paths inside Ansible's zip do not.
ROOT = "/ansible_payload.zip"


class Bundle:
    def __init__(self, files: Dict[str, bytes]) -> None:
        self.files = {f"{ROOT}/{path}": content for path, content in files.items()}
        self.compiled: Dict[str, Optional[CodeType]] = {}
        # `respawn_module` hands the folder of that name to another Python, and an embedded file has a path.
        self.needs_folder = "ansible/module_utils/embed.py" in files or any(b"_modlib_path" in it for it in files.values())
        self.folder = ROOT

    def compile(self) -> None:
        """Saves each fork the work. What fails or warns here is left to do so in the task that imports it."""
        if self.compiled:
            return
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for path in self.files:
                if path.endswith(".py"):
                    self.compiled[path] = None
                    with contextlib.suppress(Exception):
                        self.compiled[path] = Loader(path, path, self).get_code(path)


class Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, bundle: Bundle) -> None:
        super().__init__(name, path)
        self.bundle = bundle

    def get_code(self, fullname: Optional[str]) -> Optional[CodeType]:
        return self.bundle.compiled.get(self.path) or super().get_code(fullname or self.name)

    def get_data(self, path: str) -> bytes:
        if path not in self.bundle.files:
            raise FileNotFoundError(path)
        return self.bundle.files[path]

    def get_resource_reader(self, name: Optional[str] = None) -> Any:
        on_disk: Any = SourceFileLoader(self.name, BUNDLES[0].folder + self.path[len(ROOT) :])
        return on_disk.get_resource_reader(name)

    def path_stats(self, path: str) -> Dict[str, Any]:
        return {"mtime": 0, "size": len(self.get_data(path))}

    def set_data(self, path: str, data: Any, *, _mode: int = 0) -> None:
        """Python would write its bytecode here."""


# The core, and in front of it the bundle of the task that this process runs.
BUNDLES: List[Bundle] = []


class Finder:
    """For one folder under `ROOT`."""

    def __init__(self, folder: str) -> None:
        if not f"{folder}/".startswith(f"{ROOT}/"):
            raise ImportError(folder)
        self.folder = folder

    def find_spec(self, name: str, _target: object = None) -> Optional[ModuleSpec]:
        stem = f"{self.folder}/{name.rpartition('.')[2]}"
        for path in (f"{stem}/__init__.py", f"{stem}.py"):
            for bundle in BUNDLES:
                if path in bundle.files:
                    return spec_from_file_location(name, path, loader=Loader(name, path, bundle))
        return None

    def iter_modules(self, prefix: str = "") -> Iterator[Tuple[str, bool]]:
        """For `pkgutil`: each name, and whether it is a package."""
        for path in sorted({path for bundle in BUNDLES for path in bundle.files}):
            folder, name = os.path.split(path)
            if name == "__init__.py":
                if os.path.dirname(folder) == self.folder:
                    yield prefix + os.path.basename(folder), True
            elif folder == self.folder and name.endswith(".py"):
                yield prefix + name[: -len(".py")], False


def install(core: Bundle) -> None:
    BUNDLES.append(core)
    sys.path_hooks.insert(0, Finder)
    sys.path.insert(0, ROOT)


@contextlib.contextmanager
def using(bundle: Bundle) -> Iterator[str]:
    """Gives the folder with all the code. It is a real one only for a module that needs one."""
    BUNDLES.insert(0, bundle)
    if not bundle.needs_folder:
        yield ROOT
        return

    process = os.getpid()
    folder = bundle.folder = tempfile.mkdtemp(prefix="ansible_payload_")
    try:
        write_out(folder)
        # `respawn.py` also finds the folder from its own path.
        sys.modules["ansible.module_utils.common"].__path__.insert(0, f"{folder}/ansible/module_utils/common")
        yield folder
    finally:
        if os.getpid() == process:
            shutil.rmtree(folder, ignore_errors=True)


def write_out(folder: str) -> None:
    for bundle in reversed(BUNDLES):
        for path, content in bundle.files.items():
            target = folder + path[len(ROOT) :]
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with open(target, "wb") as file:
                file.write(content)
