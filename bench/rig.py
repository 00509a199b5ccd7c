"""What the benchmarks run on: a throwaway sshd, a slow network, and a stopwatch."""

import asyncio
import contextlib
import functools
import http.server
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent.parent / "scripts"


@dataclass
class Timing:
    seconds: float
    megabytes: float
    output: str


def timed(argv: list[str], env: dict[str, str]) -> Timing:
    """Run a command that must succeed. The memory is its peak resident size, by GNU time."""
    with tempfile.TemporaryFile("w+") as output, tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        code = subprocess.run(["time", "-f", "%M", "-o", usage.name, *argv], env=env, stdin=subprocess.DEVNULL,
                              stdout=output, stderr=subprocess.STDOUT, check=False).returncode
        seconds = time.perf_counter() - start
        output.seek(0)
        if code:
            sys.exit(f"{' '.join(argv)} failed:\n{output.read()[-3000:]}")
        return Timing(seconds, int(usage.read()) / 1024, output.read())


def show(work: str, timings: dict[str, Timing]) -> None:
    ours = timings["goplay"]
    peers = "".join(f"; {name} {timing.seconds:.2f} s ({timing.seconds / ours.seconds:.2f}x)"
                    for name, timing in timings.items() if name != "goplay")
    print(f"{work}: goplay {ours.seconds:.3f} s, {ours.megabytes:.0f} MB{peers}", flush=True)


@contextlib.contextmanager
def beside(script: str, *flags: str, variables: list[str]) -> Iterator[list[str]]:
    """Keep the test bed of one of scripts/with-* running, and give the values of its variables."""
    describe_and_wait = ["sh", "-c", f"printenv {' '.join(variables)} && cat"]
    with subprocess.Popen([SCRIPTS / script, *flags, *describe_and_wait], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as started:
        values = [started.stdout.readline().strip() for _ in variables]
        if not all(values):
            sys.exit(f"{script} did not start")
        yield values


@dataclass
class Server:
    folder: Path
    port: int

    def config(self, port: int | None = None) -> Path:
        """An SSH configuration that sends every host name to the server, or to a relay's port."""
        path = self.folder / f"config{port or ''}"
        path.write_text(f"Host *\n HostName 127.0.0.1\n Port {port or self.port}\n HostKeyAlias bench\n"
                        f" IdentityFile {self.folder}/user\n UserKnownHostsFile {self.folder}/known\n")
        return path

    def settings(self, port: int | None = None) -> dict[str, str]:
        return {"ANSIBLE_SSH_COMMON_ARGS": f"-F {self.config(port)}"}


@contextlib.contextmanager
def sshd() -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="sshd") as name:
        folder = Path(name)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        (folder / "known").write_text("bench " + (folder / "host.pub").read_text())
        # SHLVL keeps bash from reading .bashrc, which may be slow.
        (folder / "server").write_text(f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\n"
                                       f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nUsePAM yes\n"
                                       "PasswordAuthentication no\nMaxStartups 200\nMaxSessions 200\n"
                                       "Subsystem sftp internal-sftp\nSetEnv LC_ALL=C.UTF-8 TZ=UTC SHLVL=2\n")
        os.makedirs("/run/sshd", exist_ok=True)
        with subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", folder / "server"]) as server:
            try:
                for _ in range(100):
                    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                        break
                    time.sleep(0.05)
                yield Server(folder, port)
            finally:
                server.terminate()


@contextlib.contextmanager
def delaying_relay(port: int, round_trip: float) -> Iterator[int]:
    """A port that leads to another, with half the round-trip time added in each direction."""
    loop = asyncio.new_event_loop()

    async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with contextlib.suppress(ConnectionError):
            while data := await source.read(1 << 16):
                loop.call_later(round_trip / 2, lambda data=data: sink.is_closing() or sink.write(data))
        await asyncio.sleep(round_trip / 2)
        sink.close()

    async def serve(client_in: asyncio.StreamReader, client_out: asyncio.StreamWriter) -> None:
        await asyncio.sleep(round_trip)  # TCP's handshake
        server_in, server_out = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(carry(client_in, server_out), carry(server_in, client_out))

    relay = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield relay.sockets[0].getsockname()[1]
    finally:
        loop.call_soon_threadsafe(relay.close)


@contextlib.contextmanager
def narrow_relay(port: int, bits_per_second: float) -> Iterator[int]:
    """A port that leads to another, and carries only so much in each direction."""
    loop = asyncio.new_event_loop()

    async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with contextlib.suppress(ConnectionError):
            while data := await source.read(1 << 14):
                await asyncio.sleep(len(data) * 8 / bits_per_second)
                sink.write(data)
        sink.close()

    async def serve(client_in: asyncio.StreamReader, client_out: asyncio.StreamWriter) -> None:
        server_in, server_out = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(carry(client_in, server_out), carry(server_in, client_out))

    relay = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield relay.sockets[0].getsockname()[1]
    finally:
        loop.call_soon_threadsafe(relay.close)


@contextlib.contextmanager
def web_server(folder: Path) -> Iterator[str]:
    """The URL of a server on loopback for a folder's files."""

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
