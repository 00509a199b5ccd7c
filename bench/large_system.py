"""The modules that manage a machine, each at a large size, beside Ansible."""

from typing import Any

from contest import Work, on_machine
from large_inputs import scaled


def works(many: int) -> list[Work]:
    def fill(path: str, line: str) -> str:
        """A script that adds many lines to the file as it was at first. Each & is a number."""
        return f"touch {path}; cp -n {path} {path}~; {{ cat {path}~; seq 10000 {9999 + many} | sed 's|.*|{line}|'; }} >{path}; "

    accounts = fill("/etc/passwd", "u&:x:&:&::/:/bin/sh") + fill("/etc/shadow", "u&:!:1::::::") + fill("/etc/group", "u&:x:&:") + fill("/etc/gshadow", "u&:!::")
    tree = (f"test -d /srv/tree || {{ git init -q /srv/tree; cd /srv/tree; seq {many} | split -l1 -a5; git add .; "
            "git -c user.name=bench -c user.email=bench@example.com commit -qm files; }; rm -rf /srv/copy")
    units = f"for n in $(seq {many // 20}); do printf '[Service]\\nExecStart=/bin/true\\n' >/etc/systemd/system/bench$n.service; done; systemctl daemon-reload"
    installed = "{{ ansible_facts.packages | list }}"
    return [
        Work(f"cron, {many:,} jobs", fill("/etc/cron.d/bench", "#Ansible: job&\\n0 0 31 2 * root true"),
             {"cron": {"name": "new", "cron_file": "bench", "user": "root", "job": "true", "month": "2", "day": "31"}}),
        Work(f"mount, {many:,} lines", fill("/srv/fstab", "tmpfs /mnt/& tmpfs defaults 0 0"),
             {"ansible.posix.mount": {"fstab": "/srv/fstab", "path": "/mnt/new", "src": "tmpfs", "fstype": "tmpfs", "state": "present"}}),
        Work(f"sysctl's file, {many:,} lines", fill("/srv/sysctl.conf", "bench.key&=1"),
             {"ansible.posix.sysctl": {"sysctl_file": "/srv/sysctl.conf", "name": "bench.new", "value": "1", "reload": False}}),
        Work(f"git, {many:,} files", tree, {"git": {"repo": "/srv/tree", "dest": "/srv/copy"}}),
        Work(f"synchronize, {many:,} files", tree, {"ansible.posix.synchronize": {"src": "/srv/tree/", "dest": "/srv/copy"}, "delegate_to": "box"}),
        Work("apt, every installed package", "true", {"block": [{"package_facts": {}}, {"apt": {"name": installed}}]}),
        Work(f"apt_repository, {many:,} lines", fill("/etc/apt/sources.list.d/bench.list", "# deb file:/srv/r& stable main") + "rm -f /etc/apt/sources.list.d/new.list",
             {"apt_repository": {"repo": "deb file:/srv/new stable main", "filename": "new", "update_cache": False}}),
        Work(f"yum_repository, {many:,} repositories", fill("/srv/bench.repo", "[r&]\\nname = r\\nbaseurl = file:/srv/r&"),
             {"yum_repository": {"reposdir": "/srv", "file": "bench", "name": "new", "description": "new", "baseurl": "file:/srv/new"}}),
        Work(f"service_facts, {many // 20:,} units", units, {"service_facts": {}}),
        Work(f"systemd_service, {many // 20:,} units", "true", {"systemd_service": {"name": "bench1", "state": "stopped", "daemon_reload": True}}),
        Work(f"user, {many:,} accounts", accounts, {"user": {"name": "new", "groups": "u10001", "create_home": False}}),
        Work(f"group, {many:,} groups", accounts, {"group": {"name": "new"}}),
        Work(f"getent, {many:,} accounts", accounts, {"getent": {"database": "passwd"}}),
    ]


def system(bench: Any) -> None:
    """The modules for jobs, mounts, repositories, packages, services and accounts, on a throwaway machine that has thousands of them."""
    with on_machine(bench) as contest:
        contest.play("goplay", {"apt": {"name": ["cron", "git", "rsync", "python3-apt"], "install_recommends": False}})
        contest.time(works(scaled(5000)))
