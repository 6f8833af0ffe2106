#!/usr/bin/env python3
"""Compare the options in each `--help` of ansible-core with those in tine's. Run it with ansible-core's Python.

    flags.py TINE
"""
import argparse
import importlib
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

CLASSES = {
    "run": "adhoc.AdHocCLI", "config": "config.ConfigCLI", "console": "console.ConsoleCLI", "doc": "doc.DocCLI",
    "galaxy": "galaxy.GalaxyCLI", "inventory": "inventory.InventoryCLI", "playbook": "playbook.PlaybookCLI",
    "pull": "pull.PullCLI", "vault": "vault.VaultCLI",
}


def options(text):
    """Those that start a line of the help, or that clap names as aliases."""
    heads = re.findall(r"^ {2,6}(-\S.*?)(?:  |$)", text, re.M) + re.findall(r"\[alias(?:es)?: ([^\]]*)\]", text)
    return {option for head in heads for option in re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", head)}


def helps(words, parser):
    yield words, parser.format_help()
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, inner in action.choices.items():
                yield from helps([*words, word], inner)


def all_helps():
    for verb, path in CLASSES.items():
        module, name = path.split(".")
        command = getattr(importlib.import_module(f"ansible.cli.{module}"), name)([verb, "-h"])
        command.init_parser()
        yield from helps([verb], command.parser)


def missing(words, text):
    own = subprocess.run([sys.argv[1], *words, "--help"], capture_output=True, text=True, check=True).stdout
    assert "--help" in options(text)
    return [f"{' '.join(words)} lacks {option}" for option in sorted(options(text) - options(own))]


with ThreadPoolExecutor(2) as pool:
    faults = list(pool.map(lambda pair: missing(*pair), all_helps()))
print(*sum(faults, []), f"{len(faults)} commands compared", sep="\n")
sys.exit(any(faults))
