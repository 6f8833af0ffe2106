"""Makes up templates and records what ansible-core renders them to. Run it with the Python that has ansible-core.

    templates.py generate SEED COUNT FILE   writes COUNT random templates, with their results
    templates.py collections SEED COUNT FILE   the same for the plugins of ansible.utils and community.general,
                                            which ANSIBLE_COLLECTIONS_PATH must lead to
    templates.py record FILE                renews the results; a line that is not JSON is taken for a new template
    templates.py names FILE                 lists the built-in filters, tests and lookups

`TINE_TEMPLATE_RECORDING=FILE cargo test --test templates` then shows where tine differs.
"""

from __future__ import annotations

import json
import os
import random
import re
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

from template_grammar import GRAMMAR, LEAVES, VALUE_TYPES

FOLDER = Path(__file__).resolve().parent.parent / "recorded" / "templates"
HOLE = re.compile(r"«(\w+)»")


def expand(rng: random.Random, kind: str, depth: int) -> str:
    """A random text of a kind. Now and then a value has another type than was asked for, or lacks its brackets."""
    if kind == "any" or (kind in VALUE_TYPES and rng.random() < 0.04):
        kind = rng.choice(VALUE_TYPES)
    is_leaf = kind in LEAVES and (kind not in GRAMMAR or depth <= 0 or rng.random() < 0.3)
    form = rng.choice(LEAVES[kind] if is_leaf else GRAMMAR[kind])
    text = HOLE.sub(lambda hole: expand(rng, hole[1], depth - 1), form)
    return f"({text})" if kind in VALUE_TYPES and not is_leaf and rng.random() < 0.95 else text


def reference(undefined: str) -> Callable[[str], str]:
    """Renders a template with ansible-core, and gives the `repr` of the result or the kind of failure."""
    os.environ["TZ"] = "UTC"
    from ansible.errors import AnsibleError, AnsibleUndefinedVariable, AnsibleValueOmittedError
    from ansible.parsing.dataloader import DataLoader
    from ansible.plugins.loader import init_plugin_loader
    from ansible.template import Templar, trust_as_template
    from ansible.utils.display import Display

    warnings.simplefilter("ignore")
    Display.display = lambda *_args, **_options: None
    init_plugin_loader()
    loader = DataLoader()
    loader.set_basedir(str(FOLDER))
    variables = loader.load_from_file(str(FOLDER / "variables.yml"), trusted_as_template=True)
    templar = Templar(loader, variables)

    def render(template: str) -> str:
        try:
            return repr(templar.template(trust_as_template(template)))
        except AnsibleValueOmittedError:
            return "<<Omit>>"
        except AnsibleUndefinedVariable:
            return undefined
        except (AnsibleError, ValueError):
            return "error"

    return render


def record(templates: Iterable[str], path: Path, *, undefined: str) -> None:
    render = reference(undefined)
    pairs = [(template, render(template)) for template in dict.fromkeys(templates)]
    # Addresses change from run to run, and tine has neither complex numbers nor lone surrogates.
    unfit = re.compile(r" at 0x|\dj\)|\\ud[89a-f]", re.IGNORECASE)
    lines = [
        json.dumps(pair, ensure_ascii=False) for pair in pairs if len(pair[1]) < 3000 and not unfit.search(pair[1])
    ]
    path.write_text("".join(f"{line}\n" for line in lines))


def builtin_names() -> Iterable[str]:
    for kind in ("filter", "test", "lookup"):
        command = [str(Path(sys.executable).with_name("ansible-doc")), "-t", kind, "-l", "--json", "ansible.builtin"]
        listing = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
        yield from (f"{kind} {name}\n" for name in json.loads(listing))


def main() -> None:
    match sys.argv[1:]:
        case ["generate" | "collections" as command, seed, count, file]:
            rng, kind = random.Random(int(seed)), "template" if command == "generate" else "collection"
            templates = [expand(rng, kind, rng.randint(2, 4)) for _ in range(int(count))]
            # Where a template has several faults, the engines need not come upon the same one first.
            record(templates, Path(file), undefined="error")
        case ["record", file]:
            lines = filter(None, Path(file).read_text().split("\n"))
            record(
                [json.loads(line)[0] if line.startswith('["') else line for line in lines],
                Path(file),
                undefined="undefined",
            )
        case ["names", file]:
            Path(file).write_text("".join(builtin_names()))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
