"""The state folder.

    lock, format
    redis/               the private Redis's files
    proxy/               0700: nginx.conf, nginx.pid, options.json, *.pem, lua
    proxy/work/          0711: nginx's working folder: redis.sock, *.pem, access.log, stopping
    proxy/work/saved/    the workers' own: snapshot.json, snapshot.json.grant

Under root, workers run as another user, who may be unable to walk down to the state folder. They
inherit work/ as their working folder and use relative paths; proxy/ keeps everyone else out.
"""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fairkeel.runtime.failure import Failure

FORMAT = 1

PLACEHOLDER = "placeholder.pem"  # beside nginx.conf
BACKEND_CA = "backend-ca.pem"  # likewise

# Relative to work/.
SAVED_SNAPSHOT = "saved/snapshot.json"
REDIS_SOCKET = "redis.sock"
REDIS_CA = "redis-ca.pem"
ACCESS_LOG = "access.log"
STOPPING = "stopping"


@dataclass(frozen=True)
class StateFolder:
    root: Path

    @property
    def redis(self) -> Path:
        return self.root / "redis"

    @property
    def proxy(self) -> Path:
        return self.root / "proxy"

    @property
    def work(self) -> Path:
        return self.proxy / "work"

    def has_saved_snapshot(self) -> bool:
        return (self.work / SAVED_SNAPSHOT).is_file()


def default_state_dir(listen: str) -> Path:
    """Named after the listen address, so that several proxies on a host need no flag."""
    base = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(base):  # The XDG specification says to ignore a relative one.
        base = os.path.expanduser("~/.local/state")
    if not os.path.isabs(base):
        raise Failure("this user has no home folder; name a state folder with --state-dir")
    return Path(base, "fairkeel", re.sub(r"[^\w.]", "_", listen))


@contextmanager
def open_state(root: Path, *, worker_uid: int) -> Iterator[StateFolder]:
    """Locks the folder, and puts right whatever a crash or another umask left in it."""
    state = StateFolder(root.absolute())
    with ExitStack() as stack:
        with writing_to(state):
            if not state.root.exists():
                state.root.mkdir(mode=0o700, parents=True, exist_ok=True)
                state.root.chmod(0o700)
            lock = os.open(state.root / "lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            stack.callback(os.close, lock)
            _take(lock, state)
            _check_format(state)
            _lay_out(state, worker_uid)
        yield state


@contextmanager
def writing_to(state: StateFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failure(
            f"cannot write to the state folder {state.root} "
            f"({error.strerror}: {error.filename or state.root}); "
            "make it writable, or choose another with --state-dir"
        ) from None


def write_private(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(text)


def link(path: Path, target: Path) -> None:
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def _take(lock: int, state: StateFolder) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Failure(
            f"the state folder {state.root} is in use by another fairkeel; "
            "stop that one, or choose another folder with --state-dir"
        ) from None


def _check_format(state: StateFolder) -> None:
    path = state.root / "format"
    found = path.read_text(errors="replace").strip() if path.exists() else ""
    if not found:
        write_private(path, f"{FORMAT}\n")
    elif found != str(FORMAT):
        raise Failure(
            f"the state folder {state.root} has format {found[:20]!r}, and this release reads "
            f"format {FORMAT}; upgrade Fairkeel, or choose another folder with --state-dir"
        )


def _lay_out(state: StateFolder, worker_uid: int) -> None:
    saved = (state.work / SAVED_SNAPSHOT).parent
    _own_folder(state.redis, 0o700, os.geteuid())
    _own_folder(state.proxy, 0o700, os.geteuid())
    _own_folder(state.work, 0o711, os.geteuid())
    _own_folder(saved, 0o700, worker_uid)
    for file in saved.iterdir():
        os.chown(file, worker_uid, -1, follow_symlinks=False)
    for leftover in (STOPPING, REDIS_SOCKET, ACCESS_LOG):
        (state.work / leftover).unlink(missing_ok=True)


def _own_folder(path: Path, mode: int, uid: int) -> None:
    path.mkdir(mode=0o700, exist_ok=True)
    # Never through a symlink: root would give its target away.
    folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        os.fchown(folder, uid, -1)
        os.fchmod(folder, mode)
    finally:
        os.close(folder)
