import pytest

from fairkeel.runtime import nginx_build
from fairkeel.runtime.failure import Failure
from fairkeel.runtime.nginx_build import find_nginx


def program(folder, report, options="--with-http_ssl_module --with-http_v2_module"):
    path = folder / "nginx"
    path.write_text(f"#!/bin/sh\necho '{report} {options}' >&2\n")
    path.chmod(0o755)
    return str(path)


def test_openresty_loads_no_module(tmp_path):
    assert find_nginx(program(tmp_path, "nginx version: openresty/1.27.1.1")).modules == ()


def test_a_plain_nginx_needs_its_lua_module(tmp_path):
    nginx = program(tmp_path, f"nginx version: nginx/1.22.1 --modules-path={tmp_path}")
    with pytest.raises(Failure, match="has no Lua module; install it"):
        find_nginx(nginx)

    modules = tmp_path / "ndk_http_module.so", tmp_path / "ngx_http_lua_module.so"
    for module in modules:
        module.touch()
    assert find_nginx(nginx).modules == modules


def test_the_version_is_that_of_the_nginx_inside(tmp_path):
    assert find_nginx(program(tmp_path, "nginx version: openresty/1.27.1.1")).version == (1, 27, 1)


def test_a_build_without_http2_is_refused(tmp_path):
    nginx = program(tmp_path, "nginx version: openresty/1.27.1.1", "--with-http_ssl_module")
    with pytest.raises(Failure, match="was built without --with-http_v2_module;"):
        find_nginx(nginx)


def test_another_program_is_refused(tmp_path):
    with pytest.raises(Failure, match="does not answer as nginx does"):
        find_nginx(program(tmp_path, "hello"))


def test_a_host_without_nginx_is_told_what_to_install(monkeypatch):
    monkeypatch.setattr(nginx_build, "find_program", lambda *names: None)
    with pytest.raises(Failure, match=r"cannot find openresty or nginx; .* apt install nginx"):
        find_nginx(None)
