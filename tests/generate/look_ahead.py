#!/usr/bin/env python3
"""Generate playbooks that work on files, and show where looking ahead changes what a run prints or does.

    tests/generate/look_ahead.py --bin TINE FIRST LAST [--keep DIR] [-j N]

Each playbook runs three times in a row, with some drift before the third: once with `look_ahead = never`, and once
with `always`. Its hosts each have a folder, and share one with each other and with the controller.
With --keep, a project that differs is left in DIR.
"""
from __future__ import annotations

import argparse
import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from playbooks import HANDLERS, HOSTS, Generator, Mapping

FILES = ["f", "g", "h"]
WORDS = ["one", "two", "three"]
RESULTS = ["first", "second"]
# Each of these leaves a line in the journal, which so tells what has run, how often and in which order.
NOTE = "echo {} >>{{{{ top }}}}/journal"
TIMES = re.compile(r'"(start|end|delta|[amc]time|inode|version)": ("[^"]*"|[\d.]+)')
TEMPLATES = {
    "plain.j2": "{{ u | default('-') }} {{ item | default('-') }}\n",
    "result.j2": "{{ first.changed | default('-') }} {{ second.stat.exists | default('-') }}\n",
    "lookup.j2": "{{ lookup('file', top ~ '/shared/f', errors='ignore') }}\n",
}


class FileGenerator(Generator):
    def folder(self) -> str:
        return self.random.choices(["{{ top }}/{{ inventory_hostname }}", "{{ top }}/shared"], [3, 1])[0]

    def path(self, name: str | None = None) -> str:
        return f"{self.folder()}/{name or self.random.choice(FILES)}"

    def text(self) -> str:
        result = self.random.choice(RESULTS)
        choices = {
            self.random.choice(WORDS): 12,
            "{{ u | default('-') }}": 3,
            "{{ item | default('-') }}": 4,
            f"{{{{ {result}.changed | default('-') }}}}": 2,
            f"{{{{ {result}.stat.size | default('-') }}}}": 2,
            f"{{{{ hostvars.a.{result}.changed | default('-') }}}}": 1,
            "{{ ansible_facts.getent_passwd | default({}) | length }}": 1,
            f"{{{{ lookup('file', top ~ '/shared/{self.random.choice(FILES)}', errors='ignore') }}}}": 2,
            f"{{{{ lookup('pipe', 'echo {self.label('lookup')} >>' ~ top ~ '/journal') }}}}": 0.5,
            f"{{{{ lookup('pipe', 'touch ' ~ top ~ '/shared/{self.random.choice(FILES)}') }}}}": 0.5,
        }
        return self.random.choices(list(choices), list(choices.values()))[0]

    def condition(self) -> str:
        result = self.random.choice(RESULTS)
        return self.random.choice([
            self.some_hosts(),
            f"{result}.stat.exists | default(false)",
            f"not {result}.stat.exists | default(false)",
            f"{result}.changed | default(false)",
            f"{result} is not defined or {result} is succeeded",
            f"(top ~ '/shared/{self.random.choice(FILES)}') is exists",
        ])

    def call(self, name: str | None) -> Mapping:
        """`name` is that of the file, if a loop gives it."""
        path, mode = self.path(name), self.random.choice(["0644", "0644", "0600"])
        source = f"{{{{ top }}}}/shared/{self.random.choice([name or 'f', *FILES])}"
        note = NOTE.format(self.label("command") + "-{{ inventory_hostname }}-{{ item | default('') }}")
        calls: list[tuple[float, Callable[[], Mapping]]] = [
            (5, lambda: {"stat": {"path": path}, "register": self.random.choice(RESULTS)}),
            (5, lambda: {"copy": {"content": self.text(), "dest": path, "force": self.chance(40)}}),
            (2, lambda: {"copy": {"src": source, "dest": path}, "ignore_errors": True}),
            (2, lambda: {"template": {"src": self.random.choice(list(TEMPLATES)), "dest": path + ".conf"}}),
            (5, lambda: {"lineinfile": {"path": path, "line": self.text(), "create": True}}),
            (4, lambda: {"file": {"path": path + ".d", "state": "directory"}}),
            (2, lambda: {"file": {"path": path, "mode": mode}, "ignore_errors": self.chance(85)}),
            (1, lambda: {"file": {"path": path, "state": "absent"}}),
            (1, lambda: {"slurp": {"src": path}, "failed_when": False}),
            (1, lambda: {"getent": {"database": "passwd", "key": "root"}}),
            (1, lambda: {"shell": f"{note}; echo {self.random.choice(WORDS)} >{path}", "changed_when": self.chance(50)}),
            (1, lambda: {"shell": {"cmd": f"{note}; touch {path}", "creates": path}}),
            (0.3, lambda: {"raw": f"{note}; rm -f {path}", "changed_when": False}),
            (0.5, lambda: {"quiet": {"command": f"{note}; echo {self.random.choice(WORDS)} >>{path}"}}),
            (0.3, lambda: {"facts": {"word": self.text()}}),
            (1, lambda: {"set_fact": {"u": self.text()}}),
            (1, lambda: {"debug": {"msg": self.text()}}),
        ]
        return self.random.choices([make for _, make in calls], [weight for weight, _ in calls])[0]()

    def plain_task(self) -> Mapping:
        if self.chance(12):
            return super().plain_task()
        loops = self.chance(30)
        task: Mapping = {"name": self.label("task"), **self.call("{{ item }}" if loops and self.chance(70) else None)}
        if loops:
            task["loop"] = self.random.choices(FILES, k=self.random.randint(2, 4))
            if self.chance(10):
                task["loop_control"] = {"label": self.text()}
        keywords: dict[str, tuple[int, Callable[[], Any]]] = {
            "when": (25, self.condition),
            "register": (25, lambda: self.random.choice(RESULTS)),
            "changed_when": (5, self.condition),
            "notify": (8, lambda: self.random.choice(HANDLERS)),
            "check_mode": (4, lambda: self.chance(50)),
            "environment": (3, lambda: {"WORD": self.text()}),
        }
        task = {keyword: make() for keyword, (percent, make) in keywords.items() if self.chance(percent)} | task
        if "register" in task and self.chance(10):
            task |= {"until": f"{task['register']} is not changed", "retries": 1, "delay": 0, "ignore_errors": True}
        return self.decorate(task, run_once=5, delegate_to=8, vars=8, no_log=3)

    def tasks(self, depth: int, role: int, most: int = 3) -> list[Mapping]:
        plain = [self.plain_task() for _ in range(self.random.randint(0, 4 if depth == 0 else 2))]
        return plain + super().tasks(depth, role, most)

    def play(self) -> Mapping:
        # Hosts take turns, so that the order of their work in the shared folder is the same in every run.
        return super().play() | {"throttle": 1}

    def write(self, project: Path) -> list[str]:
        """Gives the options to run it with."""
        self.case()
        files = {name: json.dumps(data) for name, data in self.files.items()}
        files |= {f"templates/{name}": text for name, text in TEMPLATES.items()}
        # Two modules that are not native: one that hides its change, and one that gives a fact.
        files["library/quiet"] = '#!/bin/sh\n. "$1"; sh -c "$command"; echo \'{"changed": false}\'\n'
        files["library/facts"] = '#!/bin/sh\necho "{\\"ansible_facts\\": {\\"u\\": \\"$(wc -l <../state/journal)\\"}}"\n'
        for name, text in files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text)
        return ["--forks", self.random.choice(["1", "3"]), *["--diff"] * self.chance(30)]


def state_of(top: Path) -> str:
    def describe(path: Path) -> str:
        return f"{path.relative_to(top)} {path.stat().st_mode:o}\n{path.read_text() if path.is_file() else ''}\n"

    return "".join(map(describe, sorted(top.rglob("*"))))


def play_through(tine: Path, project: Path, options: list[str], setting: str, checks: bool) -> tuple[str, int]:
    """All that three runs print and leave behind, and how many calls were answered ahead of their turn."""
    top, trace = project.parent / "state", project.parent / "trace.json"
    shutil.rmtree(top, ignore_errors=True)
    for folder in [*HOSTS, "shared"]:
        (top / folder).mkdir(parents=True)
    (top / "journal").touch()
    (top / "shared/f").write_text("zero")

    environment = os.environ | {"TINE_LOOK_AHEAD": setting, "TINE_PYTHON": "", "ANSIBLE_NO_TARGET_SYSLOG": "1"}
    # Discovery would try each of pyenv's shims, which takes longer than the run.
    environment["ANSIBLE_PYTHON_INTERPRETER"] = "/usr/bin/python3"
    command = [tine, "playbook", "-i", ",".join(HOSTS), "-c", "local", "-e", f"top={top}", "site.yml", *options]
    record, foreseen = "", 0
    for run in range(3):
        if run == 2:
            (top / "b/f").unlink(missing_ok=True)
        words = [*command, f"--profile={trace}", *["--check"] * (checks and run == 2)]
        ended = subprocess.run(words, cwd=project, env=environment, stdin=subprocess.DEVNULL, text=True, timeout=120,
                               stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        output = TIMES.sub(r"\1", ended.stdout.split("\nPROFILE ")[0])
        record += f"{output}\nexit {ended.returncode}\n{state_of(top)}"
        foreseen += sum(map(int, re.findall(r'"foreseen":(\d+)', trace.read_text())))
    return record, foreseen


def compare(tine: Path, seed: int, keep: Path | None) -> tuple[bool, int]:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        options = FileGenerator(seed).write(project)
        (without, unwanted), (with_it, foreseen) = (
            play_through(tine, project, options, setting, seed % 3 == 0) for setting in ("never", "always")
        )
        agrees = without == with_it and not unwanted
        if not agrees:
            lines = difflib.unified_diff(without.splitlines(), with_it.splitlines(), "never", "always", lineterm="")
            print(f"FAIL seed {seed}, with {' '.join(options)}", *list(lines)[:40], sep="\n", flush=True)
            if keep:
                shutil.copytree(project, keep / f"seed-{seed}", dirs_exist_ok=True)
        return agrees, foreseen


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--bin", required=True, type=Path)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("-j", type=int, default=os.cpu_count(), dest="jobs")
    args = parser.parse_args()

    with ThreadPoolExecutor(args.jobs) as pool:
        seeds = range(args.first, args.last + 1)
        outcomes = list(pool.map(lambda seed: compare(args.bin.resolve(), seed, args.keep), seeds))
    failed, foreseen = sum(not agrees for agrees, _ in outcomes), sum(count for _, count in outcomes)
    print(f"{len(outcomes) - failed} passed, {failed} failed; {foreseen} calls were answered ahead of their turn")
    return 1 if failed or not foreseen else 0


if __name__ == "__main__":
    sys.exit(main())
