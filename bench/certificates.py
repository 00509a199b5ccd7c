"""Converged tasks for keys and certificates, beside Ansible."""

import json
import sys
from typing import Any

from rig import show


def tasks_for(name: str) -> list[dict[str, Any]]:
    path = "{{ playbook_dir }}/" + name
    key = {"privatekey_path": f"{path}.key"}
    return [
        {"openssl_privatekey": {"path": f"{path}.key"}},
        {"openssl_csr": {"path": f"{path}.csr", "common_name": f"{name}.example.com"} | key},
        {"community.crypto.x509_certificate": {"path": f"{path}.crt", "provider": "selfsigned", "csr_path": f"{path}.csr"} | key},
        {"openssh_keypair": {"path": f"{path}.ssh"}},
    ]


def certificates(bench: Any) -> None:
    """20 converged tasks for RSA keys of 4096 bits, their requests and their certificates."""
    tasks = [task for n in range(5) for task in tasks_for(f"site{n}")]
    playbook = bench.write("certificates.yml", json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    bench.play("goplay", playbook, "-i", bench.inventory(1))
    timings = bench.race(playbook, "-i", bench.inventory(1))
    if any("changed=0" not in timing.output for timing in timings.values()):
        sys.exit("a runner changed the converged files")
    show("Certificates, 20 converged tasks", timings)
