"""Record the documented options of modules: ansible-doc --json NAME... | record_options.py > recorded/options.json"""

import json
import sys
from typing import Any

FIELDS = ("type", "elements", "required", "default", "aliases", "choices")


def essentials(option: dict[str, Any]) -> dict[str, Any]:
    kept = {field: option[field] for field in FIELDS if option.get(field) is not None}
    if "choices" in kept:
        kept["choices"] = list(kept["choices"])
    return kept


if __name__ == "__main__":
    lines = [
        json.dumps(module.removeprefix("ansible.builtin."))
        + ": "
        + json.dumps({name: essentials(option) for name, option in (page["doc"].get("options") or {}).items()})
        for module, page in sorted(json.load(sys.stdin).items())
    ]
    print("{\n" + ",\n".join(lines) + "\n}")
