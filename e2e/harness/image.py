"""Builds the image from the checkout, on a Debian 13 that needs no registry."""

import contextlib
import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".tools" / "image"

_SLIM = "debian:13-slim"
_BOOTSTRAPPED = "fairkeel-test-base:13"
_LABEL = "io.fairkeel.test"
_PIP_SETTINGS = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "PIP_DEFAULT_TIMEOUT")
_TEST_PACKAGES = (
    *("pytest", "pytest-asyncio", "pytest-timeout"),
    *("grpcio", "h2", "psutil", "trustme"),
)
# As in the slim image.
_DPKG_OPTIONS = "force-unsafe-io\npath-exclude /usr/share/man/*\npath-exclude /usr/share/locale/*\n"
_AS_ROOT = () if os.geteuid() == 0 else ("sudo",)


def run(*argv, **options):
    done = subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, f"{argv}:\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


@contextlib.contextmanager
def _alone():
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def build_once(engine, run_id):
    """Returns its id. Of the workers of one run, the first builds and the others wait."""
    with _alone():
        built = CACHE / f"built-{run_id}"
        if not built.exists():
            for old in CACHE.glob("built-*"):
                old.unlink()
            _build(_base(engine), built)
            engine.images.prune({"dangling": True, "label": _LABEL})
        return built.read_text()


def _build(base, id_file):
    flags = ["--network=host", f"--build-arg=BASE={base}", f"--label={_LABEL}"]
    flags += [f"--build-arg={name}" for name in _PIP_SETTINGS if name in os.environ]
    secrets = {"pip_ca": "PIP_CERT", "pip_conf": "PIP_CONFIG_FILE"}
    flags += [
        f"--secret=id={secret},src={os.environ[name]}"
        for secret, name in secrets.items()
        if os.path.isfile(os.environ.get(name, ""))
    ]
    flags += [f"--tag=fairkeel-test:{_digest(str(ROOT))}", f"--iidfile={id_file}"]
    run(_builder(), "build", *flags, ROOT, env=os.environ | {"DOCKER_BUILDKIT": "1"})


def _builder():
    """Secrets need BuildKit, which the docker package lacks. Since 23, a client needs a plugin."""
    for client in filter(None, (shutil.which("docker", path=it) for it in os.get_exec_path())):
        env = os.environ | {"DOCKER_BUILDKIT": "1"}
        usage = subprocess.run([client, "build", "--help"], capture_output=True, env=env)
        if b"--secret" in usage.stdout:
            return client
    raise AssertionError("no docker command on PATH builds with BuildKit; install docker-buildx")


def _base(engine):
    for name in (_SLIM, _BOOTSTRAPPED):
        if engine.images.list(name):
            return name
    codename = platform.freedesktop_os_release()["VERSION_CODENAME"]
    sources = ("apt-get", "indextargets", "--no-release-info", "--format=$(REPO_URI)")
    mirrors = run(*sources, f"Release: {codename}", "Component: main").split()
    assert mirrors, f"apt has no Debian mirror; run `docker pull {_SLIM}`"
    # Not in /tmp, which may allow no device files.
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        tree, archive = f"{folder}/tree", f"{folder}/tree.tar"
        try:
            # Its mounts must be gone before the tree is removed, even if it is interrupted.
            bootstrap = ("unshare", "--mount", "debootstrap", "--variant=minbase")
            run(*_AS_ROOT, *bootstrap, "trixie", tree, mirrors[0])
            (options := Path(folder, "slim")).write_text(_DPKG_OPTIONS)
            run(*_AS_ROOT, "cp", options, f"{tree}/etc/dpkg/dpkg.cfg.d")
            run(*_AS_ROOT, "tar", "-cf", archive, "-C", tree, "--exclude=*.deb", ".")
        finally:
            run(*_AS_ROOT, "rm", "-rf", "--one-file-system", tree)
        engine.api.import_image_from_file(archive, *_BOOTSTRAPPED.split(":"))
    return _BOOTSTRAPPED


def scenario_packages(python_version):
    """A folder with what the scenarios import, for the image's Python."""
    pins = ROOT / "requirements-dev.lock"
    with _alone():
        folder = CACHE / f"packages-{_digest(python_version, pins.read_text(), *_TEST_PACKAGES)}"
        if not folder.exists():
            for old in CACHE.glob("packages-*"):
                shutil.rmtree(old)
            draft = CACHE / "packages-draft"
            flags = [f"--python-version={python_version}", "--only-binary=:all:", "--no-compile"]
            flags += [f"--constraint={pins}", f"--target={draft}"]
            run(sys.executable, "-m", "pip", "install", *flags, *_TEST_PACKAGES, umask=0o022)
            draft.rename(folder)
        return folder


def _digest(*texts):
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:12]
