"""The private names of ansible-core that the plugin host uses, and the methods that it replaces.

A new release of ansible-core is adapted to here and in the files `tine_compat_*`, by testing for
names and never for versions. A test in `host.rs` keeps such names out of the other files.
"""
from __future__ import annotations

import argparse
import functools
import importlib
import operator
import types
from collections.abc import Callable
from typing import Any

from ansible import context
from ansible._internal._event_formatting import format_event, format_event_traceback
from ansible._internal._datatag._tags import Origin, TrustedAsTemplate, VaultedValue
from ansible._internal._errors._error_utils import format_exception_message
from ansible._internal._templating import _jinja_bits, _lazy_containers
from ansible._internal._templating._engine import TemplateEngine
from ansible._internal._templating._jinja_common import Marker, MarkerError, UndefinedMarker
from ansible._internal._templating._marker_behaviors import MarkerBehavior
from ansible._internal._templating._utils import Omit
from ansible.module_utils._internal import _messages
from ansible.module_utils._internal._datatag import AnsibleTagHelper
from ansible.module_utils._internal._event_utils import format_event_brief_message
from ansible.module_utils._internal._messages import SummaryBase
from ansible.plugins import loader as plugin_loader
from ansible.utils import vars as variable_utils
from ansible.utils.collection_loader import _collection_finder
from ansible.utils.display import Display

__all__ = [
    "AnsibleTagHelper", "Marker", "MarkerBehavior", "MarkerError", "Omit", "Origin", "SummaryBase",
    "TemplateEngine", "TrustedAsTemplate", "UndefinedMarker", "VaultedValue", "format_exception_message",
]

# Messages and the display

# The methods through which `Display` shows a summary, by the kind of notice that each is to tine.
SUMMARY_METHODS = {"warning": "_warning", "deprecation": "_deprecated", "error": "_error"}


def message_of(summary: Any) -> str:
    return str(format_event_brief_message(summary.event))


def traceback_of(summary: Any) -> list[str] | None:
    """As a result has it, and as it is shown. There is none unless `display_traceback` asks for it."""
    if not summary.event.formatted_traceback:
        return None
    return [format_event_traceback(summary.event), format_event(summary.event, True).strip()]


def details_of_deprecation(summary: Any) -> dict[str, Any]:
    """As a result lists them, with the advice."""
    return {**variable_utils.transform_to_native_types(summary), "help_text": summary.event.help_text}


def warning_summary(text: str) -> Any:
    return _messages.WarningSummary(event=_messages.Event(msg=text))


def error_summary(text: str) -> Any:
    return _messages.ErrorSummary(event=_messages.Event(msg=text))


def is_sensitive(error: BaseException | None) -> bool:
    """Whether it, or an error behind it, was raised with `show_content=False`."""
    seen = []
    while error is not None and error not in seen:
        if not getattr(error, "_show_content", True):
            return True
        seen.append(error)
        error = error.__cause__ or getattr(error, "orig_exc", None) or error.__context__
    return False


def why_undefined(marker: Any) -> Any:
    return marker._undefined_message


def redirect_display(show_text: Callable[[str], Any], show_summary: Callable[[str, Any], Any]) -> None:
    def display(msg: str, *_: Any, log_only: bool = False, **__: Any) -> None:
        if not log_only:
            show_text(msg)

    def show(kind: str, summary: Any, *_: Any, **__: Any) -> None:
        show_summary(kind, summary)

    Display().display = display
    for kind, method in SUMMARY_METHODS.items():
        setattr(Display(), method, functools.partial(show, kind))


def restore_display() -> None:
    for method in ("display", *SUMMARY_METHODS.values()):
        delattr(Display(), method)


def stop_deferring_warnings() -> None:
    """For a fork of a task. They would wait for the task's result, which it never makes."""
    display: Any = importlib.import_module("ansible.utils.display")
    context = getattr(display, "_DeferredWarningContext", None) or display._display_utils.DeferredWarningContext
    context._contextvar.set(None)


def redirect_prompts(prompt_until: Callable[..., bytes]) -> None:
    Display().prompt_until = prompt_until


# Options and plugins


def set_command_line(options: dict[str, Any]) -> None:
    context._init_global_context(argparse.Namespace(**options))


def set_version_for_collections(version: str) -> None:
    """That which their `requires_ansible` is compared with."""
    plugin_loader.ansible_version = version


def import_builtin_collection(read_routing: Callable[[bytes, Callable[[], Any]], Any]) -> None:
    """`read_routing` gets the text of its `runtime.yml`, and a function that parses it."""
    parse = _collection_finder._meta_yml_to_dict
    _collection_finder._meta_yml_to_dict = lambda text, name: read_routing(text, lambda: parse(text, name))
    try:
        importlib.import_module("ansible_collections.ansible.builtin")
    finally:
        _collection_finder._meta_yml_to_dict = parse


def option_of(plugin: Any, name: str) -> Any:
    """Unlike `get_option`, it gives `None` for an option that the plugin does not have."""
    return plugin._options.get(name)


def file_of(plugin: Any) -> Any:
    return plugin._original_path


def watch_imports(loader: Any, before: Callable[[], None], after: Callable[[Any], None]) -> None:
    """They are called around the import of each of the loader's plugins. `after` gets the module."""
    own_load = loader._load_module_source

    def load(*args: Any, **named: Any) -> Any:
        before()
        module = own_load(*args, **named)
        after(module)
        return module

    loader._load_module_source = load


def jinja_plugins(loader: Any) -> Any:
    """By name, the filters or tests outside collections, with those that are broken."""
    loader._ensure_non_collection_wrappers()
    return loader._cached_non_collection_wrappers


def compiled_base(kind: type) -> type:
    """The compiled type that makes the instances of this one."""
    return next((base for base in kind.__mro__ if isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)), kind)


def without_schema(cache: Any) -> Any:
    """The cache plugin itself, without the layer that renames its keys and wraps its values."""
    return getattr(cache, "__wrapped__", cache)


def set_files_read(loader: Any, files: list[str]) -> None:
    loader._FILE_CACHE = dict.fromkeys(files)


# The inventory and variables


def inventory_of(manager: Any) -> Any:
    return manager._inventory


def set_sources(manager: Any, sources: list[str]) -> None:
    manager._sources = sources


def restrict(manager: Any, hosts: list[str]) -> None:
    manager._restriction = set(hosts)


def choice_of_hosts(manager: Any) -> dict[str, Any]:
    return {"subset": manager._subset, "restriction": manager._restriction}


def watch_vars_plugins(module: Any, note: Callable[[Any], None]) -> None:
    """`note` gets each plugin that is about to be asked."""
    own_should_run = module._plugin_should_run

    def should_run(plugin: Any, stage: str) -> Any:
        if runs := own_should_run(plugin, stage):
            note(plugin)
        return runs

    module._plugin_should_run = should_run


def set_extra_vars(variables: dict[str, Any]) -> None:
    variable_utils.load_extra_vars.extra_vars = variables


class WrappedVariables:
    """Each template wraps all its variables, to render them when they are read. The wrappers can serve again."""

    def __init__(self) -> None:
        self.wrappers: dict[str, Any] = {}
        self.values: list[Any] = []

    def of(self, variables: dict[str, Any]) -> Any:
        values = list(dict.values(variables))
        if list(variables) != list(self.wrappers) or not all(map(operator.is_, values, self.values)):
            self.values = values
            self.wrappers = dict(zip(variables, map(_lazy_containers._LazyValue, values)))

        lazy = _lazy_containers._AnsibleLazyTemplateMixin._try_create({})
        dict.update(lazy, self.wrappers)
        return lazy


def let_templates_read_late(variables_type: Any, unread_type: Any) -> None:
    """Templates take only plain dicts of variables. With this they take ours, and call `read` on what is unread."""
    own_layers = _jinja_bits._flatten_and_lazify_vars
    wrapped = _lazy_containers._LazyValue.value

    def layers(mapping: Any) -> Any:
        return own_layers(mapping.for_templates.of(mapping) if type(mapping) is variables_type else mapping)

    def value(wrapper: Any) -> Any:
        content = wrapped.__get__(wrapper)
        return content.read() if type(content) is unread_type else content

    _jinja_bits._flatten_and_lazify_vars = layers
    _lazy_containers._LazyValue.value = property(value, wrapped.__set__)


def keep_compiled(engine: Any, compiled: dict[str, Any], expression: str) -> None:
    """Has the engine take this one expression from `compiled`, once it is there."""
    own_compile = engine._compile_expression

    def compile_expression(text: str, options: Any) -> Any:
        if text != expression:
            return own_compile(text, options)
        if text not in compiled:
            compiled[text] = own_compile(text, options)
        return compiled[text]

    engine._compile_expression = compile_expression


def intercept_compiling(compile_template: Callable[..., Any]) -> None:
    """It takes the place of `Environment.compile`, and gets that as its first argument."""
    own_compile = _jinja_bits.AnsibleEnvironment.compile
    _jinja_bits.AnsibleEnvironment.compile = lambda *args, **named: compile_template(own_compile, *args, **named)


def circumstances_of_compiling(environment: Any) -> Any:
    """What decides a template's code beside the environment's plain settings, or `None` if a plugin has had a hand in it."""
    kind = _jinja_bits.AnsibleEnvironment
    is_usual = (
        type(environment) is kind and environment.finalize is _jinja_bits._ansible_finalize and not environment.extensions
        and not callable(environment.autoescape) and vars(environment).keys().isdisjoint(vars(kind))
        and not environment._debuggable_template_source
    )
    context = _jinja_bits._TemplateCompileContext.current(optional=True)
    return (context and context.escape_backslashes, _jinja_bits._TemplateConfig.allow_embedded_templates) if is_usual else None


def as_it_stands(value: Any) -> Any:
    """A list or a dict of a template, without rendering what has not been read of it."""
    if type(value) is _lazy_containers._LazyValue:
        return value.value
    if isinstance(value, _lazy_containers._AnsibleLazyTemplateMixin):
        if isinstance(value, dict):
            return {key: as_it_stands(item) for key, item in dict.items(value)}
        if isinstance(value, list):
            return list(map(as_it_stands, list.__iter__(value)))
    return value


def adjust_composed(plugin: Any, adjust: Callable[[Any, Any], Any]) -> None:
    """`adjust` gets each expression of `compose` and `keyed_groups` with its value, and gives the value to use."""
    if compose := getattr(plugin, "_compose", None):
        plugin._compose = lambda template, *args, **named: adjust(template, compose(template, *args, **named))


def parse_source(manager: Any, plugin: Any, path: str, use_cache: bool) -> None:
    """Tries this plugin alone, and raises its error, of which the manager would only warn."""
    manager._fetch_inventory_plugins = lambda: [plugin]
    failures: list[Exception] = []
    display = Display()
    display.error_as_warning = lambda msg, exception, **_: failures.append(exception)
    try:
        is_parsed = manager.parse_source(path, cache=use_cache)
    finally:
        del display.error_as_warning

    if not is_parsed:
        raise failures[-1]


class LikeVariableManager:
    """Gives a stand-in the private attributes that plugins read of a variable manager."""

    @property
    def _extra_vars(self: Any) -> Any:
        return self.extra_vars

    @_extra_vars.setter
    def _extra_vars(self: Any, variables: Any) -> None:
        self.extra_vars = variables

    @property
    def _inventory(self: Any) -> Any:
        return self.inventory
