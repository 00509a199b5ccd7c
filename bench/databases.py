"""Converged tasks for PostgreSQL and MariaDB, beside Ansible."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from machine import machine
from rig import show

INSTALL = Path(__file__).resolve().parent.parent / "internal" / "test" / "testenv" / "databases.sh"


def postgresql_tasks(name: str) -> list[dict[str, Any]]:
    return [
        {"postgresql_user": {"name": name, "password": "open sesame", "role_attr_flags": "CREATEDB"}},
        {"postgresql_db": {"name": name, "owner": name}},
        {"postgresql_schema": {"name": "sales", "owner": name, "login_db": name}},
        {"postgresql_ext": {"name": "hstore", "login_db": name}},
        {"postgresql_privs": {"roles": name, "type": "schema", "objs": "public", "privs": "CREATE", "login_db": name}},
    ]


def mysql_tasks(name: str) -> list[dict[str, Any]]:
    return [{"mysql_db": {"name": name}}, {"mysql_user": {"name": name, "password": "open sesame", "priv": f"{name}.*:ALL"}}]


def databases(bench: Any) -> None:
    """20 converged tasks for PostgreSQL, and 20 for MariaDB, on a throwaway machine with sudo."""
    with machine() as (server, inventory):
        bench = replace(bench, server=server)
        install = [{"hosts": "all", "gather_facts": False, "become": True, "tasks": [{"script": str(INSTALL)}]}]
        bench.play("goplay", bench.write("install.yml", json.dumps(install)), "-i", inventory)
        for work, user, tasks in [
            ("PostgreSQL", "postgres", [task for n in range(4) for task in postgresql_tasks(f"shop{n}")]),
            ("MariaDB", "root", [task for n in range(10) for task in mysql_tasks(f"shop{n}")]),
        ]:
            play = {"hosts": "all", "gather_facts": False, "become": True, "become_user": user, "tasks": tasks}
            playbook = bench.write("databases.yml", json.dumps([play]))
            bench.play("goplay", playbook, "-i", inventory)
            timings = bench.race(playbook, "-i", inventory)
            if any("changed=0" not in timing.output for timing in timings.values()):
                sys.exit(f"{work}: a runner changed the converged server")
            show(f"{work}, 20 converged tasks", timings)
