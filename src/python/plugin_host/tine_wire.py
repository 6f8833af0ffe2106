"""Values and calls on their way to and from tine. See `wire.rs` and `session.rs`."""
from __future__ import annotations

import base64
import datetime
import importlib
import json
import pickle
import re
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence, Set
from dataclasses import dataclass
from typing import Any

import tine_environment
from ansible import errors
from ansible.parsing.vault import EncryptedString, VaultHelper
from ansible.utils.vars import transform_to_native_types
from markupsafe import Markup
from tine_compat import (
    AnsibleTagHelper, Marker, MarkerError, Omit, Origin, SummaryBase, TrustedAsTemplate, UndefinedMarker,
    VaultedValue, format_exception_message, is_sensitive,
)
from tine_compat_secrets import installed_secrets
from tine_libraries import out_of_reach

KINDS = {
    "Undefined": errors.AnsibleUndefinedVariable,
    "Unreachable": errors.AnsibleConnectionFailure,
    "Parser": errors.AnsibleParserError,
    "Options": errors.AnsibleOptionsError,
}


def origin_at(file: str, line: int, column: int = 0) -> Any:
    place = {"path" if file.startswith("/") else "description": file}
    return Origin(**place, line_num=line or None, col_num=column or None)


def trusted(text: str, file: str, line: int, column: int) -> Any:
    return AnsibleTagHelper.tag(text, (TrustedAsTemplate(), origin_at(file, line, column)))


def in_zone(moment: str, zone: str) -> datetime.datetime:
    """`zone` is from `encode`, and never from a file or a host."""
    tzinfo, fold = pickle.loads(base64.b64decode(zone))
    return datetime.datetime.fromisoformat(moment).replace(tzinfo=tzinfo, fold=fold)


def is_in_zone(moment: datetime.datetime) -> bool:
    """Whether its zone is more than an offset."""
    zone = moment.tzinfo
    if type(zone) is datetime.timezone:
        return str(zone) != str(datetime.timezone(zone.utcoffset(None)))
    return zone is not None


DECODERS: dict[str, Callable[[Any], Any]] = {
    "$trusted": lambda parts: trusted(*parts),
    "$read": lambda parts: origin_at(*parts[1:]).tag(parts[0]),
    "$pairs": lambda pairs: {tuple(key) if isinstance(key, list) else key: value for key, value in pairs},
    "$tuple": tuple,
    "$markup": lambda parts: Markup(parts[0]),
    "$range": lambda parts: range(*parts),
    "$vault": lambda text: EncryptedString(ciphertext=text),
    "$decrypted": lambda parts: VaultedValue(ciphertext=parts[1]).tag(parts[0]),
    "$clock": datetime.time.fromisoformat,
    "$bytes": base64.b64decode,
    "$time": lambda text: (datetime.datetime if "T" in text else datetime.date).fromisoformat(text),
    "$zoned": lambda parts: in_zone(*parts),
    "$omit": lambda _: Omit,
}


def decode(line: bytes) -> Any:
    shared: dict[int, Any] = {}

    def untag(mapping: dict[str, Any]) -> Any:
        key = next(iter(mapping), "")
        if not key.startswith("$"):
            return mapping
        if key == "$shared":
            return shared.setdefault(*mapping[key])
        if key not in DECODERS:
            raise ValueError(f"tine has sent a value with the unknown tag '{key}'.")
        return DECODERS[key](mapping[key])

    return json.loads(line, object_hook=untag)


@dataclass
class Encoded:
    """What `encode` has had already."""

    json: Any


def as_data(value: Any) -> Any:
    """The nearest that data comes to an object such as a named tuple, an address or a path."""
    return [encode(item) for item in value] if isinstance(value, Sequence) else str(value)


def is_only_items(value: Any) -> bool:
    has_items = isinstance(value, (list, tuple, range, Set, Iterator, MappingView))
    return has_items and not hasattr(value, "_fields") and not hasattr(value, "n_fields")


PLAIN_TYPES = {str, int, float, bool, type(None), bytes, list, tuple, dict, datetime.date}
# What a project's plugins are imported as.
OWN_PLUGINS = ("ansible.plugins.", "ansible.legacy.")
DATA_TYPES = (str, int, float, bytes, list, tuple, range, Set, Mapping, datetime.date, datetime.time)


def becomes_text(value: Any) -> bool:
    known = (*DATA_TYPES, Sequence, Iterator, MappingView, EncryptedString, SummaryBase, Marker, Encoded)
    return not (isinstance(value, known) or value is None or value is Omit)


def has_own_kind(value: Any) -> bool:
    """Whether it would pass for data, and behaves in ways that data does not."""
    kind = type(value)
    if kind in PLAIN_TYPES or not isinstance(value, DATA_TYPES) or isinstance(value, MappingView):
        return False
    # ansible-core's own subclasses only carry tags, or render what is in them.
    is_tagged = kind.__module__.startswith(("ansible.", "tine_")) and not kind.__module__.startswith(OWN_PLUGINS)
    if isinstance(value, datetime.datetime) and (is_tagged or kind is datetime.datetime):
        return is_in_zone(value)
    if isinstance(value, datetime.time) and (is_tagged or kind is datetime.time):
        return value.tzinfo is not None
    return isinstance(value, Set) or not is_tagged


def encode(value: Any, encode_object: Callable[[Any], Any] = as_data) -> Any:
    """Only a template has objects, and gives an `encode_object` of its own."""
    if isinstance(value, Marker):
        value.trip()
    if encode_object is not as_data and has_own_kind(value):
        return encode_object(value)
    if isinstance(value, str):
        if vaulted := VaultedValue.get_tag(value):
            return {"$decrypted": [value, vaulted.ciphertext]}
        if not TrustedAsTemplate.is_tagged_on(value):
            return value
        origin = Origin.get_tag(value) or Origin(description="<plugin>")
        return {"$trusted": [value, origin.path or origin.description, origin.line_num, origin.col_num]}
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, EncryptedString):
        return {"$vault": VaultHelper.get_ciphertext(value, with_tags=False)}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: encode(item, encode_object) for key, item in value.items()}
        return {"$pairs": [[encode(key), encode(item, encode_object)] for key, item in value.items()]}
    if isinstance(value, bytes):
        return {"$bytes": base64.b64encode(value).decode()}
    if isinstance(value, datetime.datetime) and is_in_zone(value):
        return {"$zoned": [value.isoformat(), base64.b64encode(pickle.dumps((value.tzinfo, value.fold))).decode()]}
    if isinstance(value, datetime.date):
        return {"$time": value.isoformat()}
    if isinstance(value, datetime.time):
        return {"$clock": value.replace(tzinfo=None).isoformat()}
    if isinstance(value, SummaryBase):
        return encode(transform_to_native_types(value))
    if value is Omit:
        return {"$omit": None}
    if is_only_items(value):
        items = [encode(item, encode_object) for item in value]
        return {"$tuple": items} if isinstance(value, tuple) and encode_object is not as_data else items
    return value.json if isinstance(value, Encoded) else encode_object(value)


def describe(error: BaseException) -> dict[str, str | bool]:
    if isinstance(error, MarkerError) and isinstance(error.source, UndefinedMarker):
        return {"error": str(error), "kind": "Undefined"}
    kind = next((name for name, known in KINDS.items() if isinstance(error, known)), "General")
    # tine names the plugin itself.
    message = re.sub(r"^The (filter|test|lookup) plugin '.*?' failed: ", "", format_exception_message(error))
    message = out_of_reach.explain(message) or type(error).__name__
    return {"error": message, "kind": kind, "hides_source": is_sensitive(error)}


def describe_end(end: SystemExit | KeyboardInterrupt) -> dict[str, Any]:
    """What would have ended the process."""
    if isinstance(end, KeyboardInterrupt):
        return {"error": "User interrupted execution", "kind": "Interrupted"}
    status = end.code or 0
    if not isinstance(status, int):
        sys.stderr.write(f"{status}\n")
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    return {"error": f"A plugin has exited with status {status:d}.", "kind": "Exit", "status": int(status)}


def import_the_rest() -> None:
    """Filters, tests and lookups can do without these, which import much of ansible-core."""
    for name in ("tine_actions", "tine_callbacks", "tine_inventory", "tine_maintenance"):
        importlib.import_module(name)


class Hangup(SystemExit):
    """tine is through with this session."""


class Tine:
    """The other side of this session."""

    def __init__(self) -> None:
        self.verbs: dict[str, Callable[..., Any]] = {}
        # The verbs that have been called in this process.
        self.called: set[str] = set()
        self.is_answering = False
        self.secrets = installed_secrets()
        # A plugin's threads may all read its variables.
        self.turn = threading.RLock()

    def connect(self, connection: socket.socket) -> None:
        self.stream = connection.makefile("rwb")

    def verb(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Makes a function one that tine can call."""
        self.verbs[function.__name__] = function
        return function

    def send(self, message: dict[str, Any]) -> None:
        if secrets := self.secrets.news():
            message["secrets"] = secrets
        if changes := tine_environment.news():
            message["environment"] = encode(changes)
        self.write(message)

    def write(self, message: dict[str, Any]) -> None:
        self.stream.write(json.dumps(message).encode() + b"\n")
        self.stream.flush()

    def receive(self) -> Any:
        line = self.stream.readline()
        if not line:
            raise Hangup
        message = decode(line)
        self.secrets.learn(message.pop("secrets", []))
        tine_environment.learn(message.pop("environment", []))
        return message

    def answer(self, message: dict[str, Any]) -> None:
        was_answering, self.is_answering = self.is_answering, True
        try:
            self.called.add(message["call"])
            if "places" in message:
                self.called.add("set_places")
                self.verbs["set_places"](**message["places"])
            if message["call"] not in self.verbs:
                import_the_rest()
            if message["call"] not in self.verbs:
                raise ValueError(f"tine has called the unknown verb '{message['call']}'.")
            reply: dict[str, Any] = {"return": encode(self.verbs[message["call"]](**message["args"]))}
        except Hangup:
            raise
        except (SystemExit, KeyboardInterrupt) as end:
            reply = describe_end(end)
        except Exception as error:
            reply = describe(error)
        finally:
            self.is_answering = was_answering
        self.send(reply)

    def ask(self, verb: str, /, **args: Any) -> Any:
        with self.turn:
            self.send({"call": verb, "args": encode(args)})
            while "call" in (message := self.receive()):
                self.answer(message)
        if "error" in message:
            raise KINDS.get(message["kind"], errors.AnsibleError)(message["error"])
        return message["return"]


tine = Tine()
