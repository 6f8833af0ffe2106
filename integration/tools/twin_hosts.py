"""Two lab hosts of one kind, the first for ansible-core and the second for tine. For `windows/run` and `network/run`."""

from __future__ import annotations

import argparse
import difflib
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).resolve().parent
# A lab host cannot see into /tmp.
SCRATCH = re.sub(r"^/tmp(/.*|$)", "/var/tmp", os.environ.get("TMPDIR") or "/var/tmp")
LAB_DIR = Path(os.environ.setdefault("LAB_DIR", f"{SCRATCH}/tine-lab"))
CORE, TINE = 1, 2
ADDRESSES = {CORE: "10.77.1.2", TINE: "10.77.1.3"}

RESULT = re.compile(r"((?:ok|changed|skipping|fatal|failed): \[.*?)(?: => (\{.*\}))?$")
# What differs between any two runs.
VOLATILE = re.compile(r"10\.77\.1\.[23]|ansible-tmp-[\d.-]+|[\w./-]*/ansible-local-[\w/.]*|\btmp\w{8}\b(?:/[12]\b)?|h[12]\b")
VOLATILE_KEYS = ("elapsed", "start", "end", "delta", "ansible_job_id", "results_file", "exception")


class Mismatch(Exception):
    pass


def expect(holds: object, evidence: str) -> None:
    if not holds:
        raise Mismatch(evidence)


def eventually(condition: Callable[[], object], what: str, seconds: int = 20) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        expect(time.monotonic() < deadline, f"In {seconds} s it has not come true that {what}.")
        time.sleep(0.2)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL).stdout.strip()


def reference(name: str) -> Path:
    # Runs that start together need the same one.
    return Path(output_of("flock", LAB_DIR / f"{name}.lock", TOOLS / "reference", name))


def on(host: int, script: str) -> str:
    return output_of(TOOLS / "lab", "on", str(host), "sh", "-ec", script)


def steady(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: steady(item) for key, item in value.items() if key not in VOLATILE_KEYS}
    return [steady(item) for item in value] if isinstance(value, list) else value


def results_in(output: str) -> list[str]:
    """With `-v`: each task's results, the recap and the warnings."""
    found = []
    for line in VOLATILE.sub("*", output).splitlines():
        if result := RESULT.match(line):
            found += [result[1], *json.dumps(steady(json.loads(result[2] or "{}")), indent=1, sort_keys=True).splitlines()]
        elif line.startswith(("TASK", "[WARNING]", '    "msg"')) or " : ok=" in line:
            found.append(line)
    return found


class Twins:
    def __init__(self, kind: Path, tine: Path, work: Path) -> None:
        self.tine, self.work = tine, work
        self.core = reference("remoting")
        for host, address in ADDRESSES.items():
            shutil.copytree(kind, work / str(host))
            (work / str(host) / "address.ini").write_text(f"[all:vars]\nansible_host={address}\n")

    def start(self, host: int, *arguments: str) -> subprocess.Popen[str]:
        """The arguments are tine's. For ansible-core's host, the first must be `playbook`."""
        verb, *rest = arguments
        program: list[str | Path] = [self.tine, verb] if host == TINE else [self.core / f"ansible-{verb}"]
        settings = {
            "HOME": self.work / str(host), "PYTHONHASHSEED": 0, "LC_ALL": "C.UTF-8", "PATH": "/usr/bin:/bin", "TINE_PYTHON": self.core / "python",
            "ANSIBLE_COLLECTIONS_PATH": self.core.parent / "collections", "ANSIBLE_PRIVATE_KEY_FILE": LAB_DIR / "key",
            "ANSIBLE_INVENTORY": "inventory.ini,address.ini", "ANSIBLE_DEPRECATION_WARNINGS": "false",
        }
        environment = [f"{name}={value}" for name, value in settings.items()]
        return subprocess.Popen(
            [TOOLS / "lab", "run", "env", "-i", "-C", self.work / str(host), *environment, *program, *rest],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True,
        )

    def run(self, host: int, *arguments: str, status: int = 0) -> str:
        return self.finish(self.start(host, *arguments), status)

    def finish(self, process: subprocess.Popen[str], status: int = 0) -> str:
        try:
            output = process.communicate(timeout=600)[0]
        finally:
            process.kill()
        expect(process.returncode == status, f"{output}\nThe exit code is {process.returncode}, and not {status}.")
        return output

    def compare(self, *arguments: str) -> None:
        with ThreadPoolExecutor() as pool:
            theirs, ours = pool.map(lambda host: self.run(host, "playbook", "-v", *arguments), ADDRESSES)
        (LAB_DIR / "logs").mkdir(exist_ok=True)
        (LAB_DIR / "logs" / "-".join([os.environ["LAB_NAME"], *arguments])).write_text(theirs + ours)
        difference = "\n".join(difflib.unified_diff(results_in(theirs), results_in(ours), "ansible-core", "tine", lineterm=""))
        expect(not difference, difference)

    def check_endings(self, count_open: Callable[[], int], *arguments: str) -> None:
        """The playbook opens a connection and then waits. Nothing may stay open, however the run ends."""
        endings = [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.killpg, signal.SIGTERM), (os.kill, signal.SIGKILL)]
        for send, number in endings:
            process = self.start(TINE, "playbook", *arguments)
            try:
                eventually(count_open, "a connection is open", 60)
                time.sleep(2)
                expect(process.poll() is None, "The run has ended by itself.")
            finally:
                send(process.pid, number)
            process.communicate(timeout=30)
            eventually(lambda: not count_open(), f"all is closed after {number.name}", 5)

    def measure(self, host: int, *arguments: str) -> tuple[float, float]:
        """The seconds that have passed, and those of CPU in the processes that the engine has waited for."""

        def now() -> tuple[float, float]:
            return time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        before = now()
        self.run(host, "playbook", *arguments)
        after = now()
        return after[0] - before[0], after[1] - before[1]


def report_ratio(what: str, theirs: float, ours: float, target: float) -> None:
    line = f"{what}: ansible-core {theirs:.1f} s, tine {ours:.1f} s, {theirs / ours:.2f} times (target {target})"
    expect(theirs / ours >= target, line)
    print(line)


def main(kind: Path, usage: str | None, shared: Callable[[], list[Path]], parts: dict[str, Callable[[Twins], None]]) -> None:
    """`shared` gives the folders that the hosts see, which are the arguments of the kind's `host-setup.sh`."""
    parser = argparse.ArgumentParser(description=usage, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tine", type=Path)
    parser.add_argument("parts", nargs="*", default=[part for part in parts if part != "bench"])
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")

    os.environ.setdefault("LAB_NAME", kind.name)
    output_of(TOOLS / "lab", "image")
    has_failed = False
    with tempfile.TemporaryDirectory(dir=LAB_DIR) as work, ThreadPoolExecutor() as pool:
        os.chmod(work, 0o755)
        sharing = pool.submit(shared)
        twins = Twins(kind, options.tine.resolve(), Path(work))
        folders = [str(twins.work / str(CORE)), *map(str, sharing.result())]
        os.environ["LAB_BIND"] = " ".join(folders)
        try:
            output_of(TOOLS / "lab", "up", "2")
            list(pool.map(lambda host: on(host, f"{folders[0]}/host-setup.sh {' '.join(folders)}"), ADDRESSES))
            for part in options.parts:
                start, verdict = time.monotonic(), "pass"
                try:
                    parts[part](twins)
                except Mismatch as mismatch:
                    print(mismatch)
                    has_failed, verdict = True, "FAIL"
                print(f"{verdict} {kind.name} {part} {time.monotonic() - start:.0f}s", flush=True)
        finally:
            output_of(TOOLS / "lab", "down")
    sys.exit(has_failed)
