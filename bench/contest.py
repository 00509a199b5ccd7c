"""Times one task, or a converged list of them, under goplay and Ansible on the same host."""

import contextlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from machine import machine
from rig import Timing, show

Task = dict[str, Any]


@dataclass
class Work:
    name: str
    # A script that brings the host back to where the work starts. It runs as root, and is not timed.
    reset: str
    task: Task
    # An expression about `result`, to which both tools must give one value.
    report: str = "0"


@dataclass
class Contest:
    bench: Any
    # The arguments that name the inventory, and the keywords of each play.
    arguments: list[object]
    keywords: dict[str, Any] = field(default_factory=dict)

    def play(self, runner: str, *tasks: Task) -> Timing:
        plays = [{"hosts": "all", "gather_facts": False, **self.keywords, "tasks": tasks}]
        return self.bench.play(runner, self.bench.write("contest.yml", json.dumps(plays)), *self.arguments)

    def shell(self, script: str) -> None:
        self.play("goplay", {"shell": {"cmd": "set -e; " + script}})

    def time(self, works: Iterable[Work]) -> None:
        for work in works:
            tasks = [work.task] if "block" in work.task else [
                work.task | {"register": "result"}, {"debug": {"msg": f"said {{{{ [{work.report}] | to_json(sort_keys=true) | hash }}}}"}}]

            def afresh(runner: str) -> Timing:
                self.shell(work.reset)
                return self.play(runner, *tasks)

            timings = self.bench.medians(self.bench.having("goplay", "ansible"), afresh)
            if len({tuple(re.findall(r"said \w+|ok=\d+ +changed=\d+", timing.output)) for timing in timings.values()}) > 1:
                sys.exit(f"{work.name}: the runners' results differ")
            show(work.name, timings)

    def converged(self, name: str, tasks: list[Task]) -> None:
        self.play("goplay", *tasks)
        timings = self.bench.medians(self.bench.having("goplay", "ansible"), lambda runner: self.play(runner, *tasks))
        if any("changed=0" not in timing.output for timing in timings.values()):
            sys.exit(f"{name}: a runner changed the converged host")
        show(f"{name}, 20 converged tasks", timings)


@contextlib.contextmanager
def on_machine(bench: Any) -> Iterator[Contest]:
    """A contest as root, through sudo, on a throwaway machine."""
    with machine() as (server, inventory):
        yield Contest(replace(bench, server=server), ["-i", inventory], {"become": True})
