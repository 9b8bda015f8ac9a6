"""Starts the servers of one scenario, and stops them when it ends."""

import asyncio
import os
import resource
import shutil
import socket
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import aiohttp

from e2e.harness.ports import free_address, release_ports
from e2e.harness.process import FAIRKEEL, Process
from e2e.harness.redis_server import RedisServer
from e2e.harness.waiting import until

START_TIMEOUT_S = 60


def program(name):
    # A plain user's PATH lacks /usr/sbin.
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    assert path, f"{name} is missing; run `make setup`"
    return path


def pinned(command, cpu):
    prefix = [] if cpu is None else ["taskset", "--cpu-list", cpu]
    return [str(word) for word in (*prefix, *command)]


async def output_of(command, *, cpu=None):
    process = await asyncio.create_subprocess_exec(
        *pinned(command, cpu), stdout=asyncio.subprocess.PIPE
    )
    output = (await process.communicate())[0].decode()
    assert process.returncode == 0, f"{command[0]} failed:\n{output}"
    return output


class Server(Process):
    url = None
    status_url = None  # only Fairkeel has one


class Lab:
    def __init__(self, root, stack):
        self._root = root
        self._stack = stack

    def folder(self):
        folder = Path(tempfile.mkdtemp(dir=self._root))
        folder.chmod(0o755)  # under root, nginx's workers are another user
        return folder

    @asynccontextmanager
    async def part(self):
        """A lab whose servers stop early, so that they do not disturb what follows."""
        async with AsyncExitStack() as stack:
            yield Lab(self._root, stack)

    async def serve(self, command, address, *, cpu=None, ready=None):
        """Start a command; return once `await ready()` is true or, by default, it listens."""
        server = Server(
            pinned(command, cpu),
            self.folder() / "output",
            env={k: v for k, v in os.environ.items() if not k.startswith("FAIRKEEL_")},
            start_new_session=True,  # so that Ctrl-C ends its whole family, through us
        ).start()
        server.url = f"http://{address}"
        self._stack.callback(server.kill)

        async def is_up():
            assert server.running, f"{command[0]} exited"
            return await ready() if ready else _listens(address)

        try:
            await until(is_up, START_TIMEOUT_S)
        except AssertionError as error:
            error.add_note(server.output())
            raise
        return server

    async def fairkeel(self, *arguments, workers, cpu=None):
        """Start `fairkeel run` or `fairkeel proxy`, and wait until it is ready."""
        address, status = free_address(), free_address()
        command = [*FAIRKEEL, *arguments, f"--workers={workers}"]
        command += [f"--listen={address}", f"--status={status}", f"--state-dir={self.folder()}"]
        command += ["--access-log=off", "--drain-timeout=1s"]
        if arguments[0] == "run":
            command.append(f"--admin={free_address()}")
        server = await self.serve(
            command, address, cpu=cpu, ready=lambda: _answers(f"http://{status}/readyz")
        )
        server.status_url = f"http://{status}"
        return server

    async def nginx(self, http, address, *, workers, cpu=None):
        """Start a plain nginx, given the inside of its `http` block."""
        folder = self.folder()
        kinds = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
        temp_paths = " ".join(f"{kind}_temp_path temp;" for kind in kinds)
        open_files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], 32768)
        (folder / "nginx.conf").write_text(f"""
            daemon off;
            pid nginx.pid;
            pcre_jit on;
            worker_processes {workers};
            events {{ worker_connections {open_files}; }}
            http {{
                access_log off;
                server_tokens off;
                {temp_paths}
                {http}
            }}
        """)
        command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        return await self.serve(command, address, cpu=cpu)

    async def redis(self):
        server = RedisServer(self.folder())
        self._stack.callback(server.kill)
        return await server.up()


@asynccontextmanager
async def open_lab():
    with tempfile.TemporaryDirectory(prefix="fairkeel-bench-") as root:
        Path(root).chmod(0o755)
        async with AsyncExitStack() as stack:
            stack.callback(release_ports)
            yield Lab(root, stack)


def _listens(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


async def _answers(url):
    try:
        async with aiohttp.request("GET", url) as response:
            return response.status == 200
    except aiohttp.ClientError:
        return False
