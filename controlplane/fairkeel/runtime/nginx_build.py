"""Finds an nginx that can run Lua, and what it must load to do so."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from fairkeel.runtime.child import find_program
from fairkeel.runtime.failure import Failure

_PACKAGES = "libnginx-mod-http-lua lua-resty-core lua-cjson lua-nginx-redis lua-nginx-dns"
_NEEDED_OPTIONS = ("--with-http_ssl_module", "--with-http_v2_module")
_BUILT_IN = re.compile(r"--add-module=\S*(ngx_lua-|ngx_http_lua|(?<!stream-)lua-nginx-module)")


@dataclass(frozen=True)
class NginxBuild:
    program: str
    modules: tuple[Path, ...]
    version: tuple[int, ...]


def find_nginx(named: str | None) -> NginxBuild:
    program = _program(named)
    try:
        result = subprocess.run(
            [program, "-V"], stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(f"cannot run {program} ({error}); name another with --nginx") from None
    report = result.stderr.decode(errors="replace")
    version = re.search(r"nginx version: \S*?/(\d+)\.(\d+)\.(\d+)", report)
    if not version:
        raise Failure(f"`{program} -V` does not answer as nginx does; name another with --nginx")
    modules = _modules(program, report)
    if lacking := [option for option in _NEEDED_OPTIONS if option not in report]:
        raise Failure(
            f"{program} was built without {' and '.join(lacking)}; name another with --nginx"
        )
    return NginxBuild(program, modules, tuple(map(int, version.groups())))


def _program(named: str | None) -> str:
    if named:
        if found := find_program(named):
            return found
        raise Failure(f"{named} is not a program that this user can run; correct --nginx")
    if found := find_program("openresty", "nginx"):
        return found
    raise Failure(
        f"cannot find openresty or nginx; install one (Debian: apt install nginx {_PACKAGES}), "
        "or name it with --nginx"
    )


def _modules(program: str, report: str) -> tuple[Path, ...]:
    if "nginx version: openresty" in report or _BUILT_IN.search(report):
        return ()
    options = dict(re.findall(r"--(prefix|modules-path)=(\S+)", report))
    folder = Path(options.get("prefix", "/usr/local/nginx"), options.get("modules-path", "modules"))
    ndk, lua = folder / "ndk_http_module.so", folder / "ngx_http_lua_module.so"
    if not lua.exists():
        raise Failure(
            f"{program} has no Lua module; install it (Debian: apt install {_PACKAGES}), "
            "or name an OpenResty with --nginx"
        )
    return (ndk, lua) if ndk.exists() else (lua,)
