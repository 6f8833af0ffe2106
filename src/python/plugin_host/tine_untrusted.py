"""Warns of templates that a release before 2.19 would have rendered, and that stay text here.

Those releases marked what must not be rendered, and later ones mark what may. So nothing here tells
a plugin's own text from a host's, and rendering it would let a host run code on the controller.
"""
from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from ansible.template import Templar, is_trusted_as_template
from ansible.utils.display import Display

ADVICE = "It stays text, unless the plugin marks it with `ansible.template.trust_as_template`."


def holds_one(value: Any) -> bool:
    if isinstance(value, str):
        return ("{{" in value or "{%" in value) and not is_trusted_as_template(value)
    # Reading a subclass may render it.
    if type(value) is dict:
        return any(map(holds_one, value.values()))
    return type(value) is list and any(map(holds_one, value))


def watch_templar() -> None:
    own_template = Templar.template

    @functools.wraps(own_template)
    def template(self: Any, variable: Any, *args: Any, **named: Any) -> Any:
        if holds_one(variable):
            Display().warning(f"A plugin renders a template that is not trusted. {ADVICE}")
        return own_template(self, variable, *args, **named)

    Templar.template = template


def check_variables(giver: str, variables: Mapping[str, Any]) -> None:
    for name, value in variables.items():
        if holds_one(value):
            Display().warning(f"{giver} gives the variable '{name}' a template that is not trusted. {ADVICE}")
