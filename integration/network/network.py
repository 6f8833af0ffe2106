"""Manage network devices with ansible-core and with tine, on twin hosts. Needs root.

    cli       network_cli against FRR
    api       netconf against netconfd, and httpapi against a mock
    endings   no daemon and no login stays, however the run ends
    bench     twenty commands over network_cli; only on request
"""

from __future__ import annotations

from pathlib import Path

from twin_hosts import CORE, LAB_DIR, TINE, Twins, eventually, expect, main, on, output_of, report_ratio

HERE = Path(__file__).resolve().parent


def packages() -> list[Path]:
    """The hosts reach no mirror, so what they lack is fetched here."""
    folder = LAB_DIR / "engines/routers"
    if not (folder / "ready").exists():
        (folder / "partial").mkdir(parents=True, exist_ok=True)
        places = [f"-oDir::State::status={LAB_DIR}/image/var/lib/dpkg/status", f"-oDir::Cache::archives={folder}"]
        output_of("apt-get", "-qq", "update")
        output_of("apt-get", "-qqy", *places, "--download-only", "--no-install-recommends", "install", "frr", "netconfd")
        (folder / "ready").touch()
    return [folder]


def logins() -> int:
    return int(on(TINE, "pgrep -c -u router vtysh || true"))


def expect_nothing_left(twins: Twins) -> None:
    sockets = list((twins.work / str(TINE) / ".ansible/pc").glob("[!.]*"))
    expect(not sockets, f"Daemons are left: {sockets}")
    eventually(lambda: not logins(), "the router has no login", 5)


def cli(twins: Twins) -> None:
    twins.compare("cli.yml")
    expect_nothing_left(twins)
    counts = [on(host, "journalctl -u ssh | grep -c 'Accepted publickey for router'") for host in (CORE, TINE)]
    expect(counts[0] == counts[1], f"ansible-core and tine have logged in {counts} times.")


def api(twins: Twins) -> None:
    twins.compare("api.yml")
    expect_nothing_left(twins)


def endings(twins: Twins) -> None:
    twins.run(TINE, "playbook", "endings.yml", "-e", "last='show nonsense'", "-e", "seconds=0", status=2)
    expect_nothing_left(twins)
    twins.check_endings(logins, "endings.yml")
    expect_nothing_left(twins)


def bench(twins: Twins) -> None:
    # As in the other benchmarks, the first run is not counted.
    for host in (CORE, TINE):
        twins.run(host, "playbook", "twenty.yml")
    report_ratio("Twenty commands", twins.measure(CORE, "twenty.yml")[0], twins.measure(TINE, "twenty.yml")[0], 3)


main(HERE, __doc__, packages, {"cli": cli, "api": api, "endings": endings, "bench": bench})
