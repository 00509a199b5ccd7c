"""The modules iptables and firewalld, beside Ansible."""

import contextlib
from collections.abc import Iterator
from typing import Any

from contest import Contest, Task, Work
from large_inputs import scaled
from rig import beside

# It fails outside the host's network namespace, so that a wrong connection cannot reach this machine's own rules.
GUARD = {"raw": "isolated", "changed_when": False}


@contextlib.contextmanager
def firewall_host(bench: Any) -> Iterator[Contest]:
    """A host whose firewall is its own."""
    with beside("with-firewall", variables=["TEST_SSH_CONFIG"]) as (config,):
        inventory = bench.write("hosts.ini", f"box ansible_user=root ansible_ssh_common_args='-F {config}'\n")
        yield Contest(bench, ["-i", inventory], {"pre_tasks": [GUARD]})


def iptables_tasks(n: int) -> list[Task]:
    chain = f"SITE{n}"
    return [{"iptables": options} for options in [
        {"chain": chain, "chain_management": True},
        {"chain": chain, "ctstate": ["ESTABLISHED", "RELATED"], "jump": "ACCEPT"},
        {"chain": chain, "protocol": "tcp", "destination_port": str(8000 + n), "jump": "ACCEPT", "comment": "web"},
        {"chain": "INPUT", "source": f"192.0.2.{n}", "jump": chain},
    ]]


def firewalld_tasks(n: int) -> list[Task]:
    return [{"firewalld": options | {"state": "enabled", "permanent": True, "immediate": True}} for options in [
        {"service": ["http", "https", "dns", "ntp", "smtp"][n]},
        {"port": f"{8000 + n}/tcp"},
        {"source": f"192.0.2.{n}", "zone": "internal"},
        {"rich_rule": f"rule family=ipv4 source address=198.51.100.{n} service name=ssh accept"},
    ]]


def firewalls(bench: Any) -> None:
    """20 converged tasks for iptables, and 20 for firewalld, in a network namespace of their own."""
    with firewall_host(bench) as contest:
        contest.shell("start-firewalld")
        for name, tasks_for in [("iptables", iptables_tasks), ("firewalld", firewalld_tasks)]:
            contest.converged(name, [task for n in range(5) for task in tasks_for(n)])


def large_firewalls(bench: Any) -> None:
    """iptables and firewalld, in a network namespace with thousands of rules."""
    many = scaled(5000)
    chain = f"{{ echo '*filter'; seq {many} | sed 's|.*|-A FORWARD -p tcp --dport & -j ACCEPT|'; echo COMMIT; }} | iptables-restore"
    rule = {"iptables": {"chain": "FORWARD", "protocol": "udp", "destination_port": "53", "jump": "ACCEPT"}}
    zone = (f"{{ echo '<zone>'; seq 2 2 {many * 2 // 5} | sed 's|.*|<port port=\"&\" protocol=\"tcp\"/>"
            "<rule><port port=\"&\" protocol=\"udp\"/><accept/></rule>|'; echo '</zone>'; } >/etc/firewalld/zones/public.xml")
    with firewall_host(bench) as contest:
        contest.time([
            Work(f"iptables, {many:,} rules, first", chain, rule),
            Work(f"iptables, {many:,} rules, converged", "true", rule),
            Work(f"iptables, flushing {many:,} rules", chain, {"iptables": {"chain": "FORWARD", "flush": True}}),
        ])
        contest.shell("mkdir -p /etc/firewalld/zones")
        entries = {"port": "53/udp", "rich_rule": "rule service name=dns accept"}
        for kind, entry in entries.items():
            task = {kind: entry, "state": "enabled", "permanent": True, "offline": True}
            name = f"firewalld, offline, a {kind} among {many * 2 // 5:,} rules"
            contest.time([
                Work(f"{name}, first", zone, {"firewalld": task}),
                Work(f"{name}, converged", "true", {"firewalld": task}),
                Work(f"{name}, removing", f"firewall-offline-cmd --add-{kind.replace('_', '-')}='{entry}'", {"firewalld": task | {"state": "disabled"}}),
            ])
        contest.shell("start-firewalld")
        for kind, entry in entries.items():
            task = {"firewalld": {kind: entry, "state": "enabled", "permanent": True, "immediate": True}}
            contest.time([
                Work(f"firewalld, a {kind} among {many * 2 // 5:,} rules, first", f"{zone}; firewall-cmd --reload", task),
                Work(f"firewalld, a {kind} among {many * 2 // 5:,} rules, converged", "true", task),
            ])
