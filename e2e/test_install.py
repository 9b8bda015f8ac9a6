"""The package works once it is installed, far from the checkout and its links."""

import os
import pwd
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from e2e.harness.control import Control, one_backend
from e2e.harness.proxy import Proxy

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.timeout(600)  # pip may have everything to download


def run(*argv, **options):
    subprocess.run(argv, check=True, stdin=subprocess.DEVNULL, **options)


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in found}


def copy_checkout(to):
    """With uncommitted changes, which a clone would miss."""
    ignore = shutil.ignore_patterns("__pycache__")
    for name in ("controlplane", "lua", "conf"):
        shutil.copytree(ROOT / name, to / name, symlinks=True, ignore=ignore)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, to)


def wheel(source):
    # By default `build` makes the wheel from the sdist, so this covers both.
    run(sys.executable, "-m", "build", source)
    [sdist] = source.glob("dist/*.tar.gz")
    with tarfile.open(sdist) as archive:
        assert [member.name for member in archive if member.issym() or member.islnk()] == []
    [built] = source.glob("dist/*.whl")
    return built


def git_url(source):
    env = {"PATH": os.environ["PATH"]}  # without the developer's hooks and signing
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    for words in (("init",), ("add", "."), (*author, "commit", "--quiet", "--message=Test")):
        run("git", *words, cwd=source, env=env)
    return f"git+{source.as_uri()}"


@pytest.fixture(params=[wheel, git_url])
def venv(request):
    # pytest's own temporary folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="fairkeel-install-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        source, venv = folder / "source", folder / "venv"
        copy_checkout(source)
        requirement = request.param(source)
        run("/usr/bin/python3", "-m", "venv", "--without-pip", venv, umask=0o022)
        pip = (sys.executable, "-m", "pip", "--python", venv / "bin/python")
        pins = ("--constraint", ROOT / "requirements-dev.lock")
        run(*pip, "install", "--quiet", "--no-compile", *pins, requirement, umask=0o022)
        shutil.rmtree(source)
        yield venv


async def test_the_installed_package_balances_traffic(venv, lab):
    [package] = venv.glob("lib/python*/site-packages/fairkeel")
    for name in ("lua", "conf"):
        assert not (package / name).is_symlink()
        assert files(package / name) == files(ROOT / name)

    await balance_as(None, venv, lab)
    if os.geteuid() == 0:
        await balance_as(pwd.getpwnam("nobody"), venv, lab)


async def balance_as(user, venv, lab):
    home = Path(tempfile.mkdtemp(dir=venv.parent))
    identity = {}
    if user:
        os.chown(home, user.pw_uid, user.pw_gid)
        identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    echoes = await lab.echoes("abc")
    control = lab.keep(Control(home / "fairkeel.yaml", one_backend(echoes)))
    control.path.chmod(0o644)
    proxy = lab.keep(Proxy())
    flags = ["--listen", proxy.address, "--status", proxy.status_address, "--workers", 2]
    # A plain user's PATH has no /usr/sbin, where nginx is. The state folder is the default one.
    env = {"PATH": "/usr/bin:/bin", "HOME": str(home)}
    argv = [venv / "bin/fairkeel", "run", *control.flags, *flags]
    proxy.process = lab.process(argv, cwd=home, env=env, **identity)
    await proxy.up()

    held = await proxy.hold(2, echoes)
    [idle] = [echo for echo in echoes if not echo.held()]
    assert (await proxy.request()).name == idle.name
    for echo in echoes:
        echo.release()
    assert [(await request).status for request in held] == [200, 200]

    family = proxy.process.family()
    assert await proxy.process.stop() == 0
    assert [process for process in family if process.is_running()] == []
