"""Lists the files that this Python has read or looked for. The runner lets it go when one of them changes."""
import contextlib
import importlib.util
import os
import re
import site
import sys
from typing import Iterator, List, Optional

from tine_code import ROOT

# `module_utils` reads these as it is imported: for the distribution's name, and through libselinux.
SYSTEM_FILES = ["/etc/os-release", "/usr/lib/os-release", "/etc/selinux/config", "/sys/fs/selinux/enforce"]
# And `hashlib` one of these.
OPENSSL_FILES = ["/etc/ssl/openssl.cnf", "/etc/pki/tls/openssl.cnf", f"{sys.base_prefix}/ssl/openssl.cnf"]

# The lines of code in `.pth` files that only arrange imports: those of setuptools, virtualenv and namespace packages.
PLAIN_PTH = re.compile(
    r"import os; var = 'SETUPTOOLS_USE_DISTUTILS'; .*add_shim\(\); *"
    r"|import _virtualenv"
    r"|import sys, types, os;.*sys\._getframe\(1\)\.f_locals\['sitedir'\].*"
)
# All that Debian's and Ubuntu's `sitecustomize.py` says.
PLAIN_SITECUSTOMIZE = "try: import apport_python_hook except ImportError: pass else: apport_python_hook.install()"


def files() -> Optional[List[str]]:
    """Nothing if this Python runs other code as it starts, since that may read or do anything."""
    # Before version 20, virtualenv brings a `site` of its own.
    if not hasattr(site, "getsitepackages"):
        return None

    folders = [*site.getsitepackages(), site.getusersitepackages()]
    pth_files = [path for folder in folders for path in entries(folder) if path.endswith(".pth")]
    if not all(map(is_plain_pth, pth_files)) or not all(map(is_plain_module, ["sitecustomize", "usercustomize"])):
        return None

    # A `.pth` file may name a folder that does not exist yet.
    named = [os.path.join(os.path.dirname(path), line) for path in pth_files for line in lines(path) if not is_code(line)]
    imported = [vars(module).get("__file__") for module in list(sys.modules.values()) if isinstance(module, type(sys))]
    found = [*folders, *pth_files, *named, *imported, *sys.path, *sys.path_importer_cache, *settings()]
    return [os.path.abspath(path) for path in found if path and not path.startswith(ROOT)]


def settings() -> Iterator[str]:
    yield from SYSTEM_FILES

    beside = os.path.dirname(sys.executable)
    yield from (f"{folder}/pyvenv.cfg" for folder in (beside, os.path.dirname(beside)))

    for variable in ("LD_LIBRARY_PATH", "LOCPATH"):
        yield from os.environ.get(variable, "").split(":")
    if "UNIXCONFDIR" in os.environ:
        yield os.environ["UNIXCONFDIR"]
    if "TZ" in os.environ:
        yield os.path.join(os.environ.get("TZDIR", "/usr/share/zoneinfo"), os.environ["TZ"].lstrip(":"))

    openssl = [*OPENSSL_FILES, os.environ.get("OPENSSL_CONF", "")]
    for path in openssl:
        included = [line[len(".include") :].strip(" =") for line in lines(path) if line.startswith(".include")]
        openssl.extend({*included, *entries(path)} - set(openssl))
    yield from openssl


def is_plain_pth(path: str) -> bool:
    return all(PLAIN_PTH.fullmatch(line) for line in lines(path) if is_code(line))


def is_code(line: str) -> bool:
    return line.startswith(("import ", "import\t"))


def is_plain_module(name: str) -> bool:
    # One that has failed is not among the modules, and is tried again at each start.
    spec = importlib.util.find_spec(name)
    if spec is None:
        return True
    words = " ".join(lines(spec.origin or "")).split()
    return " ".join(words) == PLAIN_SITECUSTOMIZE


def lines(path: str) -> List[str]:
    """Without comments and empty lines."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        stripped = [os.fsdecode(line).strip() for line in file]
        return [line for line in stripped if line and not line.startswith("#")]
    return []


def entries(folder: str) -> List[str]:
    with contextlib.suppress(OSError):
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    return []
