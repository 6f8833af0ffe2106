"""Put every role and playbook of the installed collections through `--syntax-check` and `--list-tasks` of both engines.

    python listings.py TINE

Run this with the Python that has ansible-core, and with ANSIBLE_COLLECTIONS_PATH set.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ansible.cli.playbook import PlaybookCLI

Outcome = tuple[int, str]


def playbooks(root: Path, scratch: Path) -> Iterator[Path]:
    for role in sorted(root.glob("*/*/roles/*/")):
        name = ".".join(role.parts[-4:-2] + (role.name,))
        playbook = scratch / f"{name}.yml"
        playbook.write_text(f"- hosts: all\n  roles: [{name}]\n")
        yield playbook
    for file in sorted(root.glob("*/*/playbooks/**/*.y*ml")):
        if re.search(r"(?m)^[- ] +(hosts|(ansible.builtin.)?import_playbook):", file.read_text(errors="replace")):
            yield file


def through_ansible(words: list[str]) -> Outcome:
    """In a fork, since importing ansible-core takes longer than most of these."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.dup2(writer, 1)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            PlaybookCLI.cli_executor(["ansible-playbook", *words])
        except SystemExit as end:
            sys.stdout.flush()
            os._exit(int(end.code or 0))
    os.close(writer)
    with open(reader) as output:
        text = output.read()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), text


def through_tine(words: list[str]) -> Outcome:
    ended = subprocess.run([sys.argv[1], "playbook", *words], capture_output=True, text=True)
    return ended.returncode, ended.stdout


def with_sorted_tags(text: str) -> str:
    """ansible-core prints a play's tags in an order that changes."""
    return re.sub(
        r"(?m)^(  play #.*TAGS: \[)(.*)\]", lambda found: f"{found[1]}{','.join(sorted(found[2].split(',')))}]", text
    )


def main() -> int:
    count = differing = 0
    with tempfile.TemporaryDirectory() as scratch:
        for playbook in playbooks(Path(os.environ["ANSIBLE_COLLECTIONS_PATH"], "ansible_collections"), Path(scratch)):
            count += 1
            for option in ("--syntax-check", "--list-tasks"):
                words = ["-i", "a,", str(playbook), option]
                (code, text), ours = through_ansible(words), through_tine(words)
                if (code, with_sorted_tags(text)) != ours:
                    differing += 1
                    print(f"{playbook} {option}: exit code {code} and {ours[0]}", flush=True)
                    break
                # A listing of tine's goes on past a missing module.
                if code:
                    break
    print(f"{count} roles and playbooks, of which {differing} differ")
    return 1 if differing or not count else 0


if __name__ == "__main__":
    sys.exit(main())
