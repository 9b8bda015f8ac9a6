"""Echo backends in a network namespace of their own, since EndpointSlices refuse loopback."""

import itertools
import os
import random
import socket
import subprocess
import sys
from pathlib import Path

from fairkeel.demo.echo import Echo

ADDRESSES = 30

# Holds the namespace, and hands out sockets that belong to it. The namespace has no name, so it
# vanishes with its links when the test does, however that ends.
_KEEPER = """
import os, socket, sys
line = socket.socket(socket.AF_UNIX)
line.connect(f"/proc/{sys.argv[1]}/fd/{sys.argv[2]}/line")
line.send(str(os.getpid()).encode())
while family := line.recv(1):
    with socket.socket(family[0]) as made:
        socket.send_fds(line, [b"."], [made.fileno()])
"""
_AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]


class PodNetwork:
    """Belongs to no event loop, so that a module's tests can share it. `close` it afterwards."""

    def __init__(self, folder):
        self._number, self._reservation = _reserve()
        self._hosts = itertools.cycle(range(2, 2 + ADDRESSES))
        # By way of /proc, since a socket's path may have only 107 bytes.
        opened = os.open(folder, os.O_DIRECTORY)
        with socket.socket(socket.AF_UNIX) as door:
            door.bind(f"/proc/self/fd/{opened}/line")
            door.listen()
            door.settimeout(30)
            keeper = [sys.executable, "-c", _KEEPER, str(os.getpid()), str(opened)]
            self._keeper = subprocess.Popen([*_AS_ROOT, "unshare", "--net", *keeper])
            self._line, _ = door.accept()
        os.close(opened)
        pid, link = self._line.recv(16).decode(), f"fairkeel{self._number}"
        pair = f"link add {link} type veth peer name eth0 netns {pid}"
        _ip([], [pair, *self._configure(link, [1])])
        _ip(["nsenter", "--net", "--target", pid], self._configure("eth0", range(2, 2 + ADDRESSES)))

    def host(self, index, *, ipv6=False):
        """1 is this machine's end of the link, and those after it are the pods'."""
        return f"fd6b:6565:{self._number:x}::{index}" if ipv6 else f"198.18.{self._number}.{index}"

    def _configure(self, link, indexes):
        for index in indexes:
            yield f"address add {self.host(index)}/24 dev {link}"
            yield f"address add {self.host(index, ipv6=True)}/64 dev {link} nodad"
        yield f"link set {link} up"

    async def pod(self, name, port=8080, *, host=None, ipv6=False, **settings):
        """A started Echo, on the next address unless `host` is given. Close it afterwards."""
        host = host or self.host(next(self._hosts), ipv6=ipv6)
        self._line.send(bytes([socket.AF_INET6 if ":" in host else socket.AF_INET]))
        listener = socket.socket(fileno=socket.recv_fds(self._line, 1, 1)[1][0])
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        echo = Echo(name, **settings)
        await echo.start_on(listener)
        return echo

    async def close(self):
        self._line.close()
        self._keeper.wait()
        self._reservation.close()


def _reserve():
    """A subnet that no parallel test has, in the range that is set aside for tests."""
    for number in random.sample(range(1, 256), 255):
        reservation = socket.socket(socket.AF_UNIX)
        try:
            reservation.bind(f"\0fairkeel-test-subnet-{number}")
        except OSError:
            pass
        else:
            if not Path(f"/sys/class/net/fairkeel{number}").exists():
                return number, reservation
        reservation.close()
    raise RuntimeError("no free subnet")


def _ip(prefix, commands):
    argv = [*_AS_ROOT, *prefix, "ip", "-batch", "-"]
    subprocess.run(argv, input="\n".join(commands), text=True, check=True)
