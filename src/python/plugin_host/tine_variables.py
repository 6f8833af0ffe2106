"""tine's variables as Ansible's plugins expect them: not yet rendered, and with `hostvars`."""
from __future__ import annotations

import functools
from typing import Any

from ansible.inventory.host import Host
from ansible.parsing.dataloader import DataLoader
from ansible.vars.hostvars import HostVars
from tine_wire import tine

loader = DataLoader()
# What follows from the release that tine matches. See `surroundings` in `host.rs`.
matched: dict[str, Any] = {}
passwords: dict[str, str | None] = {}
# The items of a loop share a connection. It is closed when the session ends.
open_connections: list[Any] = []
# The variables that tine has sent, to this session or to the host before it. See `known.rs`.
known: dict[str, Any] = {}


class OtherHosts:
    """Stands in for both the inventory and the variable manager behind `hostvars`."""

    def __init__(self) -> None:
        self.fetched: dict[str, Any] = {}

    @functools.cached_property
    def hosts(self) -> dict[str, None]:
        return dict.fromkeys(tine.ask("host_names"))

    def variables_of(self, name: str) -> Any:
        if name not in self.fetched:
            self.fetched[name] = tine.ask("host_variables", host=name)
        return self.fetched[name]

    def get_host(self, name: Any) -> Any:
        exists = isinstance(name, str) and (name in self.hosts or self.variables_of(name) is not None)
        return Host(name, gen_uuid=False) if exists else None

    def get_vars(self, host: Any, include_hostvars: bool) -> Any:
        return self.variables_of(host.name)


def complete(variables: dict[str, Any]) -> dict[str, Any]:
    others = OtherHosts()
    variables["hostvars"] = HostVars(inventory=others, variable_manager=others, loader=loader)
    variables["vars"] = variables.copy()
    return variables


def current() -> dict[str, Any]:
    """The variables of the template or the task that is calling."""
    names, news = tine.ask("variables")
    known.update(news)
    return complete({name: known[name] for name in names})
