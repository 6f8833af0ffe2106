"""Manage Windows hosts with ansible-core and with tine. They are twin lab hosts with PowerShell for Linux. Needs root.

    kept       tasks share a connection, and none meets what another has left in it
    modules    modules, files, facts, `runas` and `async`, over psrp, winrm and ssh
    dropped    a kept connection is lost, and a task is given up
    reboot     win_reboot
    endings    no shell stays open, however the run ends
    converge   `tine apply` waits, locks, reboots and repeats an upload
    bench      twenty tasks over psrp; only on request
    wine       modules that call Win32, with PowerShell for Windows under Wine; only on request, and alone
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from twin_hosts import CORE, TINE, Twins, eventually, expect, main, on, reference, report_ratio

HERE = Path(__file__).resolve().parent
APPLY = ("apply", "-e", "seconds=0", "-e", "tine_lock_dir=/srv/win")
LOCK = "/srv/win/tine.lock"
PR_SET_CHILD_SUBREAPER = 36


def status(host: int = TINE) -> Any:
    return json.loads(on(host, """python3 -c 'import urllib.request as r; print(r.urlopen("http://127.0.0.1:5985").read().decode())'"""))


def expect_no_shell() -> None:
    expect(not status()["open"], "A shell is left open.")


def kept(twins: Twins) -> None:
    before = status()["opened"]
    twins.compare("kept.yml")
    after = status()
    expect((after["opened"] - before, after["open"]) == (2, 0), f"Two shells should have come and gone: {after}")


def modules(twins: Twins) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: twins.compare("modules.yml", "--limit", host), ("psrp", "winrm", "ssh")))
    expect_no_shell()


def dropped(twins: Twins) -> None:
    twins.run(TINE, "playbook", "dropped.yml")
    expect_no_shell()


def reboot(twins: Twins) -> None:
    twins.compare("reboot.yml")
    expect_no_shell()


def endings(twins: Twins) -> None:
    twins.check_endings(lambda: status()["open"], "wait.yml", "--limit", "psrp,winrm")


def converge(twins: Twins) -> None:
    waiting_and_rebooting(twins)
    locking(twins)
    uploading(twins)


def waiting_and_rebooting(twins: Twins) -> None:
    on(TINE, "mkdir -p '/run/registry/SOFTWARE/Microsoft/Windows/CurrentVersion/Component Based Servicing/RebootPending'")
    on(TINE, "systemctl stop wsman && systemd-run -q --on-active=6 --timer-property=AccuracySec=1ms systemctl start wsman")
    output = twins.run(TINE, *APPLY, "wait.yml", "--limit", "winrm", "--wait", "60", status=3)
    expect("It is up after" in output, output)
    output = twins.run(TINE, *APPLY, "wait.yml", "--limit", "winrm", "--reboot")
    expect("Rebooting." in output, output)
    expect_no_shell()


def locking(twins: Twins) -> None:
    first = twins.start(TINE, *APPLY, "wait.yml", "--limit", "psrp", "-e", "seconds=100")
    try:
        eventually(lambda: on(TINE, f"cat {LOCK}"), "the host is locked", 60)
        output = twins.run(TINE, *APPLY, "wait.yml", "--limit", "ssh", status=4)
        expect("ssh is busy: root@" in output, output)
    finally:
        first.terminate()
    twins.finish(first, status=99)
    expect(not on(TINE, f"cat {LOCK}"), "The lock has not been given back.")

    on(TINE, f"echo 'other a controller that has vanished' >{LOCK} && touch -d '3 minutes ago' {LOCK}")
    twins.run(TINE, *APPLY, "wait.yml", "--limit", "psrp")
    expect_no_shell()


def uploading(twins: Twins) -> None:
    # On Linux, .NET takes a locked file for one that is in use.
    on(TINE, "echo old >/srv/win/busy && chown win /srv/win/busy && systemd-run -q -u scanner flock /srv/win/busy sleep 200")
    process = twins.start(TINE, *APPLY, "upload.yml")
    expect(any("met a file in use" in line for line in process.stdout or ()), "No upload was repeated.")
    on(TINE, "systemctl stop scanner")
    twins.finish(process)
    expect(on(TINE, "cat /srv/win/busy") == "new", "The file has not arrived.")


def bench(twins: Twins) -> None:
    # The CPU of processes that outlive their parents counts too, if they fall to this one.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)

    def cpu_of_both_sides(host: int) -> float:
        before = status(host)["cpu"]
        controller = twins.measure(host, "twenty.yml")[1]
        time.sleep(1)
        try:
            while (orphan := os.wait3(os.WNOHANG))[0]:
                controller += sum(orphan[2][:2])
        except ChildProcessError:
            pass
        return float(controller + status(host)["cpu"] - before)

    report_ratio("CPU of twenty tasks", cpu_of_both_sides(CORE), cpu_of_both_sides(TINE), 1.8)


def wine(twins: Twins) -> None:
    # Wine has no writer for debug symbols, so both engines get a copy of this file that asks for none.
    [original] = twins.core.parent.glob("lib/*/site-packages/ansible/module_utils/powershell/Ansible.ModuleUtils.AddType.psm1")
    for host in (CORE, TINE):
        folder = twins.work / str(host) / "module_utils"
        folder.mkdir()
        (folder / original.name).write_text(original.read_text().replace("($code_ms, $pdb_ms)", "($code_ms)"))
    twins.compare("modules.yml")
    expect_no_shell()


if "wine" in sys.argv[2:]:
    os.environ["LAB_FAMILY"] = "wine"
    main(HERE / "wine", __doc__, lambda: [reference("windows-powershell").parent], {"wine": wine})

PARTS = (kept, modules, dropped, reboot, endings, converge, bench)
main(HERE, __doc__, lambda: [reference("powershell").parent], {part.__name__: part for part in PARTS})
