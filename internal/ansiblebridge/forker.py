"""Imports Ansible once, and forks a worker whenever goplay asks; see forker.go. It runs after prelude.py."""
import signal
import socket
import time

CONTROL = socket.socket(fileno=3)
GRACE_SECONDS = 2


def answer(text):
    CONTROL.sendall(("%s\n" % text).encode())


def fork(descriptor):
    pid = os.fork()
    if pid == 0:
        try:
            CONTROL.close()
            os.setpgid(0, 0)
            os.dup2(1, 2)  # a program that a task leaves running must not depend on goplay's pipe
            work(descriptor)
        finally:
            os._exit(1)  # the exit handlers would remove Ansible's temporary folder, which all workers share
    os.setpgid(pid, pid)
    os.close(descriptor)
    return pid


def reap(pid):
    os.kill(pid, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return "exit status %d" % code if code >= 0 else "signal %d" % -code


def signal_groups(pids, number):
    for pid in pids:
        try:
            os.killpg(pid, number)
        except OSError:  # the group has no process left
            pass


def fork_workers():
    answer(release.__version__)
    program, script = sys.argv[1:]
    sys.argv[:] = [program]  # plugins look for Ansible's other programs beside this one
    workers = set()
    while True:
        message, descriptors, _, _ = socket.recv_fds(CONTROL, 64, 1)
        if not message:
            break
        if not descriptors:
            workers.remove(int(message))
            answer(reap(int(message)))
            continue
        if script:  # only now, since goplay has accepted the release
            exec(compile(script, "worker.py", "exec"), globals())
            script = None
            gc.freeze()
        pid = fork(descriptors[0])
        workers.add(pid)
        answer(pid)
    if workers:  # goplay was killed
        signal_groups(workers, signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        signal_groups(workers, signal.SIGKILL)
    if not script:
        close_persistent_connections()


fork_workers()
