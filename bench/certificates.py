"""The modules for keys and certificates, beside Ansible."""

from typing import Any

from contest import Contest, Task, Work
from large_inputs import scaled


def tasks_for(name: str) -> list[Task]:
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
    Contest(bench, ["-i", bench.inventory(1)]).converged("Certificates", [task for n in range(5) for task in tasks_for(f"site{n}")])


def large_certificates(bench: Any) -> None:
    """New RSA keys of 4096 bits, ten at a time since their times are random, and a certificate with thousands of names."""
    many, keys = scaled(5000), scaled(10)
    key, request, certificate, pair = tasks_for("large")
    request["openssl_csr"]["subject_alt_name"] = [f"DNS:site{n}.example.com" for n in range(many)]
    remove = "rm -f {{ playbook_dir }}/large."
    forced = [{module: options | {"force": True}, "loop": list(range(keys))} for task in (key, pair) for module, options in task.items()]
    Contest(bench, ["-i", bench.inventory(1)]).time([
        Work(f"openssl_privatekey, {keys} new keys", remove + "key", forced[0]),
        Work(f"openssh_keypair, {keys} new keys", remove + "ssh*", forced[1]),
        Work(f"openssl_csr, {many:,} names, first", remove + "csr", request),
        Work(f"openssl_csr, {many:,} names, converged", "true", request),
        Work(f"x509_certificate, {many:,} names, first", remove + "crt", certificate),
        Work(f"x509_certificate, {many:,} names, converged", "true", certificate),
    ])
