"""Which connections a process has. psutil takes seconds over this on a busy machine."""

import contextlib
import os
from pathlib import Path


def connections_on(port):
    """By the name of its socket, the other port of each open connection with `port` at one end."""
    wanted, found = b":%04X " % port, {}
    for line in Path("/proc/net/tcp").read_bytes().splitlines():
        if wanted in line:
            _, local, remote, *_, inode = line.split()[:10]
            ours, theirs = int(local[-4:], 16), int(remote[-4:], 16)
            if theirs:
                found[f"socket:[{int(inode)}]"] = theirs if ours == port else ours
    return found


def sockets_of(pid):
    names = set()
    for link in os.scandir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            names.add(os.readlink(link))
    return names
