"""Keeps Python's secrets in step with tine's. See `tine_compat`."""
from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Iterable
from typing import Any

import ansible
from ansible.utils.display import Display

CORE = os.path.join(os.path.dirname(ansible.__file__), "")
# The files of ansible-core that register a secret for somebody else: a module, or the filter of that name.
GO_BETWEENS = (f"{CORE}_internal/_task.py", f"{CORE}plugins/filter/core.py")
INTERFACE = (f"{CORE}module_utils/secrets.py", f"{CORE}module_utils/_internal/_secrets.py")


class Secrets:
    """For a release that knows nothing of secrets."""

    def __init__(self) -> None:
        self.forms: set[str] = set()

    def learn(self, secrets: list[str]) -> None:
        for secret in secrets:
            self.forms.update((secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]))

    def news(self) -> list[str]:
        return []

    def pass_on(self, secrets: list[str]) -> None:
        """For the news of a fork, which tine has yet to hear."""

    def heed_only_requests(self) -> None:
        """Passwords, and what comes from a vault, are then no secrets unless somebody asks for that."""

    def guard_display(self) -> None:
        """For callbacks, whose output does not pass through tine."""

        def display(msg: Any, *args: Any, **named: Any) -> None:
            # Looked up each time, since a callback such as ansible-runner's wraps the class's method.
            Display.display(Display(), self.mask(msg) if isinstance(msg, str) else msg, *args, **named)

        Display().display = display

    def mask(self, text: str) -> str:
        """Secrets that overlap or touch get one placeholder."""
        present = [form for form in self.forms if form in text]
        masked = []
        hidden_until = -1
        for start, end in sorted(span for form in present for span in spans(form, text)):
            if start > hidden_until:
                masked += [text[max(hidden_until, 0):start], "$REDACTED$"]
            hidden_until = max(hidden_until, end)
        return "".join(masked) + text[max(hidden_until, 0):]


def spans(part: str, text: str) -> Iterable[tuple[int, int]]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start, start + len(part)


class SharedSecrets(Secrets):
    """For a release that has a list of its own, and masks by itself."""

    def __init__(self, masker: Any) -> None:
        self.masker = masker
        self.tracker = masker.track_new_secrets()
        self.unsent: set[str] = set()

    def learn(self, secrets: list[str]) -> None:
        if secrets:
            self.masker.register_secret_texts(secrets)
            self.unsent |= self.tracker.flush().difference(secrets)

    def news(self) -> list[str]:
        news = self.unsent | self.tracker.flush()
        self.unsent = set()
        return list(news)

    def pass_on(self, secrets: list[str]) -> None:
        self.learn(secrets)
        self.unsent.update(secrets)

    def heed_only_requests(self) -> None:
        own_register = self.masker.register_secret_texts

        def register(secrets: Iterable[str]) -> None:
            caller: Any = sys._getframe(1)
            while caller.f_code.co_filename in INTERFACE:
                caller = caller.f_back
            if caller.f_code.co_filename in GO_BETWEENS or not caller.f_code.co_filename.startswith(CORE):
                own_register(secrets)

        self.masker.register_secret_texts = register

    def guard_display(self) -> None:
        pass


def installed_secrets() -> Secrets:
    with contextlib.suppress(ImportError):
        from ansible.module_utils._internal._secrets import _secret_masker

        return SharedSecrets(_secret_masker)
    return Secrets()
