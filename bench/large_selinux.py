"""The modules that edit an SELinux policy, beside Ansible."""

from typing import Any

from contest import Work, on_machine
from large_inputs import scaled
from machine import TEST_BEDS


def large_selinux(bench: Any) -> None:
    """The modules for SELinux's ports, file contexts and booleans, on a small policy with a thousand rules of the host's own."""
    many, anyway = scaled(1000), {"ignore_selinux_state": True}
    ports = {"community.general.seport": anyway | {"ports": [str(40000 + n) for n in range(many // 10)], "proto": "tcp", "setype": "http_port_t"}}
    context = {"community.general.sefcontext": anyway | {"target": "/srv/new(/.*)?", "setype": "web_t"}}
    boolean = {"ansible.posix.seboolean": anyway | {"name": "web_can_connect", "state": True, "persistent": True}}
    with on_machine(bench) as contest:
        contest.play("goplay", {"script": str(TEST_BEDS / "policy_store.sh")})
        contest.shell(f"seq {many} | sed 's|.*|fcontext -a -t web_t /srv/site&|' | semanage import; cp -a /var/lib/selinux/tiny /srv/store")
        restore = "rm -r /var/lib/selinux/tiny; cp -a /srv/store /var/lib/selinux/tiny; semodule --noreload --build"
        for name, task in {f"sefcontext, {many:,} rules": context, f"seport, {many // 10:,} ports": ports, f"seboolean, {many:,} rules": boolean}.items():
            contest.time([Work(f"{name}, first", restore, task), Work(f"{name}, converged", "true", task)])
