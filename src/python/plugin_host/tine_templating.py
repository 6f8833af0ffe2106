"""Filters, tests and lookups."""
from __future__ import annotations

from typing import Any

from ansible._internal._templating._engine import TemplateEngine
from ansible.plugins import loader as plugin_loader
from ansible.template import trust_as_template
from tine_variables import current, loader
from tine_wire import tine


@tine.verb
def find_plugin(plugin: list[str]) -> dict[str, bool] | None:
    kind, name = plugin
    try:
        found = getattr(plugin_loader, f"{kind}_loader").get(name, **({"class_only": True} if kind == "lookup" else {}))
    except KeyError:
        found = None
    if not found:
        return None
    is_own_name = name.removeprefix("ansible.legacy.").removeprefix("ansible.builtin.").isidentifier()
    is_builtin = kind != "lookup" and is_own_name and found.ansible_name.startswith("ansible.builtin.")
    return {"is_builtin": is_builtin, "accepts_markers": getattr(found, "accept_args_markers", False)}


def evaluate(expression: str, variables: dict[str, Any], **given: Any) -> Any:
    engine = TemplateEngine(loader, variables={**variables, **given})
    return engine.evaluate_expression(trust_as_template(expression))


@tine.verb
def apply_plugin(plugin: list[str], positional: list[Any], named: dict[str, Any], undefined: dict[int, str]) -> Any:
    """`undefined` has, by position, why arguments are missing."""
    kind, name = plugin
    function = getattr(plugin_loader, f"{kind}_loader").get(name).j2_function
    wants_jinja = hasattr(function, "jinja_pass_arg")
    if not wants_jinja and not undefined:
        result = function(*positional, **named)
        return bool(result) if kind == "test" else result
    first, *rest = (f"undef(_undefined[{at}])" if at in undefined else f"_positional[{at}]" for at in range(len(positional)))
    expression = f"{first} {'is' if kind == 'test' else '|'} {name}({', '.join([*rest, '**_named'])})"
    return evaluate(expression, current() if wants_jinja else {}, _positional=positional, _named=named, _undefined=undefined)


@tine.verb
def run_lookup(plugin: list[str], terms: list[Any], options: dict[str, Any]) -> Any:
    return evaluate("query(_lookup, *_terms, **_options)", current(), _lookup=plugin[1], _terms=terms, _options=options)
