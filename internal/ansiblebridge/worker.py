"""Has Ansible's own executor run the tasks that goplay hands over, one at a time; see worker.go. forker.py runs this."""
import inspect
import json
import select
import threading

from ansible import constants, context
from ansible.executor.task_executor import TaskExecutor
from ansible.inventory.host import Host
from ansible.module_utils.connection import Connection as PersistentConnection
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.play_context import PlayContext
from ansible.playbook.role import Role
from ansible.playbook.task import Task
from ansible.utils.context_objects import CLIArgs
from ansible.utils.display import Display
from ansible.vars.clean import clean_facts
from ansible.vars.hostvars import HostVars

# A host may restart at any time, so an idle connection is not trusted for long.
IDLE_SECONDS = 5
SOCKET_LIST = os.path.join(constants.DEFAULT_LOCAL_TMP, "goplay-sockets")

if VERSION < (2, 19):
    from contextlib import nullcontext as TaskContext

    from ansible.utils.unsafe_proxy import wrap_var as untrusted

    # Some of these releases list hostvars by way of the inventory's implicit localhost, and list nothing without one.
    HostVars.__iter__, HostVars.__len__ = lambda _: iter(run.hosts), lambda _: len(run.hosts)
else:
    from ansible._internal._task import TaskContext

    def untrusted(text):
        return text

FROM_TAG.update(untrusted=untrusted)


class Goplay:
    """The socket to goplay."""

    def __init__(self, descriptor):
        self.socket, self.lock = socket.socket(fileno=descriptor), threading.Lock()
        self.socket.set_inheritable(False)
        self.lines = self.socket.makefile("rb")
        # goplay knows that the worker has ended when the socket closes, so no child may keep it open.
        os.register_at_fork(after_in_child=lambda: os.dup2(0, descriptor))

    def send(self, message):
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self):
        return json.loads(self.lines.readline() or "null")

    def ask(self, question, about=None):
        with self.lock:
            self.send({"question": question, "value": tagged(about)})
            reply = self.receive()
        if "error" in reply:
            raise AnsibleError(untrusted(reply["error"]))
        return untagged(reply["value"])


class Connections:
    """The connections that are open between tasks, each with the settings that it was opened with."""

    def __init__(self):
        self.idle = {}

    def take(self, host, settings):
        self.close_old()
        if host in self.idle and self.idle[host][1] == settings:
            return self.idle.pop(host)[0]
        self.close(host)
        return None

    def keep(self, host, connection, settings):
        self.idle[host] = connection, settings, time.monotonic()

    def close(self, host):
        if host in self.idle:
            quietly(self.idle.pop(host)[0].close)

    def close_old(self):
        for host in [host for host, (_, _, since) in self.idle.items() if time.monotonic() - since > IDLE_SECONDS]:
            self.close(host)

    def close_all(self):
        for host in list(self.idle):
            self.close(host)


def close_persistent_connections():
    """The forker calls this at the end of the run. These connections have processes of their own, which outlive workers."""
    if os.path.exists(SOCKET_LIST):
        with open(SOCKET_LIST) as paths:
            for path in set(paths.read().splitlines()):
                quietly(PersistentConnection(path).reset)


def quietly(close):
    try:
        close()
    except Exception:  # the other end is gone already
        pass


class Run:
    """What goplay knows, in the roles of Ansible's inventory, variable manager and queue of events."""

    def __init__(self, request):
        self.request, self.host_vars, self.warnings = request, {}, []
        self.handler, self.returned, self.decrypted, self.was_reset, self.spent = None, False, False, False, False

    @property
    def hosts(self):
        return {name: Host(name) for name in goplay.ask("hosts")}

    def get_host(self, name):
        if name not in self.host_vars:
            self.host_vars[name] = goplay.ask("hostvars", name)
        return None if self.host_vars[name] is None else Host(name)

    def get_vars(self, host, **_):
        return dict(self.host_vars[host.name])

    def get_delegated_vars_and_hostname(self, *_):
        return {}, self.request["delegate"] or None  # goplay has put the delegate's variables among the task's

    def send_callback(self, event, result):
        fields = result._result if VERSION < (2, 19) else result._return_data
        job = fields.get("ansible_job_id") or fields.get("async_result", {}).get("ansible_job_id")
        state = event.rpartition("_")[2].upper()
        line = "ASYNC %s on %s: jid=%s" % (state, self.request["host"], job)
        if state == "POLL":
            line += " started=%s finished=%s" % (fields.get("started"), fields.get("finished"))
        goplay.ask("say", line)


class GoplaysTask(Task):
    def get_search_path(self):
        return list(run.request["search_path"])

    def get_path(self):
        return run.request["position"]


class Reset:
    """Takes the place of the action plugin for meta: reset_connection."""

    def __init__(self, connection):
        self.connection = connection

    def run(self, task_vars):
        path = getattr(self.connection, "socket_path", None)
        (PersistentConnection(path) if path else self.connection).reset()
        return {"changed": True}

    def cleanup(self):
        pass


class Executor(TaskExecutor):
    """Ansible's executor, with connections that outlive it."""

    used = settings = None

    def _execute(self, *args, **kwargs):
        try:
            return super()._execute(*args, **kwargs)
        finally:
            self.used, self._connection = self._connection, None

    def _set_connection_options(self, variables, templar):
        names = super()._set_connection_options(variables, templar)
        self.settings = settings_of(self._connection, self._play_context)
        kept = connections.take(run.request["target"], self.settings)
        if kept is None:
            note_return(self._connection, "reset", "was_reset")
            return names
        self._connection, kept._play_context = kept, self._play_context
        self._set_become_plugin(variables, templar, kept)
        return super()._set_connection_options(variables, templar)

    def _get_action_handler_with_module_context(self, *args, **kwargs):
        run.handler, module = super()._get_action_handler_with_module_context(*args, **kwargs)
        run.decrypted = False  # a password that the connection has read does not make the result secret
        if getattr(run.handler, "BYPASS_HOST_LOOP", False) and not run.request["once"]:
            raise AnsibleError("goplay cannot tell in advance that this action plugin runs once for all hosts; give the task run_once: true")
        handler = Reset(self._connection) if run.request["reset"] else run.handler
        note_return(handler, "run", "returned")
        return handler, module


def plugins_of(connection):
    found = {"connection": connection, "shell": getattr(connection, "_shell", None), "become": getattr(connection, "become", None)}
    return {kind: plugin for kind, plugin in found.items() if plugin is not None}


def settings_of(connection, play_context):
    options = [(plugin._load_name, plugin._options) for plugin in plugins_of(connection).values()]
    older = [getattr(play_context, name, None) for name in ("remote_addr", "port", "remote_user", "password", "private_key_file")]
    return repr([options, older])


def note_return(plugin, method, flag):
    original = getattr(plugin, method)

    def noted(*args, **kwargs):
        result = original(*args, **kwargs)
        setattr(run, flag, True)
        return result

    setattr(plugin, method, noted)


def build_task(request, loader):
    play = Play()
    play.name, play.hosts, play._loader = request["play"], ["all"], loader
    role = None
    if request["role"]:
        role = Role(play=play)
        role._role_name, role._role_path = request["role"]["name"], request["role"]["dir"]
        role._role_collection = request["role"]["collection"] or None
    task = GoplaysTask(block=Block(play=play, role=role), role=role)
    task.set_loader(loader)
    task.action, task.args, task.delegate_to = request["action"], untagged(request["args"]), request["delegate"] or None
    task.run_once = request["once"]
    if request["collections"]:
        task.collections = request["collections"] + ["ansible.legacy"]
    for keyword, value in untagged(request["keywords"]).items():
        setattr(task, keyword, value)
    task.module_defaults = task._load_module_defaults("module_defaults", untagged(request["module_defaults"]))
    if VERSION < (2, 19):
        finish_old_task(task)
    return task


def finish_old_task(task):
    """Does what older releases do while they read a playbook."""
    from ansible.parsing.mod_args import RAW_PARAM_MODULES
    if "_raw_params" in task.args and task.action not in RAW_PARAM_MODULES:
        raise AnsibleError("Action '%s' does not support raw params." % task.action)
    for loader in (loaders.action_loader, loaders.module_loader):
        found = loader.find_plugin_with_context(task.action, collection_list=task.collections)
        if found.resolved:
            task.resolved_action = found.resolved_fqcn
            return


def build_variables(request, loader):
    variables = untagged(request["variables"])
    for scope in [variables, *variables.get("ansible_delegated_vars", {}).values()]:
        scope["hostvars"] = HostVars(inventory=run, variable_manager=run, loader=loader)
        if VERSION < (2, 19):
            scope["omit"] = OMIT
        scope["vars"] = dict(scope)
    return variables


def execute(request):
    loader = data_loader()  # a new one, since it caches files
    loader.set_basedir(request["playbook_dir"])
    if request["fresh"]:
        connections.close(request["target"])
    try:
        task, variables = build_task(request, loader), build_variables(request, loader)
        offered = {
            "host": Host(request["host"]), "task": task, "job_vars": variables, "loader": loader, "shared_loader_obj": loaders,
            "play_context": PlayContext(play=task._parent._play, passwords=untagged(request["passwords"])),
            "new_stdin": sys.stdin, "final_q": run, "variable_manager": run,
        }
        executor = Executor(**{name: offered[name] for name in inspect.signature(TaskExecutor).parameters})
        with TaskContext(task):
            result = executor.run()
    finally:
        loader.cleanup_all_tmp_files()
    if executor.used is not None:
        drop_steering_facts(result, executor.used)
        put_away(executor.used, executor.settings, result)
    return result


def put_away(connection, settings, result):
    """Keeps the connection, unless the task may have changed what a new one would find."""
    if getattr(connection, "socket_path", None):
        # Network modules run inside the worker, and keep a device's configuration in global variables.
        run.spent = True
        with open(SOCKET_LIST, "a") as paths:
            print(connection.socket_path, file=paths)
    elif getattr(connection, "connected", False) and not any(result.get(key) for key in ("changed", "failed", "unreachable")):
        connections.keep(run.request["target"], connection, settings)
        return
    quietly(connection.close)


def drop_steering_facts(result, connection):
    """Only Ansible knows the variables by which its plugins reach a host."""
    facts = result.get("ansible_facts")
    if not isinstance(facts, Mapping):
        return
    steering = {name for kind, plugin in plugins_of(connection).items() for name in constants.config.get_plugin_vars(kind, plugin._load_name)}
    facts = result["ansible_facts"] = clean_facts(dict(facts))
    for name in sorted(steering.intersection(facts)):
        del facts[name]
        run.warnings.append("the fact %s was ignored, because a host is not allowed to set that variable" % name)


def text_of(notice):
    if isinstance(notice, Mapping):
        return str(notice.get("msg"))
    return notice.event.msg if hasattr(notice, "event") else str(notice)


def without_bytes(value):
    if isinstance(value, Mapping):
        return {without_bytes(key): without_bytes(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [without_bytes(item) for item in value]
    return value.decode("utf-8", "surrogateescape") if isinstance(value, bytes) else value


def reads_variables(handler):
    """Ansible's own action plugins, but for template, put no variable into their results."""
    folder, name = os.path.split(getattr(handler, "_original_path", ""))
    return folder != os.path.join(os.path.dirname(release.__file__), "plugins", "action") or name == "template.py"


def leaves_processes():
    """Tells whether the worker's process group has others, which the cancelling of a later task must not kill."""
    os.setpgid(0, os.getsid(0))
    try:
        os.killpg(os.getpid(), 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    finally:
        os.setpgid(0, 0)
    return True


def set_command_line(request):
    flags = {
        "connection": constants.DEFAULT_TRANSPORT, "remote_user": constants.DEFAULT_REMOTE_USER, "become": False,
        "become_method": constants.DEFAULT_BECOME_METHOD, "private_key_file": constants.DEFAULT_PRIVATE_KEY_FILE,
        "check": False, "diff": False, "verbosity": request["verbosity"],
    }
    context.CLIARGS = CLIArgs(dict(flags, **request["flags"]))
    Display().verbosity = request["verbosity"]


def serve(request):
    environment, folder, umask = dict(os.environ), os.getcwd(), os.umask(0o077)
    os.umask(umask)
    try:
        set_command_line(request)
        add_homes(request["homes"] or [])
        result = dict(execute(request))
        result.pop("exception", None)
        for key, shape in (("warnings", text_of), ("deprecations", lambda notice: {"msg": text_of(notice)})):
            if isinstance(result.get(key), list):
                result[key] = [shape(notice) for notice in result[key]]
        result = tagged(without_bytes(result))
    except Exception as error:
        result = tagged({"failed": True, "msg": str(error) if isinstance(error, AnsibleError) else "%s: %s" % (type(error).__name__, error)})
    # In Ansible, what a plugin does to its process ends with the task.
    os.chdir(folder)
    os.umask(umask)
    if os.environ != environment:
        os.environ.clear()
        os.environ.update(environment)
    reads = reads_variables(run.handler)
    # sops decrypts by itself.
    decrypted = run.decrypted or reads and "ansible_collections.community.sops.plugins.module_utils.sops" in sys.modules
    return {
        "value": result, "warnings": run.warnings, "reads_variables": reads, "decrypted": decrypted,
        "returned": run.returned, "was_reset": run.was_reset, "spent": run.spent or leaves_processes(),
    }


def work(descriptor):
    global goplay, run
    goplay = Goplay(descriptor)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the task removes its temporary files
    while True:
        while connections.idle and not select.select([goplay.socket], [], [], 1)[0]:
            connections.close_old()
        request = goplay.receive()
        if request is None:
            connections.close_all()
            os._exit(0)
        run = Run(request)
        reply = serve(request)
        run.request = None  # between tasks, goplay does not listen
        goplay.send(reply)


def display(_, msg, color=None, stderr=False, screen_only=False, log_only=False, *args, **kwargs):
    if log_only or run is None or run.request is None:
        return
    if not stderr:
        goplay.ask("say", str(msg).removesuffix("\n"))
    elif "[DEPRECATION WARNING]" not in msg:
        run.warnings.append(str(msg).strip())


def refuse_prompt(*_, **__):
    raise AnsibleError("goplay does not let a plugin prompt for input; use vars_prompt or pause")


def ask_to_decrypt(text):
    run.decrypted = True
    return goplay.ask("decrypt", text)


goplay = run = None
connections = Connections()
decrypt_through_goplay(ask_to_decrypt)
Display.display, Display.prompt, Display.prompt_until = display, refuse_prompt, refuse_prompt
Display.warning = lambda _, msg, *args, **kwargs: run and run.warnings.append(str(msg))
if hasattr(loaders, "init_plugin_loader"):
    loaders.init_plugin_loader()
