"""The plugin host: sets ansible-core up once, and forks each session that tine asks for."""
from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import locale
import os
import random
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import tine_compat as compat
import tine_compiled  # noqa: F401
import tine_environment
import tine_holders
import tine_inspection  # noqa: F401
import tine_libraries
import tine_sockets
import tine_untrusted
from ansible import constants
from ansible.parsing.vault import VaultSecret, VaultSecretsContext
from ansible.plugins import loader as plugin_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.display import Display
from ansible.utils.path import unfrackpath
from tine_meddling import meddling
from tine_output import STORAGE_FAULTS
from tine_sessions import Lobby
from tine_templating import is_untouched, load_plugin
from tine_unread import forget
from tine_variables import loader, matched, passwords
from tine_wire import Hangup, decode, import_the_rest, tine

# What Ansible's options are when the command line does not have them.
NOT_GIVEN = {
    **dict.fromkeys(("args", "extra_vars"), ()),
    **dict.fromkeys(("become_user", "start_at_task", "subset", "timeout")),
    **dict.fromkeys(("ask_pass", "ask_vault_pass", "become_ask_pass"), False),
    **dict.fromkeys(("flush_cache", "listhosts", "listtags", "listtasks", "step", "syntax"), False),
}

# ansible-core imports these only when a task runs, and not every release has them all.
# Paramiko alone, where it is installed, takes longer than most tasks.
USED_BY_EVERY_ACTION = ("executor.task_executor", "module_utils.compat.paramiko")
# Loading a plugin parses its manual, which has its options.
USUAL_PLUGINS = (("connection", "ssh"), ("connection", "local"), ("shell", "sh"), ("become", "sudo"))

# See `Order` in `host.rs`.
ORDERS: dict[bytes, Callable[[], object]] = {b"p": tine_holders.stop_daemons, b"r": tine_holders.close_all}


def notice(kind: str, summary: Any) -> None:
    details = compat.details_of_deprecation(summary) if kind == "deprecation" else None
    tine.ask("notice", kind=kind, message=compat.message_of(summary), details=details)
    # A cache plugin only warns of a full disk, while it handles the exception.
    cause = sys.exc_info()[1]
    if isinstance(cause, OSError) and cause.errno in STORAGE_FAULTS:
        tine.ask("notice", kind="loss", message=str(cause))


@tine.verb
def set_places(basedir: str, collections: list[str], plugins: list[str]) -> None:
    loader.set_basedir(basedir)
    if [os.path.join(folder, "collections") for folder in collections] != AnsibleCollectionConfig.playbook_paths:
        AnsibleCollectionConfig.playbook_paths = collections
    for folder in dict.fromkeys(plugins):
        plugin_loader.add_all_plugin_dirs(folder)


def follow_matched_release() -> None:
    compat.set_version_for_collections(matched["version"])
    if not matched["finds_secrets"]:
        tine.secrets.heed_only_requests()
    if not matched["needs_trust"]:
        tine_untrusted.watch_templar()

    constants.COLLECTIONS_PATHS = matched["collections"]
    if users := matched["users"]:
        tine_libraries.borrow(**users)
        # Plugins must come from the same collections as modules.
        if constants.COLLECTIONS_SCAN_SYS_PATH:
            constants.COLLECTIONS_PATHS += users["folders"]
        constants.COLLECTIONS_SCAN_SYS_PATH = False


def set_up(
    kept: Callable[..., Any], options: dict[str, Any], argv: list[str], logins: dict[str, Any], secrets: list[Any],
    surroundings: dict[str, Any], **_: Any,
) -> None:
    with contextlib.suppress(locale.Error):
        locale.setlocale(locale.LC_ALL, "")
    sys.argv = argv
    matched.update(surroundings)
    follow_matched_release()

    sources = options.get("inventory") or constants.DEFAULT_HOST_LIST
    options["inventory"] = [source if "," in source else unfrackpath(source, follow=False) for source in sources]
    tags = {"tags": constants.TAGS_RUN or ["all"], "skip_tags": constants.TAGS_SKIP}
    compat.set_command_line({**NOT_GIVEN, **tags, **options})
    Display().verbosity = options["verbosity"]

    plugin_loader.init_plugin_loader()
    # Looking for any plugin reads the built-in redirects. Parsing them takes a fifth of the start, and of the memory.
    compat.import_builtin_collection(lambda text, parse: kept("redirects", text, parse))
    for folder in options["module_path"] or []:
        plugin_loader.module_loader.add_directory(folder)

    vault_secrets = [(vault_id, VaultSecret(password)) for vault_id, password in secrets]
    VaultSecretsContext.initialize(VaultSecretsContext(vault_secrets))
    loader.set_vault_secrets(vault_secrets)
    passwords.update(logins)


def serve_guest(connection: int, *outputs: int) -> None:
    for output, stream in zip(outputs, (sys.stdout, sys.stderr)):
        stream.flush()
        os.dup2(output, stream.fileno())
        os.close(output)

    with socket.socket(fileno=connection) as guest, contextlib.suppress(Hangup):
        tine.connect(guest)
        tine_holders.lifelines["guest"] = connection
        tine.write({"process": os.getpid()})
        while True:
            tine.answer(tine.receive())


def run_session(line: socket.socket) -> NoReturn:
    try:
        # The host's own exit handlers would remove its temporary folder.
        atexit._clear()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # Collecting what the host has made would copy all its pages.
        gc.freeze()
        tine_holders.lifelines["lobby"] = line.fileno()
        compat.redirect_display(lambda text: tine.ask("notice", kind="text", message=text), notice)

        while files := tine_sockets.receive_files(line):
            serve_guest(*files)
            if not is_untouched():
                break
            tine.stream.close()
            forget()
            random.seed()
            line.sendall(b"\n")
    finally:
        with contextlib.suppress(Exception):
            if connections := sys.modules.get("tine_connections"):
                tine_holders.begin_closing()
                connections.of_task.release()
        with contextlib.suppress(Exception):
            loader.cleanup_all_tmp_files()
        os._exit(0)


def import_ahead(kind: str, name: str) -> None:
    """Any error or warning comes up again in the session that needs the plugin."""
    gc.disable()
    with (
        contextlib.suppress(Exception, SystemExit), open(os.devnull, "w") as nowhere,
        contextlib.redirect_stdout(nowhere), contextlib.redirect_stderr(nowhere),
    ):
        if kind == "action":
            import_the_rest()
            for name_of_module in USED_BY_EVERY_ACTION:
                # The executor's imports end the process if the locale is not UTF-8.
                with contextlib.suppress(ImportError, SystemExit):
                    importlib.import_module(f"ansible.{name_of_module}")
            for usual in USUAL_PLUGINS:
                load_plugin(*usual)
        if kind == "library":
            importlib.import_module(name)
        else:
            load_plugin(kind, name)
    meddling.has_new_plugin = False
    gc.freeze()
    gc.enable()


class Surroundings:
    """What the host has been told by its guests, and hands down to its sessions."""

    def __init__(self) -> None:
        self.places: dict[str, Any] = {}
        self.secrets: set[str] = set()

    def catch_up(self, greeting: dict[str, Any]) -> bool:
        has_moved = greeting["places"] != self.places
        if has_moved:
            self.places = greeting["places"]
            set_places(**self.places)

        secrets = [secret for secret in greeting["secrets"] if secret not in self.secrets]
        self.secrets.update(secrets)
        tine.secrets.learn(secrets)
        return has_moved or bool(secrets)


def main(orders: socket.socket, first_line: bytes, kept: Callable[..., Any]) -> None:
    # Ctrl-C and a lost terminal are for tine, whose end is ours.
    signal.signal(signal.SIGINT, lambda *_: None)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: None)
    listener = socket.socket(fileno=(tine_sockets.receive_files(orders) or sys.exit())[0])
    set_up(kept, **decode(first_line))
    tine_environment.take_as_told()
    gc.freeze()
    gc.enable()

    lobby = Lobby(orders, listener, Surroundings().catch_up, import_ahead, run_session)
    try:
        while order := lobby.serve():
            ORDERS[order]()
            with contextlib.suppress(OSError):
                orders.sendall(order)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        lobby.end_sessions(spared=set(tine_holders.holders().values()))
        tine_holders.close_all()
    # tine waits for this end, and freeing every object would take as long as a small play.
    atexit._run_exitfuncs()
    os._exit(0)
