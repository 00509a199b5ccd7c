"""goplay's Python on the controller: finds modules and runs plugins with the installed Ansible's loaders.

Each line of input is a request, or the answer to a question that a request led to; see helper.go. It runs after prelude.py.
"""
import functools
import glob
import importlib.util
import json
import os
import re
import signal
import sys
import types
from collections import ChainMap
from collections.abc import MutableMapping

# Plugins may print and read, so move the protocol with goplay off the standard streams.
REQUESTS, REPLIES = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
signal.signal(signal.SIGINT, lambda *_: None)  # goplay decides what Ctrl-C means
sys.setrecursionlimit(20000)  # the requests of many hosts can nest

import jinja2
from ansible import constants, release
from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.parsing import vault
from ansible.plugins import loader as loaders
from ansible.template import Templar
from ansible.utils.display import Display

warnings = []
answers = {}
abandoned = set()
jinja_plugins = {}
serving = []  # the requests in progress, the innermost last
postponed = []
# A plugin may keep what it once decrypted, so all that it returns from then on is secret.
secret_holders = set()


class Variables(MutableMapping):
    """A task's variables, each evaluated by goplay when it is first read."""

    def __init__(self, request_id, names=None, known=()):
        self.request_id, self.listed, self.known = request_id, names and dict(names), dict(known)

    @property
    def names(self):
        if self.listed is None:
            self.listed = dict.fromkeys(ask(self.request_id, "names"))
        return self.listed

    def __getitem__(self, name):
        if name not in self.known:
            found = name in self.names and ask(self.request_id, "variable", name)
            if not found:
                raise KeyError(name)
            self.known[name] = found[0]
        return self.known[name]

    def __setitem__(self, name, value):
        self.names[name], self.known[name] = None, value

    def __delitem__(self, name):
        del self.names[name]
        self.known.pop(name, None)

    def __contains__(self, name):
        return name in self.names

    def __iter__(self):
        return iter(self.names)

    def __len__(self):
        return len(self.names)

    def copy(self):
        return type(self)(self.request_id, self.names, self.known)

    __copy__ = copy


class ContextVariables(Variables):
    """A filter may copy its whole context, so a variable that cannot be evaluated fails only where it is used."""

    def __getitem__(self, name):
        try:
            return super().__getitem__(name)
        except AnsibleUndefinedVariable as error:
            return jinja2.StrictUndefined(hint=str(error))


def ask(request_id, question, about=""):
    """Asks goplay. A variable may need a plugin in turn, so other requests are served meanwhile.

    They must wait while goplay decrypts: they may need the inventory, which is locked while a vars plugin runs.
    """
    send({"id": request_id, "question": question, "about": about})
    while request_id not in answers:
        if request_id in abandoned:
            raise AnsibleError("the task has ended")
        serve_one(postpone=question == "decrypt")
    answer = answers.pop(request_id)
    if "error" in answer:
        raise (AnsibleUndefinedVariable if question == "variable" else vault.AnsibleVaultError)(answer["error"])
    return untagged(answer["value"])


def hold_secret():
    secret_holders.add((serving[-1]["op"], serving[-1].get("name")))


def ask_to_decrypt(text):
    hold_secret()
    return ask(serving[-1]["id"], "decrypt", text)


def note_sops(plugin):
    """sops decrypts by itself, so it is known by its file, under whatever name a playbook calls it."""
    if re.search(r"/community/sops/plugins/|sops[^/]*$", plugin._original_path):
        hold_secret()


def resolve(request):
    """Finds a module, and the action plugin that Ansible would run in its place."""
    name, collections = request["name"], request.get("collections")
    if collections:
        collections = collections + ["ansible.legacy"]
    module = loaders.module_loader.find_plugin_with_context(name, collection_list=collections)
    action = loaders.action_loader.find_plugin_with_context(name, collection_list=collections)
    if not module.resolved:
        warnings.clear()  # they repeat what goplay's error will say
    names = [module.resolved_fqcn] + module.redirect_list if module.resolved else module.redirect_list
    return {
        "path": module.plugin_resolved_path if module.resolved else "",
        "names": [name for name in names if name],
        "action": (action.resolved_fqcn or name) if action.resolved else getattr(module, "action_plugin", None),
        "own_action": action.resolved and not action.plugin_resolved_collection,
        "version": release.__version__,
    }


@functools.lru_cache(maxsize=None)
def packer():
    """Ansible parses the same module_utils again for each module, which takes most of the time spent packing."""
    from ansible.executor import module_common
    module_common.compile = functools.lru_cache(maxsize=None)(compile)
    finder, scanned = module_common.ModuleDepFinder, {}
    scan = finder.__init__

    def scan_once(self, *args, **kwargs):
        key = args, tuple(kwargs.items())
        if key not in scanned:
            scan(self, *args, **kwargs)
            scanned[key] = vars(self)
        vars(self).update(scanned[key])

    finder.__init__ = scan_once
    return module_common.modify_module


def bundle(request):
    """Has Ansible pack a module with its imports, and takes the archive out of the script that it makes."""
    built = packer()(
        module_name=request["name"], module_path=request["path"], module_args={}, module_compression="ZIP_DEFLATED",
        templar=Templar(loader=DataLoader()), task_vars={"ansible_python_interpreter": "python"})
    script = (built[0] if isinstance(built, tuple) else built.b_module_data).decode()
    shell = loaders.shell_loader.get("sh")
    shell.set_options()
    pythons = list(constants.INTERPRETER_PYTHON_FALLBACK)
    if VERSION < (2, 17):  # these prefer the distribution's own
        pythons = ["/usr/libexec/platform-python", "/usr/bin/python3"] + pythons
    return {
        "zip": re.search(r"""['"](UEsDB[A-Za-z0-9+/=]+)['"]""", script).group(1),
        "import": re.search(r"""module_fqn=['"]([^'"]+)['"]""", script).group(1),
        "profile": getattr(built, "serialization_profile", ""),
        "pythons": pythons,
        "settings": tagged({
            "_ansible_version": release.__version__,
            "_ansible_remote_tmp": shell.get_option("remote_tmp"),
            "_ansible_syslog_facility": constants.DEFAULT_SYSLOG_FACILITY,
            "_ansible_selinux_special_fs": constants.DEFAULT_SELINUX_SPECIAL_FS,
        }),
    }


def group(request):
    """Lists the full names of the modules in a group of module_defaults."""
    from ansible.utils.collection_loader._collection_finder import _get_collection_metadata

    def qualified(name, collection):
        return name if name.count(".") >= 2 else collection + "." + name

    members, groups = [], [qualified(request["name"], "ansible.builtin")]
    for name in groups:
        collection, _, short = name.rpartition(".")
        try:
            entries = _get_collection_metadata(collection).get("action_groups", {}).get(short, [])
        except ValueError:  # a group may extend that of a collection which is not installed
            continue
        for entry in entries:
            if isinstance(entry, str):
                members.append(qualified(entry, collection))
                continue
            more = entry.get("metadata", {}).get("extend_group", [])
            more = [qualified(other, collection) for other in ([more] if isinstance(more, str) else more)]
            groups.extend(other for other in more if other not in groups)
    return members


def load_quietly(loader, name, **options):
    """Drops Ansible's warnings about a plugin that it does not have, since goplay reports that itself."""
    earlier = len(warnings)
    plugin = loader.get(name, **options)
    if plugin is None:
        del warnings[earlier:]
    return plugin


def find_jinja_plugin(kind, name):
    if (kind, name) not in jinja_plugins:
        loader = getattr(loaders, kind + "_loader")
        try:
            plugin = loader.get(name)
        except KeyError:
            plugin = None
        if plugin is None and name.count(".") < 2:
            # Some releases find the plugins in the user's own folders only by listing all plugins.
            short = name.rpartition(".")[2]
            plugin = next((p for p in loader.all() if p._load_name.rpartition(".")[2] == short), None)
        if plugin is None:
            return None
        jinja_plugins[kind, name] = plugin
    return jinja_plugins[kind, name]


def raise_import_failure(kind, name):
    """Ansible leaves out a file of filters or tests that it cannot import. This raises the error of one that has the name."""
    collection, _, short = name.rpartition(".")
    if collection in ("", "ansible.legacy"):
        package, folders = None, getattr(loaders, kind + "_loader")._get_paths()
    else:
        package = "ansible_collections.%s.plugins.%s" % (collection, kind)
        try:
            folders = importlib.import_module(package).__path__
        except ImportError:
            return
    for path in sorted(path for folder in folders for path in glob.glob(os.path.join(glob.escape(folder), "*.py"))):
        stem = os.path.basename(path)[:-3]
        with open(path, errors="replace") as source:
            if not re.search(r"""['"]%s['"]|\b%s=""" % (re.escape(short), re.escape(short)), source.read()):
                continue
        try:
            spec = importlib.util.spec_from_file_location("%s.%s" % (package or "ansible.plugins." + kind, stem), path)
            spec.loader.exec_module(importlib.util.module_from_spec(spec))
        except Exception as error:
            warnings.clear()
            failure = "%s cannot be imported: %s: %s" % (path, type(error).__name__, error)
        else:
            continue
        raise AnsibleError(failure)


def origin(request):
    if request["kind"] in ("lookup", "connection", "become"):
        path = getattr(loaders, request["kind"] + "_loader").find_plugin(request["name"])
    else:
        plugin = find_jinja_plugin(request["kind"], request["name"])
        path = plugin and plugin._original_path
        if not path:
            raise_import_failure(request["kind"], request["name"])
    if not path:
        warnings.clear()
        return ""
    installed = path.startswith(os.path.dirname(release.__file__) + os.sep) or "/ansible_collections/" in path
    return "installed" if installed else "own"


class JinjaPlugins(dict):
    """Jinja's filters or tests, and those of Ansible as they are asked for."""

    def __init__(self, kind, of_jinja):
        super().__init__((name, of_jinja[name]) for name in of_jinja if name not in ("groupby", "random", "unique"))
        self.kind = kind

    def get(self, name, default=None):
        if not super().__contains__(name):
            plugin = find_jinja_plugin(self.kind, name)
            if plugin is None:
                return default
            note_sops(plugin)
            return plugin.j2_function
        return super().get(name)

    def __missing__(self, name):
        if name not in self:
            raise KeyError(name)
        return self.get(name)

    def __contains__(self, name):
        return self.get(name) is not None


def jinja_context(variables):
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters = JinjaPlugins("filter", environment.filters)
    environment.tests = JinjaPlugins("test", environment.tests)

    def query(name, *terms, **options):
        return list(run_lookup(name, list(terms), options, variables))

    def lookup(name, *terms, wantlist=False, **options):
        found = query(name, *terms, **options)
        if wantlist or not found:
            return found
        if all(isinstance(item, str) for item in found):
            return ",".join(found)
        return found[0] if len(found) == 1 else found

    environment.globals.update(lookup=lookup, query=query, q=query)
    return environment.context_class(environment, ChainMap(variables, environment.globals), None, {})


def apply(request):
    """Calls a filter or a test through Jinja, which knows whether it must be passed the context or the environment."""
    args, kwargs = untagged(request["value"])
    plugin = find_jinja_plugin(request["kind"], request["name"])
    note_sops(plugin)
    context = jinja_context(ContextVariables(request["id"]))
    context.environment.filters["goplay.called"] = plugin.j2_function
    return tagged(context.environment.call_filter("goplay.called", args[0], args[1:], kwargs, context=context))


def run_lookup(name, terms, options, variables):
    files = data_loader()
    files.set_basedir(variables.get("playbook_dir", "."))
    plugin = loaders.lookup_loader.get(name, loader=files, templar=Templar(loader=files, variables=variables))
    if plugin is None:
        raise AnsibleError("there is no lookup named %s" % name)
    note_sops(plugin)
    try:
        found = plugin.run(terms, variables=variables, **options)
        return list(found) if isinstance(found, types.GeneratorType) else found
    finally:
        files.cleanup_all_tmp_files()


def lookup(request):
    terms, options = untagged(request["value"])
    return tagged(run_lookup(request["name"], terms, options, Variables(request["id"])))


def extend(request):
    """Loads another of goplay's scripts as a module, and serves its operations from now on."""
    module = sys.modules[request["name"]] = types.ModuleType(request["name"])
    exec(compile(request["source"], request["name"], "exec"), vars(module))
    OPERATIONS.update((operation.__name__, operation) for operation in module.OPERATIONS)


OPERATIONS = {operation.__name__: operation for operation in (resolve, bundle, group, origin, apply, lookup, extend)}


def send(message):
    REPLIES.write(json.dumps(message) + "\n")
    REPLIES.flush()


def receive():
    line = REQUESTS.readline()
    if not line:
        sys.exit()
    return json.loads(line)


def serve_one(postpone=False):
    request = postponed.pop(0) if postponed and not postpone else receive()
    if "op" not in request:
        answers[request["id"]] = request
        return
    if request["op"] == "abandon":
        abandoned.add(request["id"])
        return
    if postpone:
        postponed.append(request)
        return
    reply = {"id": request["id"]}
    serving.append(request)
    try:
        add_homes(request.get("homes", []))
        reply["result"] = OPERATIONS[request["op"]](request)
    except Exception as error:
        reply["error"] = str(error) if isinstance(error, AnsibleError) else "%s: %s" % (type(error).__name__, error)
        reply["undefined"] = isinstance(error, (AnsibleUndefinedVariable, jinja2.UndefinedError))
    serving.pop()
    reply["secret"] = (request["op"], request.get("name")) in secret_holders
    reply["warnings"], warnings[:] = warnings[:], []
    send(reply)


def main():
    Display.warning = lambda self, msg, *args, **kwargs: warnings.append(str(msg))
    Display.error_as_warning = lambda self, msg, exception, **kwargs: warnings.append("%s %s" % (msg or "", exception))
    if hasattr(loaders, "init_plugin_loader"):
        loaders.init_plugin_loader()
    decrypt_through_goplay(ask_to_decrypt)
    while True:
        serve_one()


main()
