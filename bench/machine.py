"""A throwaway Debian machine for the benchmarks that install packages and start services."""

import contextlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rig import Server, beside

# The scripts with which the tests set up a machine.
TEST_BEDS = Path(__file__).resolve().parent.parent / "internal" / "test" / "testenv"


@contextlib.contextmanager
def machine() -> Iterator[tuple[Server, Path]]:
    """The machine's sshd, and an inventory with its user, whose sudo asks for a password. It has Python, for Ansible."""
    with (beside("with-host", "--python", variables=["TEST_SSH_CONFIG", "TEST_PASSWORD"]) as (config, password),
          tempfile.TemporaryDirectory(prefix="machine") as name):
        subprocess.run(["ssh", "-nF", config, "root@box", "apt-get -qq update"], check=True)
        folder, settings = Path(name), dict(re.findall(r"(\w+) (.+)", Path(config).read_text()))
        shutil.copy(settings["IdentityFile"], folder / "user")
        (folder / "known").write_text("bench " + Path(settings["UserKnownHostsFile"]).read_text().partition(" ")[2])
        (folder / "hosts.ini").write_text(f"box ansible_user=deploy ansible_become_password=\"'{password}'\"\n")
        yield Server(folder, int(settings["Port"])), folder / "hosts.ini"
