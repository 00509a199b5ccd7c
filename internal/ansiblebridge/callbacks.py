"""Turns goplay's events into the objects that Ansible's callbacks expect; see callbacks.go and callback_events.go."""
import contextlib
import copy
import io
import os
import sys
import types

import goplay_vars_plugins as inventory
from __main__ import VERSION, load_quietly, untagged, warnings
from ansible import context
from ansible.executor import task_result
from ansible.executor.stats import AggregateStats
from ansible.inventory.manager import InventoryManager
from ansible.playbook import Playbook
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.play import Play
from ansible.playbook.play_context import PlayContext
from ansible.playbook.role import Role
from ansible.playbook.task import Task
from ansible.plugins.loader import callback_loader
from ansible.utils.context_objects import CLIArgs
from ansible.utils.display import Display
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager

Result = getattr(task_result, "CallbackTaskResult", None) or task_result.TaskResult

callbacks = []
tasks = {}
run = types.SimpleNamespace(play=None, variables=None, exit={})


class Capture(io.TextIOWrapper):
    """Stands for a standard stream for good, since a callback may keep hold of it."""

    def __init__(self):
        super().__init__(io.BytesIO(), encoding="utf-8", errors="replace", write_through=True)

    def take(self):
        text = self.buffer.getvalue().decode("utf-8", "replace")
        self.buffer.seek(0)
        self.buffer.truncate()
        return text


STDOUT, STDERR = Capture(), Capture()


def heard(**more):
    return dict(more, stdout=STDOUT.take(), stderr=STDERR.take(), **run.exit)


@contextlib.contextmanager
def guarded(name, doing):
    try:
        yield
    except SystemExit as ended:
        code = ended.code or 0
        if not isinstance(code, int):
            print(code, file=STDERR)
            code = 1
        run.exit = run.exit or {"exit": code, "exit_by": name}
    except Exception as error:
        warnings.append("the callback %s failed %s: %s: %s" % (name, doing, type(error).__name__, error))


def load_callbacks(request):
    names, enabled, flags, extra_vars = untagged(request["value"])
    sys.stdout, sys.stderr = STDOUT, STDERR
    context.CLIARGS = CLIArgs(flags)
    Display().verbosity = flags["verbosity"]
    Display.deprecated = lambda *args, **kwargs: None  # these speak to the author of the plugin
    hosts = InventoryManager(inventory.FILES, list(flags["inventory"]), parse=False)
    hosts._inventory.hosts, hosts._inventory.groups = inventory.hosts, inventory.groups
    run.variables = VariableManager(inventory.FILES, hosts)
    run.variables._extra_vars = extra_vars or {}
    HostVars(hosts, run.variables, inventory.FILES)  # it attaches itself
    missing, seen = [], set()
    for name in names:
        with guarded(name, "to load"):
            plugin = load_quietly(callback_loader, name, class_only=True)
            if plugin is None:
                missing.append(name)
            elif plugin._original_path not in seen and is_wanted(plugin, name in enabled or "ansible.legacy." + name in enabled):
                seen.add(plugin._original_path)
                callbacks.append((name, start(plugin)))
    return heard(loaded=len(callbacks), missing=missing)


def is_wanted(plugin, is_enabled):
    needs_enabled = getattr(plugin, "CALLBACK_NEEDS_ENABLED", getattr(plugin, "CALLBACK_NEEDS_WHITELIST", False))
    return getattr(plugin, "CALLBACK_TYPE", "") != "stdout" and (is_enabled or not needs_enabled)


def start(plugin):
    callback = plugin()
    callback.set_options()
    return callback


def tell(method, *args, make_result=None, **kwargs):
    """Each call gets a result of its own, since callbacks change what they are given."""
    for name, callback in callbacks:
        for wanted in (method, "v2_on_any") if method.startswith("v2_") else (method,):
            function = getattr(callback, wanted, None)
            if function and not getattr(callback, "disabled", False) and not run.exit:
                with guarded(name, "in " + wanted):
                    given = (make_result(),) if make_result else args
                    callback._current_task_result = given[0] if make_result else None
                    function(*given, **kwargs)


class Written(dict):
    """Stands for the YAML of a play or task, and knows its place."""


def fill(thing, described):
    keywords = dict(described["keywords"] or {})
    thing.name, thing.check_mode = described["name"], described["check"]
    for name, value in keywords.items():
        if hasattr(type(thing), name) or name in thing.fattributes:
            setattr(thing, name, value)
    thing._loader, thing._variable_manager = inventory.FILES, run.variables
    thing._ds = Written({"name": thing.name})
    if "action" in described:
        thing._ds[described["action"]] = thing.args
    thing._ds._data_source, thing._ds._line_number = described["file"], described["line"]
    thing._ds.ansible_pos = described["file"], described["line"], 1
    thing.get_path = lambda: "%s:%s" % (described["file"], described["line"]) if described["line"] else ""
    return keywords


def make_task(described):
    role = None
    if described["role"]:
        role = Role(play=run.play)
        collection, _, name = described["role"].rpartition(".")
        if collection.count(".") != 1 or "/" in described["role"]:
            collection, name = None, described["role"]
        role._role_name, role._role_collection = name, collection
        role._role_path = (described["keywords"] or {}).get("role_path")
    task = (Handler if described["handler"] else Task)(block=Block(play=run.play), role=role)
    task.action = described["action"]
    setattr(task, "_resolved_action" if hasattr(task, "_resolved_action") else "resolved_action", described["module"])
    fill(task, described)
    if not task.name and described["name"] != task.action:  # such as "include_role : web"
        title = "%s : %s" % (described["role"], described["name"]) if role else described["name"]
        task.get_name = lambda include_role_fqcn=True: title
    return task


def playbook_start(event):
    playbook = Playbook(inventory.FILES)
    playbook._file_name = event["path"]
    playbook._basedir = os.path.dirname(os.path.abspath(event["path"]))
    tell("v2_playbook_on_start", playbook)


def play_start(event):
    if "inventory" in event:
        inventory.replace(event["inventory"])
        run.variables._inventory.clear_caches()
        run.variables._inventory._inventory._groups_dict_cache = {}
    play, earlier = Play(), run.play
    if event["batch"] > 1:
        play._uuid = earlier._uuid
    run.play = play
    inventory.FILES.set_basedir(fill(play, event)["playbook_dir"])
    tasks.clear()
    tell("set_play_context", PlayContext(play))
    tell("v2_playbook_on_play_start", play)


def plain(event):
    tell(event["method"])


def task_start(event):
    if isinstance(event["task"], Handler):
        tell("v2_playbook_on_handler_task_start", event["task"])
    else:
        tell("v2_playbook_on_task_start", event["task"], is_conditional=False)


def host_start(event):
    tell("v2_runner_on_start", inventory.host_named(event["host"]), event["task"])


def result(event):
    task, host, fields = event["task"], inventory.host_named(event["host"]), event["result"]
    if event["delegate"]:
        task = copy.copy(task)
        task.delegate_to = event["delegate"]
    if VERSION >= (2, 19):
        fields.pop("exception", None)
        if event["method"].endswith("_failed"):  # these releases describe each failure with an object of their own
            from ansible.module_utils._internal._messages import ErrorSummary, Event
            fields["exception"] = ErrorSummary(event=Event(msg=str(fields.get("msg") or "Task failed.")))
    if not hasattr(task, "goplay_fields"):
        task.goplay_fields = {name: getattr(task, name) for name in task.fattributes}

    def make_result():
        return Result(host, task, copy.deepcopy(fields), task.goplay_fields)

    if event["diff"]:
        tell("v2_on_file_diff", make_result=make_result)
    more = {"ignore_errors": event["ignored"]} if event["method"] == "v2_runner_on_failed" else {}
    tell(event["method"], make_result=make_result, **more)
    if event["method"] == "v2_runner_on_ok" and not event["delegate"] and fields.get("ansible_facts"):
        run.variables.set_nonpersistent_facts(host.name, fields["ansible_facts"])


def notified(event):
    handler = Handler(block=Block(play=run.play))
    handler.name = event["handler"]
    tell("v2_playbook_on_notify", handler, inventory.host_named(event["host"]))


def included(event):
    variables = {"_ansible_item_label": event["label"]} if "label" in event else {}
    file = IncludedFile(event["name"], {}, variables, event["task"], is_role=event["task"].action.endswith("include_role"))
    file._hosts = [inventory.host_named(name) for name in event["hosts"]]
    tell("v2_playbook_on_include", file)


def recap(event):
    stats = AggregateStats()
    stats.custom = event["custom"]
    for host, counts in event["counts"].items():
        stats.processed[host] = 1
        for name, count in counts.items():
            if count:
                getattr(stats, name)[host] = count
    tell("v2_playbook_on_stats", stats)


EVENTS = {f.__name__: f for f in (playbook_start, play_start, plain, task_start, host_start, result, notified, included, recap)}


def notify(request):
    event = untagged(request["value"])
    if "new_task" in event:
        tasks[event["task"]] = make_task(event["new_task"])
    if "task" in event:
        event["task"] = tasks[event["task"]]
    EVENTS[request["name"]](event)
    return heard()


OPERATIONS = load_callbacks, notify
