"""Renders templates with the ansible-core of this Python, whichever release that is."""

from __future__ import annotations

import os
import re
import warnings
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent.parent / "recorded" / "templates"
NOT_COMPARED = "not compared"

# Addresses change from run to run, and tine has neither complex numbers nor lone surrogates.
UNFIT = re.compile(r" at 0x|\dj\)|\\ud[89a-f]", re.IGNORECASE)

# What works in tine under every release, with the first release in which it works in ansible-core.
NEWER = [
    ((2, 22), r"posix_extended"),
    ((2, 19), r"urlsafe=|interpolation=|show_origin=|'sequence', start=|to_nice_yaml\(default_flow_style"),
    ((2, 17), r"regex_replace\(.*count=|keycol=|'first_found', [^{]*skip="),
]

# Where docs/templates.md says that tine differs from the releases before 2.19: a pattern for the template, and one for
# the result there.
OTHERWISE_IN_TINE = [
    # A failure, where tine gives what later releases do.
    (r"ansible\.builtin\.string|false %}{{ 1 \| nope|\\'' }}", r"^error$"),
    (r"(?=.*(intersect|difference))(?=.*(users|'uid': 1))", r"^error$"),
    (r"\(1 if false\)\.|\.(keys|values|items)\(\)", r"^(error|undefined)$"),
    # Built text that is rendered again.
    (r"'{{' ~|(lookup|query)\(.*unsafe", r"web01"),
    # What shows Python's own objects.
    (r"", r"(?i)AnsibleUndefined\(|AnsibleUnsafe|dict_(keys|values|items)"),
    (r"", r"^Undefined$|^datetime\.timedelta|<set>"),
    (r"(nope|indirect|missing|\[9]|half).*\| pprint|odd_keys.*pprint|\[day, day]|NaN", r""),
    (r"\.(keys|values|items)\(\)\)? \| (hash|to_uuid|b64encode)", r""),
    (r"end(set|macro)", r"\[\("),
    # A size with anything after its unit.
    (r"e-?\d.*human_to_bytes", r""),
]
CHANGES_A_VALUE = re.compile(r"\.(append|extend|insert|pop|reverse|setdefault|sort|update)\(")


class Reference:
    def __init__(self) -> None:
        os.environ["TZ"] = "UTC"
        from ansible import constants, template
        from ansible.parsing.dataloader import DataLoader
        from ansible.plugins import loader as plugins
        from ansible.release import __version__
        from ansible.utils.display import Display

        warnings.simplefilter("ignore")
        Display.display = lambda *_args, **_options: None
        if hasattr(plugins, "init_plugin_loader"):
            plugins.init_plugin_loader()

        self.release = tuple(map(int, __version__.split(".")[:2]))
        self.gives_text = not hasattr(template, "trust_as_template")
        is_native = self.gives_text and constants.DEFAULT_JINJA2_NATIVE
        self.label = ".".join(map(str, self.release)) + (" native" if is_native else "")

        loader = DataLoader()
        loader.set_basedir(str(FOLDER))
        path = str(FOLDER / "variables.yml")
        if self.gives_text:
            self.variables = loader.load_from_file(path)
            self.variables["omit"] = loader.load("__omit_place_holder__")
            self.watch_variables()
        else:
            self.variables = loader.load_from_file(path, trusted_as_template=True)
        self.templar = template.Templar(loader, self.variables)

    def watch_variables(self) -> None:
        from ansible.template.vars import AnsibleJ2Vars

        self.containers_read: list[str] = []
        fetch = AnsibleJ2Vars.__getitem__

        def watched(variables: Any, name: str) -> Any:
            if isinstance(self.variables.get(name), (list, dict)):
                self.containers_read.append(name)
            return fetch(variables, name)

        AnsibleJ2Vars.__getitem__ = watched

    def result(self, text: str) -> str:
        """The `repr` of the result, `undefined` or `error`, if tine is meant to give the same."""
        if any(self.release < first and re.search(pattern, text) for first, pattern in NEWER):
            return NOT_COMPARED

        outcome = self.result_before_2_19(text) if self.gives_text else self.render(text)
        return NOT_COMPARED if len(outcome) >= 3000 or UNFIT.search(outcome) else outcome

    def result_before_2_19(self, text: str) -> str:
        # These releases render each variable that a template names, and all of them for a scoped block. tine renders
        # those that are reached.
        self.templar.available_variables = {name: it for name, it in self.variables.items() if name != "broken"}
        self.containers_read.clear()
        outcome = self.render(text)
        if "broken" in text:
            return "error" if outcome in ("error", "undefined") else NOT_COMPARED

        # They also render a variable anew in each loop, macro or file, which drops what a template has done to it.
        is_read_anew = len(set(self.containers_read)) < len(self.containers_read)
        if is_read_anew and CHANGES_A_VALUE.search(text):
            return NOT_COMPARED

        # A template that Jinja stumbles over while it works out constants is its own result.
        is_unrendered = outcome == repr(text) and "{{" in text
        if is_unrendered or any(re.search(left, text) and re.search(right, outcome) for left, right in OTHERWISE_IN_TINE):
            return NOT_COMPARED
        return outcome

    def render(self, text: str) -> str:
        from ansible import errors, template

        try:
            if self.gives_text:
                return repr(as_stored(self.templar.template(text)))
            return repr(self.templar.template(template.trust_as_template(text)))
        except errors.AnsibleUndefinedVariable:
            return "undefined"
        except Exception as error:
            return "<<Omit>>" if type(error).__name__ == "AnsibleValueOmittedError" else "error"


def as_stored(value: Any) -> Any:
    """Before 2.19 a result could hold tuples and kinds of string, which the next task saw as lists and strings."""
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, (list, tuple)):
        return [as_stored(item) for item in value]
    if isinstance(value, set):
        return "<set>"
    if isinstance(value, dict):
        return {key: as_stored(item) for key, item in value.items()}
    return value
