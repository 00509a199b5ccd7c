"""Runs vars plugins inside the helper; see vars_plugins.go."""
import os
from collections.abc import Mapping

from __main__ import VERSION, data_loader, load_quietly, note_sops, tagged, untagged, warnings
from ansible import release
from ansible.errors import AnsibleError
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins.loader import vars_loader

FILES = data_loader()
hosts, groups = {}, {}


def option(plugin, name):
    try:
        return plugin.get_option(name)
    except (AttributeError, KeyError, AnsibleError):
        return None


def describe(name, plugin):
    path = plugin._original_path
    return {
        "name": name,
        "path": path,
        "native": path == os.path.join(os.path.dirname(release.__file__), "plugins", "vars", "host_group_vars.py"),
        "stage": option(plugin, "stage"),
        "stable": path.endswith("/community/sops/plugins/vars/sops.py") and bool(option(plugin, "cache")),
    }


def find_vars_plugins(request):
    """Lists first the user's plugins that need not be enabled, and then the enabled ones."""
    own, enabled = untagged(request["value"])
    found = {}
    for name, path in own.items():
        try:
            plugin = vars_loader.get(name)
            if not getattr(plugin, "REQUIRES_ENABLED", False):
                found[plugin._original_path] = describe(name, plugin)
        except Exception as error:
            found[path] = {"name": name, "path": path, "problem": str(error)}
    for name in filter(None, enabled):
        plugin = load_quietly(vars_loader, name)
        if plugin is None:
            found[name] = {"name": name, "problem": "the installed Ansible does not have it"}
        else:
            found.setdefault(plugin._original_path, describe(name, plugin))
    return list(found.values())


def set_inventory(request):
    replace(untagged(request["value"]))


def replace(inventory):
    earlier = len(warnings)
    hosts.clear()
    groups.clear()
    for name, variables in inventory["hosts"].items():
        hosts[name] = Host(name)
        hosts[name].vars = variables
    for name, content in inventory["groups"].items():
        groups[name] = Group(name)
        groups[name].vars, groups[name].priority = content["vars"], content["priority"]
    for name, content in inventory["groups"].items():
        for child in content["children"]:
            groups[name].add_child_group(groups[child])
    for name, content in inventory["groups"].items():
        for host in content["hosts"]:
            groups[name].add_host(host_named(host))
    del warnings[earlier:]  # goplay has warned of odd names already


def host_named(name):
    """A host need not be in the inventory: it may be a delegate, or the implicit localhost."""
    return hosts.get(name) or Host(name)


def is_template(text):
    if VERSION < (2, 19):
        return not hasattr(text, "__UNSAFE__")
    from ansible.template import is_trusted_as_template
    return is_trusted_as_template(text)


def stored(value):
    """Is like tagged, but says of each text whether Ansible would render it, and leaves !vault values encrypted."""
    if hasattr(value, "_ciphertext"):
        text = value._ciphertext
        return {"vault": text.decode() if isinstance(text, bytes) else text}
    if isinstance(value, str):
        return {"template" if is_template(value) else "untrusted": tagged(value)}
    if isinstance(value, Mapping):
        return {"dict": [part for key, item in value.items() for part in (tagged(key), stored(item))]}
    if isinstance(value, (list, tuple)):
        return [stored(item) for item in value]
    return tagged(value)


def get_vars(request):
    path, of_hosts, names = untagged(request["value"])
    plugin = vars_loader.get(request["name"])
    note_sops(plugin)
    entities = [host_named(name) if of_hosts else groups.get(name) or Group(name) for name in names]
    if VERSION < (2, 19) and not hasattr(plugin, "get_vars"):  # the interface of Ansible 2.3
        get_one = plugin.get_host_vars if of_hosts else plugin.get_group_vars
        return stored({key: value for name in names for key, value in get_one(name).items()})
    variables = plugin.get_vars(FILES, path, entities)
    if not isinstance(variables, Mapping):
        raise AnsibleError("it returned a %s, not a dictionary" % type(variables).__name__)
    return stored(variables)


OPERATIONS = find_vars_plugins, set_inventory, get_vars
