"""Turns scenario files into tasks, and compares what two engines made of them.

A scenario is either `steps`, a list of tasks that follow one `start` script, or a `module` with `starts` to choose
from, options that are `always` given and others that are given `sometimes`, of which `samples` seeded combinations
are drawn (by default one for each start). Scripts run in /w, which is emptied first. Each task runs in check mode,
for real, and once more; after the first two the `look` script describes the host. With `async`, the last two are jobs.
A step may have a `loop`. A scenario is left out under the releases before its `since`.
"""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

LOOK = r"find . -printf '%p %y %m %u %g %n %l\n' | sort; find . -type f -exec md5sum {} + | sort -k2"

# Values that differ from host to host or from run to run. Only their types are compared.
VOLATILE = re.compile(
    r"\.(start|end|delta|elapsed|[acm]time|inode|dev|version|cache_update_time|ssh_fingerprint|ssh_public_key|ansible_job_id|results_file)$"
    r"|\.status\.(?!Id$|LoadState|ActiveState|UnitFileState)[A-Z]"
    r"|ansible_(date_time|loadavg|memfree|memory_mb|uptime|hostname|nodename|fqdn|machine_id)"
    r"|ansible_(all_ip|locally|eth0|default_ip)"
    # Each twin draws its own key, and signs with it at its own time.
    r"|fingerprints?\.|\.(public_key|public_data\.\w+|serial_number|not_?[aA]fter|not_?[bB]efore|subject_key_identifier)$"
    r"|extensions_by_oid"
    r"|ansible_mounts.*(available|used|options|device)"
)
# What the engines word in their own ways on purpose.
LEFT_OUT = re.compile(r"^(\.results\[\d+\])?\.(invocation|exception|deprecations|std(out|err)_lines)|ansible_env\.|\.status\.Job")
SPELLINGS = [
    (re.compile(r"\.\d+\.\d{4}-\d\d-\d\d@[\d:]+~"), ".BACKUP"),
    (re.compile(r"[\w/.-]*(/ansible-(module)?tmp-|/ansible-local-|/tine-\w{6}\b|/\.tine_tmp)[\w/.-]*"), "TEMPORARY"),
    (re.compile(r"Fetched .*|\(Reading database.*|Processing triggers.*"), ""),
    (re.compile(r"\bb'"), "'"),
    (re.compile(r"\w{3}, \d\d \w{3} \d{4} [\d:]+ GMT"), "DATE"),
    (re.compile(r"hostname = h\d"), "hostname = TWIN"),
    (re.compile(r"@10\.77\.1\.\d:"), "@TWIN:"),
    (re.compile(r"ansible\.(legacy|builtin)\."), ""),
    (re.compile(r"Shared connection to \S+ closed\.\\r\\n"), ""),
]


@dataclass
class Task:
    module: str
    args: dict[str, Any]
    check_mode: bool = False
    diff: bool = True
    # What led up to it, for the report.
    start: str = field(default="", repr=False)
    become_user: str = field(default="root", repr=False)
    is_job: bool = False
    loop: list[Any] | None = None


def script(text: str, start: str) -> Task:
    return Task("shell", {"cmd": f"cd /w\n{{ {text}\n}} 2>&1; true"}, start=start)


def prepare(start: str) -> Task:
    return script(f"cd /; rm -rf /w; mkdir -p /w ~/.ansible/tmp; cd /w; {{ {start}\n}} >/dev/null 2>&1", start)


def trial(scenario: dict[str, Any], module: str, args: dict[str, Any], start: str, loop: Any = None) -> Iterator[Task]:
    for check_mode, looks in [(True, True), (False, True), (False, False)]:
        is_job = scenario.get("async", False) and not check_mode
        yield Task(module, args, check_mode, scenario.get("diff", True), start, scenario.get("become_user", "root"), is_job, loop)
        if looks:
            yield script(scenario.get("look", LOOK), f"{start}; {module} {args} {check_mode=}")


def tasks_of(path: Path, seed: int, share: float, release: str) -> Iterator[Task]:
    rng = random.Random(seed)
    for scenario in yaml.safe_load(path.read_text()):
        if release < scenario.get("since", ""):
            continue
        if "steps" in scenario:
            yield prepare(scenario.get("start", "true"))
            for step in scenario["steps"]:
                loop = step.pop("loop", None)
                [(module, args)] = step.items()
                yield from trial(scenario, module, args, "", loop)
            continue
        yield prepare(scenario.get("first", "true"))
        starts = scenario.get("starts", ["true"])
        if "samples" in scenario:
            starts = rng.choices(starts, k=max(1, round(scenario["samples"] * share)))
        for start in starts:
            optional = {name: values for name, values in scenario.get("sometimes", {}).items() if rng.random() < 0.3}
            args = {name: rng.choice(values) for name, values in (scenario["always"] | optional).items()}
            args = {name: value for name, value in args.items() if value is not None}
            yield prepare(f"{scenario.get('each_start', 'true')}; {start}")
            yield from trial(scenario, scenario["module"], args, start)


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if LEFT_OUT.search(path):
        return
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}")
    elif isinstance(value, list) and value:
        if path.endswith(("files", "interfaces", "directories", "tech_guest")):
            value = sorted(value, key=lambda item: item.get("path", "") if isinstance(item, dict) else item)
        is_of_loop = isinstance(value[0], dict) and "ansible_loop_var" in value[0]
        if path.endswith(".results") and not is_of_loop:
            # dnf's library keeps the packages of a transaction in a set.
            value = sorted(value, key=str)
        for index, item in enumerate(value):
            yield from leaves(item, f"{path}[{index}]")
    elif VOLATILE.search(path):
        yield path, type(value).__name__
    else:
        text = json.dumps(value, ensure_ascii=False)
        for pattern, spelling in SPELLINGS:
            text = pattern.sub(spelling, text)
        yield path, text


def report(tasks: list[Task], expected: list[Any], found: list[Any]) -> int:
    """Print each task whose results differ, and return how many do."""
    count = 0
    for task, theirs, ours in zip(tasks, expected, found, strict=True):
        if theirs.get("msg", "").startswith("Task failed") and ours.get("failed"):
            # ansible-core raised an exception, for which tine has words of its own.
            continue
        theirs, ours = dict(leaves(theirs)), dict(leaves(ours))
        # Where ansible-core names a temporary file of its own, any name will do.
        theirs |= {key: ours[key] for key in ours if theirs.get(key) == '"TEMPORARY"'}
        keys = [key for key in theirs | ours if theirs.get(key) != ours.get(key)]
        if keys:
            count += 1
            print(f"\n{task}\n  after: {task.start}")
            for key in keys:
                print(f"  {key}\n    ansible-core: {theirs.get(key)}\n    tine:         {ours.get(key)}")
    return count
