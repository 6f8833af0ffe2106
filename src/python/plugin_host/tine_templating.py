"""Filters, tests and lookups."""
from __future__ import annotations

import json
from typing import Any

from ansible._internal._templating._engine import TemplateEngine
from ansible._internal._templating._jinja_common import UndefinedMarker
from ansible._internal._templating._marker_behaviors import MarkerBehavior
from ansible.errors import AnsibleError, AnsiblePluginRemovedError
from ansible.plugins import loader as plugin_loader
from ansible.template import trust_as_template
from tine_objects import with_handles
from tine_variables import current, loader
from tine_wire import tine


@tine.verb
def find_plugin(plugin: list[str]) -> dict[str, bool] | None:
    kind, name = plugin
    is_jinja = kind in ("filter", "test")
    try:
        found = getattr(plugin_loader, f"{kind}_loader").get(name, **({} if is_jinja else {"class_only": True}))
        accepts_markers = getattr(found, "accept_args_markers", False)
    except KeyError:
        return None
    except AnsiblePluginRemovedError:
        raise
    except Exception as error:
        raise AnsibleError(f"The {kind} plugin '{name}' failed to load.") from error
    if not found:
        return None
    short_name = name.removeprefix("ansible.legacy.").removeprefix("ansible.builtin.")
    is_builtin = is_jinja and found.ansible_name == f"ansible.builtin.{short_name}"
    return {"is_builtin": is_builtin, "accepts_markers": accepts_markers}


class DeferMarkers(MarkerBehavior):  # type: ignore[misc]
    """What is undefined goes back as it came: as a template that says so when it is read."""

    def handle_marker(self, value: Any) -> Any:
        if not isinstance(value, UndefinedMarker):
            value.trip()
        return trust_as_template(f"{{{{ undef({json.dumps(value._undefined_message)}) }}}}")


def fail(message_in_hex: str) -> None:
    raise AnsibleError(bytes.fromhex(message_in_hex).decode())


def evaluate(expression: str, variables: dict[str, Any], has_markers: bool, **given: Any) -> Any:
    variables = {**variables, **given, **({"_fail": fail} if has_markers else {})}
    engine = TemplateEngine(loader, variables=variables, marker_behavior=DeferMarkers() if has_markers else None)
    return engine.evaluate_expression(trust_as_template(expression))


@tine.verb
def apply_plugin(plugin: list[str], positional: list[Any], named: dict[str, Any], has_markers: bool) -> Any:
    kind, name = plugin
    function = getattr(plugin_loader, f"{kind}_loader").get(name).j2_function
    wants_jinja = hasattr(function, "jinja_pass_arg")
    if not wants_jinja and not has_markers:
        result = function(*positional, **named)
        return bool(result) if kind == "test" else with_handles(result)
    expression = f"_subject {'is' if kind == 'test' else '|'} {name}(*_rest, **_named)"
    variables = current() if wants_jinja else {}
    return evaluate(expression, variables, has_markers, _subject=positional[0], _rest=positional[1:], _named=named)


@tine.verb
def run_lookup(plugin: list[str], positional: list[Any], named: dict[str, Any], has_markers: bool) -> Any:
    expression = "query(_lookup, *_terms, **_options)"
    return evaluate(expression, current(), has_markers, _lookup=plugin[1], _terms=positional, _options=named)
