#!/usr/bin/env python3
"""Run the same tasks through ansible-core on one fresh host and through tine on its twin, and print what differs.

Needs root and Debian 12. The scenarios are the .yml files beside this one; twins.py describes their format.
Those in the folders `redhat` and `fedora` run on hosts of that family, which have no systemd.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
LAB = HERE.parent / "tools" / "lab"
NEWEST = "2.22"
FAMILIES = ("redhat", "fedora")


def install(engine: str) -> str:
    return subprocess.check_output([HERE.parent / "tools" / "reference", engine], text=True).strip()


def playbook(tasks: list[Any], results: Path) -> list[dict[str, Any]]:
    steps = [
        {
            task.module: task.args,
            "check_mode": task.check_mode,
            "diff": task.diff,
            "become_user": task.become_user,
            **({"async": 60, "poll": 1} if task.is_job else {}),
            **({"loop": task.loop} if task.loop else {}),
            "register": f"r{number}",
            "ignore_errors": True,
        }
        for number, task in enumerate(tasks)
    ]
    everything = "{{ [" + ", ".join(f"r{number}" for number in range(len(tasks))) + "] | to_json }}"
    save = {"copy": {"content": everything, "dest": str(results)}, "delegate_to": "localhost", "become": False}
    return [{"hosts": "lab", "become": True, "gather_facts": False, "tasks": [*steps, save]}]


def run_on_twins(engines: list[list[str]], tasks: list[Any], folder: Path) -> list[list[Any]]:
    is_debian = os.environ["LAB_FAMILY"] == "debian"
    subprocess.run([LAB, "up", "2", "systemd" if is_debian else "light"], check=True)
    runs = []
    for host, engine in enumerate(engines, 1):
        if is_debian:
            server = ["systemd-run", "--quiet", "--unit=web", "python3", "-c", (HERE / "web_server.py").read_text()]
            subprocess.run([LAB, "on", str(host), *server], check=True)
        site = folder / f"{host}.yml"
        site.write_text(json.dumps(playbook(tasks, site.with_suffix(".json"))))
        with site.with_suffix(".log").open("w") as log:
            command = [str(LAB), "run", *engine, "-l", f"h{host}", str(site)]
            runs.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log))
    for host, status in enumerate([run.wait() for run in runs], 1):
        if status:
            sys.exit((folder / f"{host}.log").read_text()[-2000:])
    return [json.loads((folder / f"{host}.json").read_text()) for host in (1, 2)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tine", type=Path, help="the program, outside /tmp")
    parser.add_argument("scenarios", nargs="*", type=Path, default=sorted(HERE.rglob("*.yml")))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--share", type=float, default=0.1, help="how much of each scenario's samples to draw")
    parser.add_argument("--release", default=NEWEST, help="of ansible-core, which tine then matches")
    parser.add_argument("--collections", help="the release of the package `ansible`; by default the one that goes with that")
    options = parser.parse_args()
    minor = int(options.release.split(".")[1])
    reference = Path(install(f"core{minor}"))
    if Path(sys.prefix) != reference.parent:
        # The reference's Python has PyYAML.
        os.execv(reference / "python", [str(reference / "python"), "-B", *sys.argv])
    import twins

    os.environ.setdefault("LAB_NAME", "twins")
    os.environ["ANSIBLE_PIPELINING"] = "true"
    os.environ["TINE_ANSIBLE_RELEASE"] = options.release
    if "ANSIBLE_COLLECTIONS_PATH" not in os.environ:
        # The package `ansible` 15 goes with 2.22.
        os.environ["ANSIBLE_COLLECTIONS_PATH"] = install(f"collections{options.collections or max(minor - 7, 9)}")
    # With no ansible-core to be had, a task that would fall back fails, and so differs.
    os.environ.setdefault("TINE_PYTHON", "/bin/false")
    engines = [[str(reference / "ansible-playbook")], [str(options.tine.resolve()), "playbook"]]
    differing = 0
    try:
        for scenario in options.scenarios:
            family = scenario.resolve().parent.name
            os.environ["LAB_FAMILY"] = family if family in FAMILIES else "debian"
            tasks = list(twins.tasks_of(scenario, options.seed, options.share, options.release))
            with tempfile.TemporaryDirectory() as folder:
                count = twins.report(tasks, *run_on_twins(engines, tasks, Path(folder)))
            print(f"{family}/{scenario.name}: {count} of {len(tasks)} results differ", flush=True)
            differing += count
    finally:
        subprocess.run([LAB, "down"], check=False)
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
