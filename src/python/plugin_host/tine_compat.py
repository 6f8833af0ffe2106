"""The private names of ansible-core that the plugin host uses, and the methods that it replaces.

A new release of ansible-core is adapted to here and in the files `tine_compat_*`, by testing for
names and never for versions. A test in `host.rs` keeps such names out of the other files.
"""
from __future__ import annotations

import argparse
import functools
import operator
import sys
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
from ansible.module_utils.common.sentinel import Sentinel
from ansible.plugins import loader as plugin_loader
from ansible.utils import vars as variable_utils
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


def redirect_prompts(prompt_until: Callable[..., bytes]) -> None:
    Display().prompt_until = prompt_until


# Options and plugins


def set_command_line(options: dict[str, Any]) -> None:
    context._init_global_context(argparse.Namespace(**options))


def set_version_for_collections(version: str) -> None:
    """That which their `requires_ansible` is compared with."""
    plugin_loader.ansible_version = version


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


# Playbooks, plays, roles and tasks

# The attributes that `set_origin` and `set_written` fill.
PLACE_ATTRIBUTES = ("_origin", "_ds")

# What a role has only once its files are loaded.
ROLE_CONTENTS = ("_default_vars", "_role_vars", "_metadata", "_dependencies", "_task_blocks", "_handler_blocks")


@functools.cache
def places_of_keywords(kind: Any) -> dict[str, str]:
    return {f"_{name}": name for name in kind.fattributes} | {name: name for name in ("only_tags", "skip_tags")}


def keywords_of(item: Any) -> dict[str, Any]:
    """Those that it has of its own."""
    kind: Any = type(item)
    names = places_of_keywords(kind)
    given = {names[place]: value for place, value in vars(item).items() if place in names and value is not Sentinel}
    if control := given.pop("loop_control", None):
        given |= {f"loop_control.{name}": value for name, value in keywords_of(control).items() if value != []}
    return given


def is_default(item: Any, name: str, value: Any) -> bool:
    """Of the keywords whose default is stored when it is read."""
    attribute = item.fattributes.get(name)
    return bool(attribute and not hasattr(attribute, "extend") and callable(attribute.default) and attribute.default() == value)


def contents_of_role(role: Any) -> dict[str, Any]:
    return {name.lstrip("_"): getattr(role, name) for name in (*ROLE_CONTENTS, "_role_params")}


def path_of_role(role: Any) -> Any:
    return role._role_path


def origin_of(item: Any) -> Any:
    return item._origin


def set_origin(item: Any, origin: Any) -> None:
    item._origin = origin


def written(item: Any) -> Any:
    """The mapping from which a play or a task was loaded."""
    return item._ds


def written_or_none(item: Any) -> Any:
    return getattr(item, "_ds", None)


def set_written(item: Any, mapping: Any) -> None:
    item._ds = mapping


def id_of(item: Any) -> Any:
    return item._uuid


def set_id(item: Any, text: str) -> None:
    item._uuid = text


def set_loader(item: Any, loader: Any) -> None:
    item._loader = loader


def variable_manager_of(item: Any) -> Any:
    return item._variable_manager


def set_variable_manager(item: Any, manager: Any) -> None:
    item._variable_manager = manager


def is_finalized(task: Any) -> Any:
    return task._finalized


def set_resolved_action(task: Any, name: str | None) -> None:
    task._resolved_action = name


def set_roles(task: Any, block: Any, roles: list[Any]) -> None:
    """The task's own role is the last."""
    block._dep_chain = roles
    task._role = roles[-1]


def place_role(role: Any, name: str, path: str) -> None:
    role._role_name = name
    role._role_path = path


def name_role(role: Any, collection: str | None, name: str, parameters: dict[str, Any]) -> None:
    role._role_collection = collection
    role._role_name = name
    role._role_params = parameters


def files_of_role(role: Any) -> Any:
    """Those that are read in place of `main`."""
    return role._from_files


def source_of_role(role: Any) -> Any:
    """What a play would write to load it."""
    return role.get_name() if role._role_collection else role._role_path


def play_of(role: Any) -> Any:
    return role._play


def set_included_hosts(included: Any, hosts: list[Any]) -> None:
    included._hosts = hosts


class PlaysOnDemand:
    """For a playbook whose `load_plays` is called when its plays are first read."""

    def defer_plays(self, path: str, folder: str) -> None:
        del self._entries
        self._file_name = path
        self._basedir = folder

    @functools.cached_property
    def _entries(self: Any) -> Any:
        return self.load_plays(self._file_name)

    def loaded_plays(self) -> Any:
        return vars(self).get("_entries")


class BlockOnDemand:
    """For a block whose `load_part` is called when its name or its tasks are first read.

    Its `note_climb` gets the globals of the code that asks for what is around it.
    """

    PARTS = ("_name", "_block", "_rescue", "_always")

    @property
    def _parent(self: Any) -> Any:
        self.note_climb(sys._getframe(1).f_globals)
        return vars(self).get("_parent")

    @_parent.setter
    def _parent(self, parent: Any) -> None:
        vars(self)["_parent"] = parent

    def __getattr__(self, name: str) -> Any:
        if name not in self.PARTS or not vars(self).get("place_of_task"):
            raise AttributeError(name)
        return vars(self).setdefault(name, self.load_part(name.removeprefix("_")))

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        # Copying reads all parts, which must neither load the file nor leave their defaults behind.
        before = dict(vars(self))
        vars(self)["place_of_task"] = None
        other = super().copy(*args, **kwargs)  # type: ignore[misc]
        for block in (self, other):
            vars(block)["place_of_task"] = before["place_of_task"]
            for name in set(self.PARTS).difference(before):
                vars(block).pop(name, None)
        return other

    def post_validate_attribute(self, name: str, *args: Any, **kwargs: Any) -> Any:
        # Each action does this to its task's block, which must not load the file either.
        if f"_{name}" in self.PARTS:
            return Sentinel
        return super().post_validate_attribute(name, *args, **kwargs)  # type: ignore[misc]


class WrittenOnDemand:
    """For a task whose `read_written` is called when a plugin wants to see how it is written."""

    _origin: Any

    @property
    def _ds(self: Any) -> Any:
        return self.read_written(self._origin) or self.unwritten

    @_ds.setter
    def _ds(self, mapping: Any) -> None:
        self.unwritten = mapping

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        # Copying reads `_ds`, which must not load the file.
        origin = self._origin
        self._origin = None
        other = super().copy(*args, **kwargs)  # type: ignore[misc]
        self._origin = other._origin = origin
        return other
