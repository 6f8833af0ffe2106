#!/usr/bin/env python3
"""Generate small playbooks from seeds, run each through ansible-core and tine, and show where they differ.

    tests/generate/playbooks.py --bin TINE FIRST LAST [--release R] [--keep DIR]

With --keep, each playbook is written to DIR as a recorded case, which later runs reuse instead of running ansible-core.
"""
from __future__ import annotations

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import cases  # noqa: E402

Mapping = dict[str, Any]
HOSTS = ["a", "b", "c"]
TAGS = ["x", "y", "always", "never"]
ROLES = ["r0", "r1", "r2"]
HANDLERS = ["h0", "h1", "h2"]
NAMES = ["u", "v"]
SHOWN = "{{ u | default('-') }} {{ v | default('-') }} {{ item | default('-') }} {{ ansible_play_hosts | join }}"
SHOWN += " {{ result.changed | default('-') }} {{ ansible_failed_task.name | default('-') }}"
SHOWN += " {{ ansible_user | default('-') }}"
METAS = ["flush_handlers", "flush_handlers", "end_host", "end_play", "end_batch", "clear_host_errors", "noop"]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.files: dict[str, Any] = {}
        self.count = 0

    def chance(self, percent: int) -> bool:
        return self.random.randrange(100) < percent

    def label(self, prefix: str) -> str:
        self.count += 1
        return f"{prefix}{self.count}"

    def some_hosts(self) -> str:
        return f"inventory_hostname in {self.random.sample(HOSTS, self.random.choice([1, 1, 2, 3]))}"

    def variables(self) -> Mapping:
        return {self.random.choice(NAMES): self.label("val")}

    def decorate(self, mapping: Mapping, **chances: int) -> Mapping:
        """Adds each of these keywords with its chance in a hundred."""
        makers: dict[str, Callable[[], Any]] = {
            "when": self.some_hosts,
            "tags": lambda: self.random.choices(TAGS, [4, 4, 1, 1]),
            "vars": self.variables,
            "notify": lambda: self.random.choice([*HANDLERS, "topic"]),
            "loop": lambda: self.random.choice([[1, 2], [1, 1], [], ["{{ inventory_hostname }}"]]),
            "delegate_to": lambda: self.random.choice([*HOSTS, "localhost"]),
            "remote_user": lambda: self.label("user"),
            "register": lambda: "result",
        }
        for keyword, percent in chances.items():
            if self.chance(percent):
                mapping[keyword] = makers.get(keyword, lambda: True)()
        return mapping

    def plain_task(self) -> Mapping:
        kind = self.random.choices(["show", "change", "fail", "set", "down"], [8, 6, 4, 2, 1])[0]
        task = self.decorate({"name": self.label(kind) + " {{ inventory_hostname }}" * self.chance(15)}, register=15)
        if kind == "fail":
            task |= {"fail": None, "when": self.some_hosts()}
            return self.decorate(task, ignore_errors=15, run_once=10, any_errors_fatal=10, tags=10, loop=10)
        if kind == "down":
            closed = {"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": 1}
            task |= {"raw": "true", "vars": closed, "when": f"inventory_hostname == '{self.random.choice(HOSTS)}'"}
            return self.decorate(task, ignore_unreachable=30)
        task |= {"set_fact": self.variables()} if kind == "set" else {"debug": {"msg": SHOWN}}
        if kind == "change":
            self.decorate(task, changed_when=100, notify=100)
        return self.decorate(task, when=25, tags=20, vars=10, run_once=8, loop=10, delegate_to=10, delegate_facts=10)

    def statement(self, depth: int, role: int) -> Mapping:
        verb = self.random.choice(["include", "import"])
        task: Mapping = {"name": self.label(verb)}
        if role + 1 < len(ROLES) and self.chance(40):
            args = task[f"{verb}_role"] = {"name": self.random.choice(ROLES[role + 1:])}
            if self.chance(30):
                args[self.random.choice(["public", "allow_duplicates"])] = self.chance(50)
        else:
            name = self.label("file") + ".yml"
            self.files[name if role < 0 else f"roles/{ROLES[role]}/tasks/{name}"] = self.tasks(depth + 1, role)
            args = task[f"{verb}_tasks"] = {"file": name}
            if verb == "include" and self.chance(10):
                args["file"] = f"{{{{ '{name}' if {self.some_hosts()} else 'absent.yml' }}}}"
        if verb == "include" and self.chance(20):
            args["apply"] = self.decorate({}, tags=50, vars=30, ignore_errors=30, when=30, run_once=15, notify=15, remote_user=30)
        if verb == "import":
            self.decorate(task, delegate_to=8, remote_user=20)
        self.decorate(task, run_once=8, ignore_errors=8)
        return self.decorate(task, when=25, tags=25, vars=25, loop=25 if verb == "include" else 0)

    def task(self, depth: int, role: int) -> Mapping:
        kind = self.random.choices(["plain", "block", "statement", "meta"], [10, *[3 * (depth < 2)] * 2, 1])[0]
        if kind == "block":
            sections = ["block", *(name for name in ("rescue", "always") if self.chance(55))]
            block = {section: self.tasks(depth + 1, role) for section in sections}
            return self.decorate(block, when=20, tags=20, vars=20, ignore_errors=5, run_once=3, any_errors_fatal=5, notify=8,
                                 remote_user=10)
        if kind == "meta":
            return self.decorate({"meta": self.random.choice(METAS + ["end_role"] * 3 * (role >= 0))}, when=50)
        return self.statement(depth, role) if kind == "statement" else self.plain_task()

    def tasks(self, depth: int, role: int, most: int = 3) -> list[Mapping]:
        return [self.task(depth, role) for _ in range(self.random.randint(1, most))]

    def handler(self, name: str) -> Mapping:
        handler: Mapping = {"name": name, "debug": {"msg": self.label("handler") + " " + SHOWN}}
        if self.chance(12):
            handler = {"name": name, "fail": None, "when": self.some_hosts()}
        elif self.chance(15):
            file = self.label("handlers") + ".yml"
            self.files[file] = [self.plain_task(), {"block": [self.plain_task()], "always": [self.plain_task()]}]
            handler = self.decorate({"name": name, "include_tasks": file}, loop=20)
        elif self.chance(20):
            handler |= {"changed_when": True, "notify": self.random.choice(HANDLERS)}
        return self.decorate(handler, run_once=10) | ({"listen": "topic"} if name == "h1" or self.chance(30) else {})

    def role_entry(self, after: int) -> Mapping:
        entry = self.decorate({"role": self.random.choice(ROLES[after + 1:])}, when=15, tags=15, vars=15,
                              remote_user=25)
        return entry | (self.variables() if self.chance(20) else {})

    def role(self, index: int) -> None:
        parts: Mapping = {"tasks": self.tasks(1, index, 2)}
        parts |= {part: self.variables() for part in ("defaults", "vars") if self.chance(40)}
        if self.chance(30):
            parts["handlers"] = [self.handler(self.random.choice(HANDLERS))]
        if index + 1 < len(ROLES) and self.chance(40):
            parts["meta"] = self.decorate({"dependencies": [self.role_entry(index)]}, allow_duplicates=20)
        self.files |= {f"roles/{ROLES[index]}/{part}/main.yml": data for part, data in parts.items()}

    def play(self) -> Mapping:
        play: Mapping = {"hosts": self.random.choice(["all", "all", "all", "a,b"]), "gather_facts": False}
        play |= {"tasks": self.tasks(0, -1, 4), "handlers": [self.handler(name) for name in HANDLERS]}
        play["handlers"] += [self.handler(name) for name in HANDLERS if self.chance(15)]
        play |= {section: self.tasks(1, -1, 2) for section in ("pre_tasks", "post_tasks") if self.chance(20)}
        if self.chance(40):
            play["roles"] = [self.role_entry(-1) for _ in range(self.random.randint(1, 2))]
        if self.chance(20):
            play["serial"] = self.random.choice([1, 2, [1, "50%"]])
        if self.chance(10):
            play["max_fail_percentage"] = self.random.choice([0, 40, 70])
        return self.decorate(play, force_handlers=15, any_errors_fatal=8, tags=10, vars=30, remote_user=20)

    def case(self) -> str:
        for index in range(len(ROLES)):
            self.role(index)
        self.files["site.yml"] = [self.play() for _ in range(self.random.choice([1, 1, 2]))]
        if self.chance(20):
            self.files["inner.yml"] = self.files["site.yml"]
            self.files["site.yml"] = [self.decorate({"import_playbook": "inner.yml"}, when=50, tags=30, vars=50)]
        options = [" --tags x", " --skip-tags y", " --tags untagged,never", " --limit b,c", " --start-at-task 'change*'"]
        option = self.random.choice(options) if self.chance(40) else ""
        run = f"ansible-playbook -i {','.join(HOSTS)} -c local site.yml{option}\n"
        # JSON is YAML too.
        lines = {name: data if isinstance(data, list) else None for name, data in self.files.items()}
        texts = {name: "".join(f"- {json.dumps(item)}\n" for item in items) if items else json.dumps(self.files[name]) + "\n"
                 for name, items in lines.items()}
        return f"-- run --\n{run}" + "".join(f"-- {name} --\n{text}" for name, text in texts.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--bin", required=True, type=Path)
    parser.add_argument("--release", choices=cases.RELEASES, default=cases.RELEASES[0])
    parser.add_argument("--keep", type=Path)
    args = parser.parse_args()
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        tine = cases.commands(args.bin, Path(scratch))
        for seed in range(args.first, args.last + 1):
            case = (args.keep or Path(scratch)) / f"seed-{seed}.txt"
            if not case.exists():
                case.parent.mkdir(parents=True, exist_ok=True)
                case.write_text(f"The playbook that the generator makes of seed {seed}.\n{Generator(seed).case()}")
                cases.record(case, None, args.release)
            if difference := cases.check(case, tine, args.release):
                failed += 1
                print(f"FAIL seed {seed}", difference, sep="\n", flush=True)
    print(f"{args.last - args.first + 1 - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
