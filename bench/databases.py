"""The modules for PostgreSQL and MariaDB, beside Ansible."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from contest import Contest, Task, Work, on_machine
from large_inputs import scaled
from machine import TEST_BEDS

AS_POSTGRES = {"become_user": "postgres"}


@contextlib.contextmanager
def servers(bench: Any) -> Iterator[Contest]:
    with on_machine(bench) as contest:
        contest.play("goplay", {"script": str(TEST_BEDS / "databases.sh")})
        yield contest


def postgresql_tasks(name: str) -> list[Task]:
    return [task | AS_POSTGRES for task in [
        {"postgresql_user": {"name": name, "password": "open sesame", "role_attr_flags": "CREATEDB"}},
        {"postgresql_db": {"name": name, "owner": name}},
        {"postgresql_schema": {"name": "sales", "owner": name, "login_db": name}},
        {"postgresql_ext": {"name": "hstore", "login_db": name}},
        {"postgresql_privs": {"roles": name, "type": "schema", "objs": "public", "privs": "CREATE", "login_db": name}},
    ]]


def mysql_tasks(name: str) -> list[Task]:
    return [{"mysql_db": {"name": name}}, {"mysql_user": {"name": name, "password": "open sesame", "priv": f"{name}.*:ALL"}}]


def databases(bench: Any) -> None:
    """20 converged tasks for PostgreSQL, and 20 for MariaDB, on a throwaway machine with sudo."""
    with servers(bench) as contest:
        contest.converged("PostgreSQL", [task for n in range(4) for task in postgresql_tasks(f"shop{n}")])
        contest.converged("MariaDB", [task for n in range(10) for task in mysql_tasks(f"shop{n}")])


def numbered(count: int, line: str) -> str:
    """A pipeline that prints a line many times. Each & is its number."""
    return f"seq {count} | sed \"s|.*|{line}|\""


def postgresql_works(many: int) -> list[Work]:
    def pg(statement: str) -> str:
        return f"echo '{statement}' | pg postgres"

    everything = {"login_db": "postgres", "roles": "r1", "privs": "SELECT,INSERT", "objs": "ALL_IN_SCHEMA"}
    rows = f"SELECT n, md5(n::text) AS text, n / 2.0::float AS half FROM generate_series(1, {many * 20}) n"
    return [replace(work, task=work.task | AS_POSTGRES) for work in [
        Work(f"postgresql_user, {many:,} roles", pg("DROP ROLE IF EXISTS clerk"), {"postgresql_user": {"name": "clerk", "password": "open sesame"}}),
        Work(f"postgresql_schema, {many:,} schemas", pg("DROP SCHEMA IF EXISTS sales"), {"postgresql_schema": {"name": "sales"}}),
        Work(f"postgresql_ext, {many:,} tables", pg("DROP EXTENSION IF EXISTS hstore"), {"postgresql_ext": {"name": "hstore", "login_db": "postgres"}}),
        Work(f"postgresql_privs, {many:,} tables, first", pg("REVOKE ALL ON ALL TABLES IN SCHEMA public FROM r1"), {"postgresql_privs": everything}),
        Work(f"postgresql_privs, {many:,} tables, converged", "true", {"postgresql_privs": everything}),
        Work(f"postgresql_query, {many * 20:,} rows", "true", {"postgresql_query": {"login_db": "postgres", "query": rows}}, "result.rowcount, result.query_result[-1]"),
        Work(f"postgresql_query, {many:,} statements", pg("TRUNCATE t1"),
             {"postgresql_query": {"login_db": "postgres", "query": [f"INSERT INTO t1 VALUES ({n})" for n in range(many)]}}, "result.rowcount"),
        Work(f"postgresql_db, from a template of {many:,} tables", pg("DROP DATABASE IF EXISTS copied"),
             {"postgresql_db": {"name": "copied", "template": "postgres", "maintenance_db": "template1"}}),
    ]]


def mysql_works(many: int) -> list[Work]:
    def sql(statement: str) -> str:
        return f"mariadb -e '{statement}'"

    grants = {"mysql_user": {"name": "clerk", "priv": {f"d{n}.*": "SELECT,INSERT" for n in range(many // 10)}}}
    names = [f"d{n}" for n in range(many // 10)]
    # Without the socket, Ansible's dump and import would try TCP.
    dump = {"target": "/srv/dump.sql.gz", "login_unix_socket": "/run/mysqld/mysqld.sock"}
    return [
        Work(f"mysql_user, {many:,} accounts", sql("DROP USER IF EXISTS new@localhost"), {"mysql_user": {"name": "new", "password": "open sesame", "priv": "new.*:ALL"}}),
        Work(f"mysql_user, {len(names):,} grants, first", sql("DROP USER IF EXISTS clerk@localhost"), grants),
        Work(f"mysql_user, {len(names):,} grants, converged", "true", grants),
        Work(f"mysql_db, {len(names):,} databases, first", sql("".join(f"DROP DATABASE IF EXISTS {name};" for name in names)), {"mysql_db": {"name": names}}),
        Work(f"mysql_db, {len(names):,} databases, converged", "true", {"mysql_db": {"name": names}}),
        Work(f"mysql_db, a dump of {many * 100:,} rows", "rm -f /srv/dump.sql.gz", {"mysql_db": dump | {"name": "large", "state": "dump"}}),
        Work(f"mysql_db, an import of {many * 100:,} rows", sql("DROP DATABASE IF EXISTS copied"), {"mysql_db": dump | {"name": "copied", "state": "import"}}),
    ]


def large_databases(bench: Any) -> None:
    """The modules for PostgreSQL and MariaDB, on servers with thousands of roles, tables and grants."""
    many = scaled(5000)
    with servers(bench) as contest:
        contest.shell(numbered(many, "CREATE ROLE r&; CREATE SCHEMA s&; CREATE TABLE t& (n int);") + " | pg postgres")
        contest.time(postgresql_works(many))
        contest.shell(numbered(many, "CREATE USER u&;") + " | mariadb; "
                      f"mariadb -e 'CREATE DATABASE large; USE large; CREATE TABLE t AS SELECT seq, md5(seq) AS text FROM seq_1_to_{many * 100}'")
        contest.time(mysql_works(many))
