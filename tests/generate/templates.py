"""Makes up templates and records what ansible-core renders them to.

With the Python of one release of ansible-core, and for that release:

    templates.py generate SEED COUNT FILE      writes COUNT random templates, with their results
    templates.py collections SEED COUNT FILE   the same for the plugins of ansible.utils and community.general,
                                               which ANSIBLE_COLLECTIONS_PATH must lead to
    templates.py names FILE                    lists the built-in filters, tests and lookups

With any Python, and for all releases:

    templates.py record FILE                   renews the results; a line that is not JSON is taken for a new template

`TINE_TEMPLATE_RECORDING=FILE cargo test --test templates` then shows where tine differs.

Each line of a recording is a pair of strings. The first names the releases, the newest first; "2.16 native" has
jinja2_native on. Then comes each template with its result. A line such as ["-- 2.16 --", RESULT] follows it for each
release that gives another result than the one before.
"""

from __future__ import annotations

import json
import os
import random
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from template_grammar import GRAMMAR, LEAVES, VALUE_TYPES
from template_reference import NOT_COMPARED, Reference

HOLE = re.compile(r"«(\w+)»")
INSTALLER = Path(__file__).resolve().parents[2] / "integration/tools/reference"
# What the installer calls each release.
ENGINES = {"2.22": "core22", "2.21": "core21", "2.20": "core20", "2.19": "core", "2.16": "core16", "2.16 native": "core16"}


def expand(rng: random.Random, kind: str, depth: int) -> str:
    """A random text of a kind. Now and then a value has another type than was asked for, or lacks its brackets."""
    if kind == "any" or (kind in VALUE_TYPES and rng.random() < 0.04):
        kind = rng.choice(VALUE_TYPES)
    is_leaf = kind in LEAVES and (kind not in GRAMMAR or depth <= 0 or rng.random() < 0.3)
    form = rng.choice(LEAVES[kind] if is_leaf else GRAMMAR[kind])
    text = HOLE.sub(lambda hole: expand(rng, hole[1], depth - 1), form)
    return f"({text})" if kind in VALUE_TYPES and not is_leaf and rng.random() < 0.95 else text


def results_of(release: str, templates: list[str]) -> list[str]:
    folder = subprocess.run([INSTALLER, ENGINES[release]], stdout=subprocess.PIPE, text=True, check=True).stdout
    environment = {**os.environ, "ANSIBLE_JINJA2_NATIVE": "true"} if release.endswith("native") else None

    command = [f"{folder.strip()}/python", __file__, "render"]
    answer = subprocess.run(
        command, input=json.dumps(templates), stdout=subprocess.PIPE, env=environment, text=True, check=True
    )
    return list(json.loads(answer.stdout))


def write(path: Path, templates: list[str], results: dict[str, list[str]]) -> None:
    lines = [("-- releases --", ", ".join(results))]
    for template, *outcomes in zip(templates, *results.values(), strict=True):
        # Where a random template has several faults, the engines need not come upon the same one first.
        if path.name != "chosen.jsonl":
            outcomes = ["error" if outcome == "undefined" else outcome for outcome in outcomes]

        if set(outcomes) != {NOT_COMPARED}:
            steps = zip(list(results)[1:], outcomes[1:], outcomes, strict=False)
            lines.append((template, outcomes[0]))
            lines += [(f"-- {release} --", outcome) for release, outcome, newer in steps if outcome != newer]

    path.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines))


def generate(kind: str, seed: int, count: int, path: Path) -> None:
    rng = random.Random(seed)
    templates = list(dict.fromkeys(expand(rng, kind, rng.randint(2, 4)) for _ in range(count)))

    reference = Reference()
    write(path, templates, {reference.label: [reference.result(it) for it in templates]})


def record(path: Path) -> None:
    lines = filter(None, path.read_text().split("\n"))
    firsts = dict.fromkeys(json.loads(line)[0] if line.startswith('["') else line for line in lines)
    templates = [first for first in firsts if not re.fullmatch(r"-- [\w. ]+ --", first)]

    write(path, templates, {release: results_of(release, templates) for release in ENGINES})


def builtin_names() -> Iterable[str]:
    for kind in ("filter", "test", "lookup"):
        command = [str(Path(sys.executable).with_name("ansible-doc")), "-t", kind, "-l", "--json", "ansible.builtin"]
        listing = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
        yield from (f"{kind} {name}\n" for name in json.loads(listing))


def main() -> None:
    match sys.argv[1:]:
        case ["generate" | "collections" as command, seed, count, file]:
            generate("template" if command == "generate" else "collection", int(seed), int(count), Path(file))
        case ["record", file]:
            record(Path(file))
        case ["render"]:
            templates, reference = json.load(sys.stdin), Reference()
            json.dump([reference.result(template) for template in templates], sys.stdout)
        case ["names", file]:
            Path(file).write_text("".join(builtin_names()))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
