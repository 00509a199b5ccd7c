"""Converged tasks for iptables and firewalld, beside Ansible."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rig import show

WITH_FIREWALL = Path(__file__).resolve().parent.parent / "scripts" / "with-firewall"

# It fails outside the host's network namespace, so that a wrong connection cannot reach this machine's own rules.
GUARD = {"raw": "isolated", "changed_when": False}


@contextlib.contextmanager
def firewall_host() -> Iterator[str]:
    """The SSH configuration of a host, box, whose firewall is its own."""
    describe_and_wait = ["sh", "-c", "printenv TEST_SSH_CONFIG && cat"]
    with subprocess.Popen([WITH_FIREWALL, *describe_and_wait], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as started:
        if not (config := started.stdout.readline().strip()):
            sys.exit("the host did not start")
        yield config


def iptables_tasks(n: int) -> list[dict[str, Any]]:
    chain = f"SITE{n}"
    return [{"iptables": options} for options in [
        {"chain": chain, "chain_management": True},
        {"chain": chain, "ctstate": ["ESTABLISHED", "RELATED"], "jump": "ACCEPT"},
        {"chain": chain, "protocol": "tcp", "destination_port": str(8000 + n), "jump": "ACCEPT", "comment": "web"},
        {"chain": "INPUT", "source": f"192.0.2.{n}", "jump": chain},
    ]]


def firewalld_tasks(n: int) -> list[dict[str, Any]]:
    return [{"firewalld": options | {"state": "enabled", "permanent": True, "immediate": True}} for options in [
        {"service": ["http", "https", "dns", "ntp", "smtp"][n]},
        {"port": f"{8000 + n}/tcp"},
        {"source": f"192.0.2.{n}", "zone": "internal"},
        {"rich_rule": f"rule family=ipv4 source address=198.51.100.{n} service name=ssh accept"},
    ]]


def firewalls(bench: Any) -> None:
    """20 converged tasks for iptables, and 20 for firewalld, in a network namespace of their own."""
    with firewall_host() as config:
        inventory = bench.write("hosts.ini", f"box ansible_user=root ansible_ssh_common_args='-F {config}'\n")
        subprocess.run(["ssh", "-nF", config, "root@box", "start-firewalld"], check=True)
        for work, tasks_for in [("iptables", iptables_tasks), ("firewalld", firewalld_tasks)]:
            tasks = [GUARD, *(task for n in range(5) for task in tasks_for(n))]
            playbook = bench.write("firewalls.yml", json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
            bench.play("goplay", playbook, "-i", inventory)
            timings = bench.race(playbook, "-i", inventory)
            if any("changed=0" not in timing.output for timing in timings.values()):
                sys.exit(f"{work}: a runner changed the converged firewall")
            show(f"{work}, 20 converged tasks", timings)
