"""Filters, tests and lookups."""
from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError, AnsiblePluginRemovedError
from ansible.parsing.vault import EncryptedString
from ansible.plugins import loader as plugin_loader
from ansible.template import trust_as_template
from jinja2.defaults import DEFAULT_FILTERS, DEFAULT_TESTS
from tine_compat import Marker, MarkerBehavior, Omit, TemplateEngine, UndefinedMarker, as_it_stands, keep_compiled, why_undefined
from tine_meddling import meddling
from tine_objects import held, with_handles
from tine_traces import traces
from tine_variables import loader, matched, of_caller
from tine_wire import has_own_kind, tine

OF_JINJA: dict[str, Any] = {"filter": DEFAULT_FILTERS, "test": DEFAULT_TESTS}
# The expressions by which plugins have been called.
compiled: dict[str, Any] = {}


def load_plugin(kind: str, name: str) -> Any:
    return getattr(plugin_loader, f"{kind}_loader").get(name, **({} if kind in OF_JINJA else {"class_only": True}))


@tine.verb
def find_plugin(plugin: list[str]) -> dict[str, bool] | None:
    kind, name = plugin
    try:
        found = load_plugin(kind, name)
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
    is_builtin = kind in OF_JINJA and found.ansible_name == f"ansible.builtin.{short_name}"
    return {"is_builtin": is_builtin, "accepts_markers": accepts_markers}


class DeferMarkers(MarkerBehavior):  # type: ignore[misc]
    """What is undefined goes back as it came: as a template that says so when it is read."""

    def handle_marker(self, value: Any) -> Any:
        if not isinstance(value, UndefinedMarker):
            value.trip()
        return trust_as_template(f"{{{{ undef({json.dumps(why_undefined(value))}) }}}}")


def fail(message_in_hex: str) -> None:
    raise AnsibleError(bytes.fromhex(message_in_hex).decode())


def evaluate(
    expression: str, variables: dict[str, Any], has_markers: bool, positional: list[Any], named: dict[str, Any],
    **given: Any,
) -> dict[str, Any]:
    """The expression has the arguments as `_terms` and `_named`. The answer is that of `call_directly`."""
    given |= {"_terms": positional, "_named": named}
    if has_markers:
        engine = TemplateEngine(loader, variables=variables | given | {"_fail": fail}, marker_behavior=DeferMarkers())
        return {"result": engine.evaluate_expression(trust_as_template(expression))}
    answer: dict[str, Any] = {}

    def keep_objects(arguments: Arguments, result: Any) -> Any:
        """The end of an expression would make data of them, but tine's template goes on."""
        answer["changed"] = arguments.changes()
        if is_data(result):
            return result
        answer["result"] = with_handles(result)
        return None

    engine = TemplateEngine(loader, variables=variables)
    whole = f"_keep(_watch(_terms, _named), {expression})"
    keep_compiled(engine, compiled, whole)
    helpers = {"_keep": keep_objects, "_watch": Arguments}
    result = engine.evaluate_expression(trust_as_template(whole), local_variables=given | helpers)
    return {"result": result, **answer}


def is_data(value: Any) -> bool:
    if has_own_kind(value):
        return False
    if isinstance(value, (dict, list)):
        return all(map(is_data, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, (str, int, float, Mapping, Marker, EncryptedString)) or value is Omit


class Arguments:
    """Notices what a plugin changes in place."""

    def __init__(self, positional: list[Any], named: dict[str, Any]) -> None:
        self.containers = [it if isinstance(it, (list, dict)) else None for it in (*positional, *named.values())]
        self.before = self.contents()

    def contents(self) -> list[str]:
        return [repr(as_it_stands(it)) for it in self.containers]

    def changes(self) -> list[Any]:
        """For each argument its new content, or `None`."""
        compared = zip(self.containers, self.before, self.contents())
        return [None if now == before else with_handles(it) for it, before, now in compared]


def call_directly(kind: str, function: Any, positional: list[Any], named: dict[str, Any]) -> dict[str, Any]:
    arguments = Arguments(positional, named)
    result = function(*positional, **named)
    result = list(result) if isinstance(result, range) else result
    return {"result": bool(result) if kind == "test" else with_handles(result), "changed": arguments.changes()}


@tine.verb
def apply_plugin(plugin: list[str], positional: list[Any], named: dict[str, Any], has_markers: bool) -> Any:
    kind, name = plugin
    traces.watch_loaders()
    found = getattr(plugin_loader, f"{kind}_loader").get(name)
    function = found.j2_function if found else OF_JINJA[kind][name.split(".")[-1]]
    modules = len(sys.modules)
    try:
        return apply(kind, name, function, positional, named, has_markers)
    finally:
        traces.note_imports(modules)
        meddling.warn_task()


def apply(kind: str, name: str, function: Any, positional: list[Any], named: dict[str, Any], has_markers: bool) -> Any:
    wants_jinja = hasattr(function, "jinja_pass_arg")
    if not wants_jinja and not has_markers:
        return call_directly(kind, function, positional, named)
    expression = f"_terms[0] {'is' if kind == 'test' else '|'} {name}(*_terms[1:], **_named)"
    if not wants_jinja:
        return evaluate(expression, {}, has_markers, positional, named)
    with of_caller() as variables:
        if function.jinja_pass_arg.name == "context":
            variables |= tine.ask("template_names")
        return evaluate(expression, variables, has_markers, positional, named)


@tine.verb
def is_untouched() -> bool:
    only_filters = tine.called <= {"find_plugin", "apply_plugin", "is_untouched"}
    return only_filters and not held and not traces.are_any()


@tine.verb
def run_lookup(plugin: list[str], positional: list[Any], named: dict[str, Any], has_markers: bool) -> Any:
    with of_caller() as variables:
        answer = evaluate("query(_lookup, *_terms, **_named)", variables, has_markers, positional, named, _lookup=plugin[1])
    meddling.warn_task()
    # Before 2.19 a lookup got copies of its arguments.
    return answer if matched["needs_trust"] else {"result": answer["result"]}
