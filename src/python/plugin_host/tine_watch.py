"""Notices what a plugin changes in an object, by comparing it with a copy."""
from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tine_compat as compat
import tine_compat_playbook as private


def copied(value: Any) -> Any:
    """Only containers are copied. All else is shared, and so is quick to compare."""
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [copied(item) for item in value]
    return set(value) if isinstance(value, set) else value


def differs(old: Any, new: Any) -> bool:
    """Equality would not do: it takes 1 for true, and a template for the same text without its trust."""
    if old is new:
        return False
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() != new.keys() or any(differs(item, new[key]) for key, item in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) != len(new) or any(map(differs, old, new))
    tags = compat.AnsibleTagHelper.tags
    return bool(type(old) is not type(new) or old != new or tags(old) != tags(new))


def changed_names(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in {**before, **now} if differs(before.get(name), now.get(name))]


class Watch:
    def __init__(self, read: Callable[[], dict[Any, Any]]) -> None:
        self.read = read
        self.before = copied(read())

    def take(self, closely: bool = True) -> tuple[dict[Any, Any], dict[Any, Any]] | None:
        """All entries as they were and as they are, if any has changed since the last call.

        Looking `closely` takes too long to be done for each host.
        """
        now = self.read()
        if not (differs(self.before, now) if closely else self.before != now):
            return None
        before, self.before = self.before, copied(now)
        return before, now


class KeywordWatch(Watch):
    """For a play, a role, a block or a task."""

    def __init__(self, item: Any) -> None:
        super().__init__(lambda: private.keywords_of(item))
        self.item = item

    def changes(self, closely: bool = True) -> dict[str, dict[str, Any]] | None:
        """The keywords that differ, `before` and `after`."""
        before, now = self.take(closely) or ({}, {})
        names = changed_names(before, now)
        # Reading a keyword may store its default.
        names = [name for name in names if name in before or not private.is_default(self.item, name, now[name])]
        if not names:
            return None
        return {"before": {name: before.get(name) for name in names}, "after": {name: now.get(name) for name in names}}
