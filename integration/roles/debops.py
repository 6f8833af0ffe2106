#!/usr/bin/env python3
"""Run playbooks of the PyPI package `debops`, unchanged, on twin hosts: one through ansible-core, one through tine.

Each runs twice through each engine, and then ansible-core runs on tine's host, where it must do no more than on its own.
The recaps and the hosts' state must agree. It needs root.
"""

from __future__ import annotations

import argparse
import difflib
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(__file__).resolve().parent.parent / "tools"
LOGS = Path(os.environ.get("LAB_DIR", Path(os.environ.get("TMPDIR", "/var/tmp"), "tine-lab")), "logs/debops")
SERVICES = """cron logrotate etc_services sysctl tzdata locales environment resources machine journald nsswitch atd sudo
    system_groups users authorized_keys root_account rsyslog nginx postgresql_server sshd""".split()
VARIABLES = """
ansible_python_interpreter: /usr/bin/python3
# The role sshd lets only admins in.
users__accounts: [{name: reader, groups: [adm], comment: Reads logs}, {name: deploy, groups: [admins]}]
resources__paths: [{path: /srv/example, mode: "0750"}]
# The lab has no name server to ask.
rsyslog__syslog_srv_rr: [{target: syslog, port: 6514, dig_srv_src: fallback}]
# Each host would draw these for itself.
cron__crontab_offset_seeds: [a, b, c, d, e, f, g, h, i, j, k, l]
atd_batch_interval: 90
atd_batch_multiplier: 0.9
# ansible-core 2.19 fails on the default: `ipaddr` cannot copy a list once the template has imported another.
nginx_status_localhost: [127.0.0.1/32]
environment__variables: [{EXAMPLE: "1"}]
"""
# Left out are the files that hold a time or something that each host draws for itself, and the backup of passwd, which
# `usermod -p` renews and tine's `chpasswd` does not.
STATE = r"""cd /; dpkg-query -W; systemctl list-unit-files --state=enabled --no-legend
find etc usr/local srv/example home/reader -printf '%p %y %m %u %g %l\n' | sort
find etc usr/local -type f | sort | grep -vE 'shadow|passwd-|machine-id|ssl/|ssh_host|\.ssh/|\.cache$|dhparam|\.pyc$' | xargs -d '\n' grep -IH ''"""


def reference(*what: str) -> str:
    return subprocess.check_output([TOOLS / "reference", *what], text=True).strip()


@dataclass
class Run:
    recap: str
    seconds: float


@dataclass
class Twin:
    """A lab of its own, so that both hosts have the same name and address."""

    name: str
    project: Path

    def lab(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        environment = os.environ | {"LAB_NAME": f"debops-{self.name}"}
        return subprocess.run(
            [TOOLS / "lab", *words],
            env=environment,
            cwd=self.project,
            errors="replace",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def play(self, engine: list[str], service: str, label: str) -> Run:
        start = time.perf_counter()
        script = '"$@" -i "$ANSIBLE_INVENTORY" -i groups'
        output = self.lab("run", "sh", "-c", script, "sh", *engine, f"debops.debops.service.{service}").stdout
        (LOGS / f"{service}.{label}.log").write_text(output)
        recap = re.search(r"ok=\d.*\d", output)
        return Run(" ".join(recap[0].split()) if recap else "no recap", time.perf_counter() - start)


def compare(service: str, theirs: Twin, ours: Twin, ansible: list[str], tine: list[str]) -> bool:
    first = theirs.play(ansible, service, "ansible-1"), ours.play(tine, service, "tine-1")
    second = theirs.play(ansible, service, "ansible-2"), ours.play(tine, service, "tine-2")
    after_tine = second[0], ours.play(ansible, service, "ansible-after-tine")
    faults = [f"{a.recap} | {b.recap}" for a, b in (first, second, after_tine) if a.recap != b.recap]
    faults += [run.recap for run in first if "unreachable=0 failed=0" not in run.recap]
    times = f"tine {second[1].seconds:.2f} s, ansible-core {second[0].seconds:.1f} s: {second[0].seconds / second[1].seconds:.0f} times"
    print(
        "FAIL" if faults else "pass",
        f"{service}: converged, {times}",
        *faults,
        sep="\n  " if faults else " ",
        flush=True,
    )
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tine", type=Path)
    parser.add_argument("services", nargs="*", default=SERVICES)
    args = parser.parse_args()
    collections = f"{reference('debops')}:{reference('collections')}"
    os.environ.update(ANSIBLE_COLLECTIONS_PATH=collections, TINE_PYTHON=f"{reference()}/python", ANSIBLE_PIPELINING="1")
    # The role nginx has conditions that are no booleans.
    os.environ["ANSIBLE_ALLOW_BROKEN_CONDITIONALS"] = "1"
    ansible, tine = [f"{reference()}/ansible-playbook"], [str(args.tine.resolve()), "playbook"]
    LOGS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        project = Path(name)
        (project / "groups").write_text(
            "[debops_all_hosts]\nh1\n" + "".join(f"[debops_service_{it}]\nh1\n" for it in args.services)
        )
        (project / "host_vars").mkdir()
        (project / "host_vars/h1.yml").write_text(f"{VARIABLES}secret__root: {project}\n")
        theirs, ours = twins = Twin("ansible", project), Twin("tine", project)
        try:
            for twin in twins:
                twin.lab("up", "1").check_returncode()
            passed = [compare(service, theirs, ours, ansible, tine) for service in args.services]
            states = [twin.lab("on", "1", "sh", "-c", STATE).stdout.splitlines() for twin in twins]
        finally:
            for twin in twins:
                twin.lab("down")
    difference = list(difflib.unified_diff(states[0], states[1], "ansible-core", "tine", lineterm="", n=0))
    print(*difference or [f"The hosts agree in all {len(states[0])} lines of their state."], sep="\n")
    return 0 if all(passed) and not difference else 1


if __name__ == "__main__":
    sys.exit(main())
