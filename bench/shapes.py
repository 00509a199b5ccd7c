"""Projects for the benchmark "growth". Each function writes one of a given size, and returns the arguments that run it."""

from collections.abc import Callable
from pathlib import Path

Shape = Callable[[Path, int], list[object]]


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def local_play(folder: Path, hosts: int, body: str) -> list[object]:
    inventory = write(folder / "hosts.ini", "".join(f"node{n}\n" for n in range(hosts)))
    return [write(folder / "site.yml", "- hosts: all\n  gather_facts: false\n" + body), "-i", inventory, "-c", "local"]


def write_roles(folder: Path, count: int) -> None:
    """Each role has defaults, variables, a handler that it notifies and flushes, and a dependency that all share."""
    write(folder / "roles/common/defaults/main.yml", "prefix: /srv\n")
    for n in range(count):
        role = folder / "roles" / f"r{n}"
        write(role / "meta/main.yml", "dependencies: [common]\n")
        write(role / "defaults/main.yml", "".join(f"r{n}_d{i}: {i}\n" for i in range(5)))
        write(role / "vars/main.yml", f"r{n}_path: '{{{{ prefix }}}}/{{{{ r{n}_d0 }}}}'\n")
        write(role / "handlers/main.yml", f"- {{name: Reload r{n}, debug: {{msg: reloaded}}}}\n")
        write(role / "tasks/main.yml", f"- set_fact: {{r{n}_at: '{{{{ r{n}_path }}}}'}}\n"
                                       f"- {{debug: {{var: r0_d1}}, when: missing is undefined, changed_when: true, notify: Reload r{n}}}\n"
                                       "- meta: flush_handlers\n")


def roles(folder: Path, count: int) -> list[object]:
    write_roles(folder, count)
    return local_play(folder, 5, "  roles:\n" + "".join(f"    - r{n}\n" for n in range(count)))


def included_roles(folder: Path, count: int) -> list[object]:
    write_roles(folder, count)
    return local_play(folder, 5, "  tasks:\n" + "".join(f"    - include_role: {{name: r{n}, public: true}}\n" for n in range(count)))


def free_hosts(folder: Path, count: int) -> list[object]:
    """Every host includes a role and flushes its handler, and a tenth of them fail."""
    write_roles(folder, 1)
    return local_play(folder, count, """  strategy: free
  tasks:
    - set_fact: {short: "{{ inventory_hostname[4:] }}"}
    - include_role: {name: r0, public: true}
    - block: [{fail: , when: "short is match('.*7$')"}]
      rescue: [debug: {msg: rescued}]
    - {meta: end_host, when: "short is match('.*3$')"}
    - debug: {var: short}
""")


def gathered(expression: str) -> Shape:
    def shape(folder: Path, count: int) -> list[object]:
        return local_play(folder, 1, f"""  tasks:
    - set_fact: {{found: "{{{{ {expression} }}}}"}}
      loop: "{{{{ range({count}) | list }}}}"
    - assert: {{that: found | length == {count}}}
""")
    return shape


# What grows, its starting size, and the project.
SHAPES: list[tuple[str, int, Shape]] = [
    ("roles", 100, roles),
    ("included roles", 100, included_roles),
    ("hosts under free", 1000, free_hosts),
    ("texts added to a list", 1000, gathered("found | default([]) + ['user' ~ item]")),
    ("dicts added to a list", 1000, gathered("found | default([]) + [{'name': 'user' ~ item, 'groups': ['staff']}]")),
    ("keys added by combine", 1000, gathered("found | default({}) | combine({'user' ~ item: {'uid': item}})")),
]
