#!/usr/bin/env python3
"""Print the time of each module's converged call, through tine and through ansible-core with pipelining.

Needs root and Debian 12, and a machine that does nothing else. The calls are in timing.tasks. A module's time is the
median of the gaps between the results of a loop, so it includes the round trip over SSH, but no start-up.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parent / "tools"
PREPARATION = """apt-get install -qqy --no-install-recommends python3-pip
mkdir -p /w/parts /w/unpacked; cd /w; echo one >parts/1; tar cf parts.tar parts
git init -q origin; git -C origin -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m one
systemd-run -q python3 -m http.server -b 127.0.0.1 -d /w 8000"""


def write_playbook(path: Path, rounds: int) -> None:
    """The first item of each loop converges the host."""
    calls = [line for line in (HERE / "timing.tasks").read_text().splitlines() if not line.startswith("#")]
    loop = json.dumps(list(range(rounds + 1)))
    tasks = "".join(f"  - {{name: {call.split(':')[0]}, {call}, loop: {loop}}}\n" for call in calls)
    path.write_text(f"- hosts: lab\n  become: true\n  gather_facts: false\n  tasks:\n{tasks}")


def measure(engine: list[str], rounds: int, folder: Path) -> dict[str, float]:
    """Milliseconds, by module."""
    write_playbook(folder / "site.yml", rounds)
    command = [str(TOOLS / "lab"), "run", *engine, str(folder / "site.yml")]
    moments: dict[str, list[float]] = {}
    lines, current = [], []
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
        for line in map(bytes.decode, run.stdout or []):
            lines.append(line)
            if line.startswith("TASK ["):
                current = moments.setdefault(line[len("TASK [") : line.index("]")], [])
            elif line.startswith(("ok: ", "changed: ")):
                current.append(time.perf_counter())
    if run.returncode:
        sys.exit("".join(lines[-20:]))
    return {name: 1000 * statistics.median(b - a for a, b in zip(at, at[1:])) for name, at in moments.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tine", type=Path, help="the program, outside /tmp")
    parser.add_argument("-n", type=int, default=3, help="timed calls for ansible-core; tine gets three times as many")
    options = parser.parse_args()
    core, collections = (subprocess.check_output([TOOLS / "reference", it], text=True).strip() for it in ("core", "collections"))
    os.environ.setdefault("LAB_NAME", "timing")
    os.environ.update(ANSIBLE_PIPELINING="true", ANSIBLE_COLLECTIONS_PATH=collections, TINE_PYTHON="/bin/false")
    try:
        subprocess.run([TOOLS / "lab", "up", "1"], check=True)
        subprocess.run([TOOLS / "lab", "on", "1", "sh", "-e", "-c", PREPARATION], check=True, stdout=subprocess.DEVNULL)
        with tempfile.TemporaryDirectory() as folder:
            ours = measure([str(options.tine.resolve()), "playbook"], 3 * options.n, Path(folder))
            theirs = measure([f"{core}/ansible-playbook"], options.n, Path(folder))
    finally:
        subprocess.run([TOOLS / "lab", "down"], check=False)
    print("| Module | tine, ms | ansible-core, ms | Times as fast |\n|---|--:|--:|--:|")
    for name, own in ours.items():
        print(f"| `{name}` | {own:.1f} | {theirs[name]:.0f} | {theirs[name] / own:.0f} |")


if __name__ == "__main__":
    main()
