import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from fairkeel.cli.serve import proxy
from fairkeel.runtime.nginx_build import NginxBuild
from fairkeel.runtime.nginx_conf import WorkerUser, render_conf, render_options
from fairkeel.runtime.settings import ProxySettings


def parse(*flags):
    params = proxy.make_context("proxy", ["--redis", "redis://127.0.0.1", *flags]).params
    redis = params.pop("redis")
    return ProxySettings(**params), redis


def conf(*flags, version=(1, 22, 1)):
    build = NginxBuild("nginx", (Path("/modules/lua.so"),), version)
    return render_conf(parse(*flags)[0], build, WorkerUser(1, "user nobody nogroup;"))


def test_flags_become_directives():
    text = conf("--listen=0.0.0.0:80", "--listen=[::]:80", "--workers=3", "--max-body-size=1k")
    for directive in (
        'load_module "/modules/lua.so";',
        "user nobody nogroup;",
        "listen 0.0.0.0:80 ",
        "listen [::]:80 ",
        "worker_processes 3;",
        "client_max_body_size 1024;",
        "worker_shutdown_timeout 240000ms;",
    ):
        assert directive in text
    assert "{{" not in text


def test_http2_is_turned_on_as_each_version_wants():
    old, new = (conf("--listen-tls=[::]:443", version=it) for it in ((1, 25, 0), (1, 25, 1)))
    assert "listen [::]:443 ssl http2 reuseport" in old
    assert "http2 on;" not in old
    assert "listen [::]:443 ssl reuseport" in new
    assert "http2 on;" in new
    assert "{{" not in new


def test_without_a_tls_listener_no_certificate_is_needed():
    assert "ssl_certificate" not in conf()


def test_a_drain_timeout_of_zero_is_not_endless():
    assert "worker_shutdown_timeout 1ms;" in conf("--drain-timeout=0s")


def test_no_path_or_password_reaches_the_file():
    text = conf("--access-log=/s3cret", "--state-dir=/s3cret", "--redis=redis://:s3cret@localhost")
    assert "s3cret" not in text


def test_options():
    flags = "--count-ttl=1m", "--resolver=127.0.0.53", "--access-log=off"
    options = json.loads(render_options(*parse(*flags)))
    assert options["redis"] == "redis://127.0.0.1"
    assert (options["count_ttl"], options["resolvers"]) == (60, ["127.0.0.53:53"])
    assert options["log_backend"] is False


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--append-forwarded-for"], "needs --trusted-proxy"),
        (["--proxy-protocol", "--trusted-proxy=::1", "--real-ip-header=X-A"], "remove --real-ip"),
        (["--real-ip-header=X-A;"], "not a header's name"),
        (["--trusted-proxy=10.0.0.1;"], "not an IP address"),
    ],
)
def test_flags_that_would_trust_the_wrong_party_are_refused(flags, complaint):
    result = CliRunner().invoke(proxy, ["--redis", "redis://127.0.0.1:1", *flags])
    assert (result.exit_code, complaint in result.output) == (2, True)
