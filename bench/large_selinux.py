"""The modules for SELinux, beside Ansible, on an emulated kernel."""

from dataclasses import replace
from typing import Any

from contest import Contest, Work
from large_inputs import scaled
from rig import beside


def large_selinux(bench: Any) -> None:
    """The modules for SELinux, on an emulated machine with a thousand rules of its own. Each change rebuilds the policy, which takes minutes."""
    many = scaled(1000)
    ports = {"community.general.seport": {"ports": [str(40000 + n) for n in range(many // 10)], "proto": "tcp", "setype": "http_port_t"}}
    context = {"community.general.sefcontext": {"target": "/srv/new(/.*)?", "setype": "httpd_sys_content_t"}}
    with beside("with-selinux", variables=["TEST_INVENTORY"]) as (inventory,):
        contest = Contest(replace(bench, repeat=1), ["-i", inventory], {"become": True})
        contest.shell(f"{{ seq {many} | sed 's|.*|fcontext -a -t httpd_sys_content_t /srv/site&|'; "
                      f"seq 40000 {39999 + many // 10} | sed 's|.*|port -a -t http_port_t -p tcp &|'; }} | semanage import")
        contest.time([
            Work(f"sefcontext, {many:,} rules, first", "semanage fcontext -d '/srv/new(/.*)?' || true", context),
            Work(f"sefcontext, {many:,} rules, converged", "true", context),
            Work(f"seport, {many // 10:,} ports, converged", "true", ports),
            Work("seboolean", "setsebool httpd_can_network_connect off", {"ansible.posix.seboolean": {"name": "httpd_can_network_connect", "state": True}}),
            Work("selinux", "true", {"ansible.posix.selinux": {"policy": "default", "state": "permissive"}}),
        ])
