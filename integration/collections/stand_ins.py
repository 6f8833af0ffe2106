#!/usr/bin/env python3
"""Print the fingerprints of the modules that have native stand-ins, as these releases of the package `ansible` ship them.

To take on a new variant, read its diff from the last, add it to modules/utils/src/stand_ins.rs with its quirks,
and run integration/modules/collections.yml with that release.
"""

import argparse
import hashlib
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

TABLE = (Path(__file__).resolve().parents[2] / "modules/utils/src/stand_ins.rs").read_text()
MODULES = re.findall(r'"(\w+)\.(\w+)\.(\w+)"', TABLE)
IMPORT_FROM_COLLECTION = re.compile(rb"^\s*(from|import) +(ansible_collections|\.)", re.M)


def describe(wheel: zipfile.ZipFile) -> Iterator[str]:
    for namespace, collection, module in MODULES:
        folder = f"ansible_collections/{namespace}/{collection}"
        version = json.loads(wheel.read(f"{folder}/MANIFEST.json"))["collection_info"]["version"]
        source = wheel.read(f"{folder}/plugins/modules/{module}.py")
        fingerprint = hashlib.sha256(source).hexdigest()[:32]

        verdict = "known" if fingerprint in TABLE else "NEW"
        if IMPORT_FROM_COLLECTION.search(source):
            verdict += ", and imports from a collection: the fingerprint must come to cover those files too"
        yield f"{namespace}.{collection}.{module} {version} {fingerprint} {verdict}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="+", help="such as 15.0.0")
    download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:", "--ignore-requires-python"]

    for version in parser.parse_args().versions:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([*download, "-d", folder, f"ansible=={version}"], check=True)
            with zipfile.ZipFile(next(Path(folder).iterdir())) as wheel:
                for line in describe(wheel):
                    print(f"ansible {version}: {line}")


if __name__ == "__main__":
    main()
