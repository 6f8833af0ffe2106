"""Records how ansible-core reads other people's YAML and templates. Run it with the Python that has ansible-core.

    corpus.py FOLDER YAML_FILE TEMPLATE_FILE

FOLDER may be, say, where the PyPI package `ansible` is installed. Nothing in it is run. To compare:

    TINE_YAML_RECORDING=YAML_FILE TINE_TEMPLATE_RECORDING=TEMPLATE_FILE cargo test --test yaml --test templates
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import jinja2
from ansible.errors import AnsibleError
from ansible.parsing.utils.yaml import from_yaml
from ansible.parsing.vault import EncryptedString
from ansible.utils.display import Display

CONDITIONS = {"when", "changed_when", "failed_when", "until", "that"}
# Ansible takes backslashes in YAML's templates literally. Wherever one matters, plain Jinja's verdict may differ.
JINJA = jinja2.Environment()


def templates_in(data: object, key: object = None) -> Iterator[str]:
    if isinstance(data, dict):
        for inner_key, value in data.items():
            yield from templates_in(value, inner_key)
    elif isinstance(data, list):
        for item in data:
            yield from templates_in(item, key)
    elif isinstance(data, str):
        yield f"{{% set _ = {data} %}}" if key in CONDITIONS and "{{" not in data else data


def parses(template: str) -> bool:
    try:
        JINJA.parse(template)
    except jinja2.TemplateSyntaxError:
        return False
    return "{" in template and not template.startswith("#jinja2:")


def write(path: str, pairs: list[tuple[str, str]]) -> None:
    Path(path).write_text("".join(f"{json.dumps(pair)}\n" for pair in pairs))


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    Display.display = lambda *_args, **_options: None
    EncryptedString.__repr__ = lambda _self: "<encrypted>"
    documents, templates = [], set()
    for path in sorted(Path(sys.argv[1]).rglob("*")):
        if path.suffix not in {".yml", ".yaml", ".j2"} or not path.is_file():
            continue
        text = path.read_bytes().decode(errors="replace")
        if path.suffix == ".j2":
            templates.add(text.partition("\n")[2] if text.startswith("#jinja2:") else text)
            continue
        try:
            data = from_yaml(text)
        except AnsibleError:
            documents.append((text, "error"))
        else:
            documents.append((text, repr(data)))
            templates.update(templates_in(data))
    write(sys.argv[2], documents)
    # In a branch that is not taken, a template is parsed but not run.
    write(sys.argv[3], [(f"{{% if false %}}{text}{{% endif %}}", "None") for text in sorted(templates) if parses(text)])


if __name__ == "__main__":
    main()
