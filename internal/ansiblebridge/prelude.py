"""The start of each of goplay's Python programs on the controller: values to and from goplay (see wire.go), the vault, and plugin folders."""
import sys

if sys.path[0] == "":
    del sys.path[0]  # a project's own files must not stand in for libraries

import base64
import datetime
import gc
import math
import os
import re
from collections.abc import Iterable, Mapping

gc.set_threshold(100000)  # importing Ansible and parsing modules make many objects, and little garbage

import jinja2
from ansible import release
from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.parsing import vault
from ansible.parsing.dataloader import DataLoader
from ansible.plugins import loader as loaders
from ansible.utils.collection_loader import AnsibleCollectionConfig

VERSION = tuple(int(part) for part in release.__version__.split(".")[:2])
OMIT = "__omit_place_holder__" + os.urandom(20).hex()

try:
    from ansible.parsing.vault import EncryptedString as Encrypted
except ImportError:  # before 2.19
    from ansible.parsing.yaml.objects import AnsibleVaultEncryptedUnicode as Encrypted

known_homes = []


def as_data(text):
    """Before 2.19, Ansible renders any text that is not marked."""
    if VERSION < (2, 19) and re.search(r"\{[{%#]", text):
        from ansible.utils.unsafe_proxy import wrap_var
        return wrap_var(text)
    return text


FROM_TAG = {
    "tuple": tuple,
    "dict": lambda items: dict(zip(items[::2], items[1::2])),
    "text": lambda text: as_data(base64.b64decode(text).decode("utf-8", "surrogateescape")),
    "bytes": base64.b64decode,
    "float": float,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "microseconds": lambda count: datetime.timedelta(microseconds=count),
    "omit": lambda _: OMIT,
}


def untagged(value):
    if isinstance(value, list):
        return [untagged(item) for item in value]
    if isinstance(value, dict):
        (tag, content), = value.items()
        return FROM_TAG[tag](untagged(content))
    return as_data(value) if isinstance(value, str) else value


def tagged(value):
    if isinstance(value, jinja2.Undefined):
        raise AnsibleUndefinedVariable("the result is undefined")
    if isinstance(value, Encrypted):
        value = str(value)
    if isinstance(value, str):
        if re.search("[\udc80-\udcff]", value):
            return {"text": base64.b64encode(value.encode("utf-8", "surrogateescape")).decode()}
        return {"omit": None} if value == OMIT else value
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, (bytes, bytearray)):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, datetime.date):
        return {"datetime" if isinstance(value, datetime.datetime) else "date": value.isoformat()}
    if isinstance(value, datetime.timedelta):
        return {"microseconds": value // datetime.timedelta(microseconds=1)}
    if isinstance(value, Mapping):
        return {"dict": [tagged(part) for pair in value.items() for part in pair]}
    if isinstance(value, tuple):
        return {"tuple": [tagged(item) for item in value]}
    if isinstance(value, (set, frozenset)):
        return [tagged(item) for item in sorted(value, key=repr)]
    if isinstance(value, Iterable):
        return [tagged(item) for item in value]
    return str(value)


def as_template(text):
    if VERSION < (2, 19):
        return str(text)
    from ansible.template import trust_as_template
    return trust_as_template(text)


def as_encrypted(ciphertext):
    if VERSION >= (2, 19):
        return Encrypted(ciphertext=ciphertext)
    encrypted = Encrypted(ciphertext)
    encrypted.vault = vault.VaultLib(KEYRING)
    return encrypted


FROM_TAG.update(template=lambda text: as_template("".join(text)), vault=as_encrypted)  # join drops the mark of as_data


class Keyring(vault.VaultSecret):
    """Stands for the run's vault passwords, which never leave goplay."""

    @property
    def bytes(self):
        raise AnsibleError("goplay decrypts for a plugin, but gives it no vault password")


KEYRING = [("default", Keyring())]


def decrypt_through_goplay(ask_to_decrypt):
    decrypt_itself = vault.VaultLib.decrypt_and_get_vault_id

    def decrypt(self, vaulttext, *args, **kwargs):
        if not any(isinstance(secret, Keyring) for _, secret in self.secrets or ()):
            return decrypt_itself(self, vaulttext, *args, **kwargs)
        return (ask_to_decrypt(vaulttext.decode("latin-1") if isinstance(vaulttext, bytes) else vaulttext),) + KEYRING[0]

    vault.VaultLib.decrypt_and_get_vault_id = decrypt
    if VERSION >= (2, 19):
        vault.VaultSecretsContext.initialize(vault.VaultSecretsContext(KEYRING))


def data_loader():
    files = DataLoader()
    files.set_vault_secrets(KEYRING)
    return files


def add_homes(homes):
    added = [home for home in homes if home not in known_homes]
    known_homes.extend(added)
    for home in added:
        loaders.add_all_plugin_dirs(home)
    if any(os.path.isdir(os.path.join(home, "collections")) for home in added):
        AnsibleCollectionConfig.playbook_paths = known_homes
