"""Large trees, files and downloads, beside Ansible. Each measure checks that both leave and report the same."""

import hashlib
import json
import os
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from rig import Timing, narrow_relay, show, web_server

# A smaller number, such as 0.1, shrinks every input for a quick look.
SCALE = float(os.environ.get("BENCH_SCALE", "1"))
OLD = 1_600_000_000


def scaled(count: int) -> int:
    return max(1, round(count * SCALE))


def plant(root: Path, files: int, text: str = "one") -> None:
    """A tree with five files in each folder, and 50 folders in each of the top ones."""
    for n in range(files):
        path = root / f"d{n // 250}" / f"e{n // 5}" / f"f{n}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text} {n}\n" * 100)
        os.utime(path, (OLD + n, OLD + n))


def lines(megabytes: int) -> str:
    """A dump in which one line in a hundred names an old server."""
    return "".join(f"INSERT INTO posts VALUES ({n}, 'https://{'www' if n % 100 else 'old'}.example.com/page/{n}', 'a title');\n"
                   for n in range(scaled(megabytes * 1_000_000 // 84)))


def state(root: Path) -> dict[str, tuple[int, int, str]]:
    return {str(path.relative_to(root)): (path.stat().st_mode, path.stat().st_uid, hashlib.sha1(path.read_bytes()).hexdigest() if path.is_file() else "")
            for path in root.rglob("*")}


class Race:
    """Runs one task under each tool. It works in {{ out }}, a folder of the tool's own."""

    def __init__(self, bench: Any) -> None:
        self.bench, self.source = bench, bench.scratch / "source"
        self.source.mkdir()

    def __call__(self, work: str, task: dict[str, Any], prepare: Callable[[Path], object] | None = None, report: str = "0",
                 flags: Iterable[str] = (), port: int | None = None, runners: Iterable[str] = ("goplay", "ansible")) -> None:
        """Without prepare, the task finds what the last one left. Both tools must give report, an expression about result, one value."""
        tasks = [task | {"register": "result"}, {"debug": {"msg": f"said {{{{ [result.changed, {report}] | to_json | hash }}}}"}}]
        playbook = self.bench.write("large.yml", json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))

        def play(name: str) -> Timing:
            out = self.bench.scratch / name
            if prepare:
                shutil.rmtree(out, ignore_errors=True)
                out.mkdir()
                prepare(out)
            return self.bench.play(name, playbook, "-i", "node,", "-e", f"out={out} source={self.source}", *flags, port=port)

        timings = self.bench.medians(self.bench.having(*runners), play)
        outcomes = [(re.findall(r"said \w+", timing.output), state(self.bench.scratch / name)) for name, timing in timings.items()]
        if not outcomes[0][0] or outcomes[0] != outcomes[-1]:
            sys.exit(f"{work}: the runners left different files, or reported different results")
        show(work, timings)


def empty(_: Path) -> None:
    pass


def trees(bench: Any) -> None:
    """copy and unarchive of 5,000 files in 1,000 folders: into an empty folder, converged, and with every file replaced."""
    race, files = Race(bench), scaled(5000)
    plant(race.source / "app", files)
    subprocess.run(["tar", "-czf", "app.tgz", "app"], cwd=race.source, check=True)
    subprocess.run(["zip", "-qr", "app.zip", "app"], cwd=race.source, check=True)
    for work, task in {
        "copy with remote_src": {"copy": {"src": "{{ source }}/app", "dest": "{{ out }}/", "remote_src": True}},
        "unarchive": {"unarchive": {"src": "{{ source }}/app.tgz", "dest": "{{ out }}"}},
        "unarchive of a zip file": {"unarchive": {"src": "{{ source }}/app.zip", "dest": "{{ out }}", "remote_src": True}},
    }.items():
        race(f"{work}, {files:,} files, first", task, empty)
        race(f"{work}, {files:,} files, converged", task)
        race(f"{work}, {files:,} files, replacing", task, lambda out: plant(out / "app", files, "earlier"))
    race(f"archive, {files:,} files", {"community.general.archive": {"path": "{{ source }}/app", "dest": "{{ out }}.tgz"}},
         lambda out: out.with_suffix(".tgz").unlink(missing_ok=True), "result.archived | sort")
    race(f"file, removing {files:,} files", {"file": {"path": "{{ out }}/app", "state": "absent"}}, lambda out: plant(out / "app", files))
    # Ansible sends each file as a task of its own, so that 5,000 would take it half an hour.
    plant(race.source / "few", scaled(50))
    race(f"copy from the controller, replacing {scaled(50)} files", {"copy": {"src": "{{ source }}/few", "dest": "{{ out }}/"}},
         lambda out: plant(out / "few", scaled(50), "earlier"))
    race(f"copy from the controller, replacing {files:,} files", {"copy": {"src": "{{ source }}/app", "dest": "{{ out }}/"}},
         lambda out: plant(out / "app", files, "earlier"), runners=["goplay"])
    if state(bench.scratch / "goplay" / "app") != state(race.source / "app"):
        sys.exit("the copy differs from its source")


def walks(bench: Any) -> None:
    """find, and file with recurse, on 50,000 files in 10,000 folders; and find in a tree 500 folders deep."""
    race, files = Race(bench), scaled(50000)
    found = "result.examined, result.files | map(attribute='path') | sort"
    plant(race.source / "wide", files)
    race(f"find, {files:,} files", {"find": {"paths": "{{ source }}/wide", "recurse": True, "patterns": "*000.txt"}}, empty, found)
    race(f"find with contains, {files // 10:,} files", {"find": {"paths": "{{ source }}/wide", "recurse": True, "patterns": "*0.txt", "contains": "one 100$"}}, empty, found)
    deep = race.source.joinpath(*["d"] * scaled(500))
    subprocess.run(["mkdir", "-p", deep], check=True)
    (deep / "leaf").touch()
    race(f"find, {scaled(500)} folders deep", {"find": {"paths": "{{ source }}/d", "recurse": True}}, empty, found)
    subprocess.run(["rm", "-r", race.source / "d"], check=True)
    task = {"file": {"path": "{{ out }}", "recurse": True, "owner": "nobody", "mode": "u=rwX,g=rX,o="}}
    race(f"file with recurse, {files:,} files, first", task, lambda out: subprocess.run(["cp", "-r", race.source / "wide", out], check=True))
    race(f"file with recurse, {files:,} files, converged", task)


def texts(bench: Any) -> None:
    """Edits of a file of 20 MB, and --diff of one of 200 MB."""
    race, dump = Race(bench), lines(20)
    path, fill = "{{ out }}/dump", lambda out: (out / "dump").write_text(dump)
    for work, task in {
        "replace": {"replace": {"path": path, "regexp": ".*old.example.com.*", "replace": "-- gone"}},
        "replace across lines": {"replace": {"path": path, "regexp": r"^\s*INSERT (\w+) posts VALUES \(\d+00,", "replace": r"\1"}},
        "lineinfile": {"lineinfile": {"path": path, "regexp": r"^INSERT.*\(100,", "line": "-- gone"}},
        "blockinfile": {"blockinfile": {"path": path, "insertafter": r"\(100,", "block": "one\ntwo"}},
    }.items():
        race(f"{work}, {len(dump) / 1e6:.0f} MB", task, fill)
    (race.source / "dump").write_text("-- new\n" + dump * 10)
    race(f"copy with --diff, {len(dump) / 1e5:.0f} MB", {"copy": {"src": "{{ source }}/dump", "dest": path}},
         lambda out: (out / "dump").write_text(dump * 10), flags=["--diff"])
    race(f"lineinfile with --diff, {len(dump) / 1e6:.0f} MB", {"lineinfile": {"path": path, "line": "-- end"}}, fill, flags=["--diff"])


def downloads(bench: Any) -> None:
    """get_url, and a URL in unarchive and in apt, of 200 MB, with the controller behind a link of 10 Mbit."""
    race, size, chance = Race(bench), scaled(200), random.Random(1)
    (race.source / "deb/DEBIAN").mkdir(parents=True)
    (race.source / "deb/DEBIAN/control").write_text("Package: goplay-bench\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n")
    with (race.source / "deb/data").open("wb") as data:
        data.writelines(chance.randbytes(1_000_000) for _ in range(size))
    subprocess.run(["tar", "-cf", "data.tar", "-C", "deb", "data"], cwd=race.source, check=True)
    subprocess.run(["dpkg-deb", "-Znone", "--build", "deb", "data.deb"], cwd=race.source, check=True, stdout=subprocess.DEVNULL)
    with web_server(race.source) as url, narrow_relay(bench.server.port, bits_per_second=10e6) as port:
        race(f"get_url, {size} MB", {"get_url": {"url": f"{url}/data.tar", "dest": "{{ out }}/data"}}, empty, "result.checksum_src", port=port)
        race(f"unarchive of a URL, {size} MB", {"unarchive": {"src": f"{url}/data.tar", "dest": "{{ out }}", "remote_src": True}}, empty, port=port)
        # Check mode downloads the package too, and installs nothing on this machine.
        race(f"apt with a URL, in check mode, {size} MB", {"apt": {"deb": f"{url}/data.deb"}}, empty, flags=["--check"], port=port)


def others(bench: Any) -> None:
    """The other modules whose work grows with their input, each at a large size."""
    race, many, dump = Race(bench), scaled(5000), lines(20)
    (race.source / "dump").write_text(dump)
    (race.source / "large").write_text(dump * 10)
    (race.source / "parts").mkdir()
    for n in range(many):
        (race.source / "parts" / f"{n:05}").write_text(f"part {n}\n" * 20)
    (race.source / "loop.j2").write_text(f"{{% for n in range({many * 20}) %}}server {{{{ n }}}} {{{{ 'a' ~ n | string | upper }}}};\n{{% endfor %}}")
    (race.source / "vars.json").write_text(json.dumps({f"name{n}": {"port": n, "tags": ["a", "b"]} for n in range(many * 4)}))
    (race.source / "change.diff").write_text("--- a\n+++ b\n@@ -1,2 +1,2 @@\n-" + dump[:dump.index("\n")] + "\n+first\n " + dump.split("\n", 2)[1] + "\n")
    key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIP{:042}"
    keys = "".join(key.format(n) + "\n" for n in range(many))
    file, size = "{{ out }}/file", f"{len(dump) / 1e6:.0f} MB"

    def holding(text: str) -> Callable[[Path], object]:
        return lambda out: (out / "file").write_text(text)

    with web_server(race.source) as url:
        for work, task, prepare, report in [
            (f"stat, {len(dump) / 1e5:.0f} MB", {"stat": {"path": "{{ source }}/large"}}, empty, "result.stat.checksum"),
            (f"fetch, {len(dump) / 1e5:.0f} MB", {"fetch": {"src": "{{ source }}/large", "dest": file, "flat": True}}, empty, "result.checksum"),
            (f"copy with remote_src, {len(dump) / 1e5:.0f} MB", {"copy": {"src": "{{ source }}/large", "dest": file, "remote_src": True}}, empty, "0"),
            (f"slurp, {size}", {"slurp": {"src": "{{ source }}/dump"}}, empty, "result.content"),
            (f"command, {size} of output", {"command": "cat {{ source }}/dump"}, empty, "result.stdout_lines | length"),
            (f"uri, {size} of content", {"uri": {"url": f"{url}/dump", "return_content": True}}, empty, "result.content"),
            (f"uri with dest, {len(dump) / 1e5:.0f} MB", {"uri": {"url": f"{url}/large", "dest": file, "mode": "0644"}}, empty, "0"),
            (f"wait_for with search_regex, {size}", {"wait_for": {"path": file, "search_regex": r"\bready\b"}}, holding(dump + "ready\n"), "0"),
            (f"patch, {size}", {"ansible.posix.patch": {"src": "{{ source }}/change.diff", "dest": file}}, holding(dump), "0"),
            (f"assemble, {many:,} parts", {"assemble": {"src": "{{ source }}/parts", "dest": file, "mode": "0644"}}, empty, "0"),
            (f"acl with recursive, {many:,} files", {"ansible.posix.acl": {"path": "{{ out }}", "entity": "nobody", "etype": "user", "permissions": "r", "recursive": True, "state": "present"}},
             lambda out: plant(out, many), "0"),
            (f"template, {many * 20:,} lines", {"template": {"src": "{{ source }}/loop.j2", "dest": file, "mode": "0644"}}, empty, "0"),
            (f"include_vars, {many * 4:,} variables", {"include_vars": "{{ source }}/vars.json"}, empty, "name0"),
            (f"ini_file, {many * 4:,} sections", {"community.general.ini_file": {"path": file, "section": f"s{many}", "option": "a", "value": "2"}},
             holding("".join(f"[s{n}]\na = 1\nb = 2\n" for n in range(many * 4))), "0"),
            (f"authorized_key, {many:,} keys", {"ansible.posix.authorized_key": {"user": "root", "path": file, "manage_dir": False, "key": keys}},
             holding(keys[:len(keys) // 2].rpartition("\n")[0] + "\n"), "0"),
            (f"known_hosts, {many * 4:,} hosts", {"known_hosts": {"path": file, "name": "new", "key": "new " + key.format(1)}},
             holding("".join(f"host{n} {key.format(n)}\n" for n in range(many * 4))), "0"),
            (f"pam_limits, {many * 4:,} lines", {"community.general.pam_limits": {"dest": file, "domain": "new", "limit_type": "soft", "limit_item": "nofile", "value": "9"}},
             holding("".join(f"user{n}\tsoft\tnofile\t1\n" for n in range(many * 4))), "0"),
            ("package_facts", {"package_facts": {}}, empty, "ansible_facts.packages | list | sort"),
        ]:
            race(work, task, prepare, report)


MEASURES = (trees, walks, texts, downloads, others)
