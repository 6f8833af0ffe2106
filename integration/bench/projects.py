"""Projects that are too large to keep, and are written when they are needed."""

from __future__ import annotations

import contextlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Files = dict[str, Any]


@contextlib.contextmanager
def written(files: Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tine-bench-") as name:
        for path, content in files.items():
            file = Path(name, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, list):
                # The comment keeps both engines from reading the file as JSON, which is quicker than YAML.
                content = "# YAML\n" + "".join(f"- {json.dumps(item)}\n" for item in content)
            file.write_text(content)
        yield Path(name)


def play(tasks: list[Any], hosts: str = "all", **keywords: Any) -> Files:
    return {"site.yml": [{"hosts": hosts, "gather_facts": False, "tasks": tasks, **keywords}]}


def local_hosts(count: int) -> Files:
    return {"hosts": f"h[1:{count}] ansible_connection=local\n"}


def small_tasks(count: int) -> Files:
    return play([{"file": {"path": "/tmp", "state": "directory"}}] * count)


def small_items(count: int) -> Files:
    return play([{"file": {"path": "/tmp", "state": "directory"}, "loop": list(range(count))}])


def copying(source: str) -> Files:
    return play([{"copy": {"src": source, "dest": "/var/tmp/copied/"}}])


def tree(count: int) -> Files:
    return {f"tree/{number // 100}/{number}.txt": f"line {number}\n" * 100 for number in range(count)}


def hostvars_template(hosts: int) -> Files:
    template = "{% for host in groups.all %}\n{{ hostvars[host].address }} {{ host }}\n{% endfor %}\n"
    tasks = [
        {"set_fact": {"address": "10.0.0.{{ inventory_hostname[1:] }}"}},
        {"set_fact": {"size": "{{ lookup('template', 'hosts.j2') | length }}"}},
    ]
    return play(tasks) | local_hosts(hosts) | {"hosts.j2": template}


def include_loop(items: int) -> Files:
    include = {"include_tasks": "step.yml", "loop": f"{{{{ range({items}) | list }}}}"}
    return play([include]) | local_hosts(1) | {"step.yml": [{"set_fact": {"last": "{{ item }}"}}]}


def many_roles(roles: int) -> Files:
    """25 tasks for each role, of which one runs."""
    files = play([], roles=[f"r{role}" for role in range(roles)]) | local_hosts(1)
    for role in range(roles):
        task = {"debug": {"msg": f"{{{{ r{role}_v1 }}}}"}}
        files[f"roles/r{role}/tasks/main.yml"] = [
            {"name": f"t{at}", **task, "when": f"r{role}_v{at} == 0"} for at in range(25)
        ]
        files[f"roles/r{role}/defaults/main.yml"] = "".join(f"r{role}_v{at}: {at}\n" for at in range(25))
    return files


def background_job() -> Files:
    return play([{"command": "sleep 1", "async": 60, "poll": 1}])


def many_hosts(hosts: int) -> Files:
    tasks = [{"set_fact": {"name_length": "{{ inventory_hostname | length }}"}}, {"debug": {"var": "name_length"}}]
    return play(tasks * 5) | local_hosts(hosts)


def many_tasks(tasks: int) -> Files:
    return play([{"set_fact": {f"v{number}": "{{ inventory_hostname }}"}} for number in range(tasks)]) | local_hosts(1)


def many_variables(variables: int) -> Files:
    text = "".join(
        f"v{number}: {{own: {number}, shared: '{{{{ inventory_hostname }}}}'}}\n" for number in range(variables)
    )
    return play([{"debug": {"var": "v7"}}] * 20) | local_hosts(10) | {"group_vars/all.yml": text}


def many_items(items: int) -> Files:
    task = {"set_fact": {"last": "{{ item }}"}, "loop": f"{{{{ range({items}) | list }}}}", "register": "all"}
    return play([task]) | local_hosts(1)


def large_inventory(hosts: int, groups: int) -> Files:
    size = hosts // groups
    members = ["".join(f"h{group * size + at} rack={at}\n" for at in range(size)) for group in range(groups)]
    return {"hosts": "".join(f"[g{group}]\n{lines}" for group, lines in enumerate(members))}
