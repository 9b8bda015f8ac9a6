import os
from pathlib import Path

import click
import pytest

from fairkeel.cli.cluster import take_source
from fairkeel.cli.demo import demo
from fairkeel.cli.serve import control, proxy, run
from fairkeel.runtime.settings import ProxySettings
from fairkeel.sources.kubernetes.objects import Key
from fairkeel.sources.kubernetes.options import Options

COMMANDS = [run, control, proxy, demo]
MANUAL = Path(__file__).parents[2] / "docs" / "commands.md"


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FAIRKEEL_")]:
        monkeypatch.delenv(name)


def settings(*flags):
    params = proxy.make_context("proxy", ["--redis", "redis://127.0.0.1", *flags]).params
    del params["redis"]
    return ProxySettings(**params)


def test_defaults():
    found = settings()
    assert [str(it) for it in (*found.listen, found.status)] == [
        "127.0.0.1:8080",
        "127.0.0.1:10254",
    ]
    assert (found.shutdown_delay_s, found.drain_timeout_s, found.count_ttl_s) == (0, 240, 172800)
    assert (found.header_buffer_bytes, found.dict_bytes) == (32 << 10, 64 << 20)
    assert (found.access_log, found.workers, found.state_dir) == ("stdout", None, None)


def test_a_flag_wins_over_its_variable(monkeypatch):
    monkeypatch.setenv("FAIRKEEL_DRAIN_TIMEOUT", "5s")
    assert settings().drain_timeout_s == 5
    assert settings("--drain-timeout", "1m").drain_timeout_s == 60


def test_a_variable_holds_several_addresses(monkeypatch):
    monkeypatch.setenv("FAIRKEEL_LISTEN", "0.0.0.0:80, [::]:80 localhost:81")
    assert list(map(str, settings().listen)) == ["0.0.0.0:80", "[::]:80", "127.0.0.1:81"]


@pytest.mark.parametrize("text", ["8080", ":8080", "127.0.0.1:0", "a.example:80", "127.0.0.1:80;"])
def test_a_bad_listen_address(text):
    with pytest.raises(click.BadParameter):
        settings("--listen", text)


def test_a_bad_redis_url_is_not_echoed():
    with pytest.raises(click.BadParameter) as caught:
        settings("--redis", "http://:s3cret@127.0.0.1")
    assert "s3cret" not in caught.value.format_message()


def source(*flags):
    with control.make_context("control", ["--redis", "redis://127.0.0.1", *flags]) as context:
        return take_source(context.params)


def test_the_flags_of_a_cluster(tmp_path):
    (tmp_path / "defaults.yaml").write_text("algorithm: ewma")
    assert source("--kubernetes") == Options()
    assert source(
        *("--kubernetes", "--ingress-class=edge", "--exclusive-hosts"),
        *("--publish-address=[2001:DB8::1]", "--publish-address=LB.example.com."),
        *("--publish-service=a/b", "--default-certificate=c/d.e"),
        f"--defaults={tmp_path}/defaults.yaml",
    ) == Options(
        ingress_class="edge",
        exclusive_hosts=True,
        publish_addresses=("2001:db8::1", "lb.example.com"),
        publish_service=Key("Service", "a", "b"),
        default_certificate=Key("Secret", "c", "d.e"),
        defaults={"algorithm": "ewma"},
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Missing option"),
        (["--kubernetes", "--config=a"], "not both"),
        (["--config=a", "--exclusive-hosts"], "needs --kubernetes"),
        (["--config=a", "--ingress-class=edge"], "needs --kubernetes"),
        (["--kubernetes", "--publish-service=a"], "not NAMESPACE/NAME"),
        (["--kubernetes", "--publish-address=a.example:80"], "only an IP address or a host name"),
        (["--kubernetes", "--ingress-class=A B"], "not the name of"),
        (["--kubernetes", "--defaults=/no/such/file"], "cannot read --defaults"),
    ],
)
def test_a_source_that_is_unclear_is_refused(flags, message):
    with pytest.raises(click.ClickException, match=message):
        source(*flags)


def test_a_source_that_is_a_flag_wins_over_one_that_is_a_variable(monkeypatch):
    monkeypatch.setenv("FAIRKEEL_CONFIG", "a.yaml")
    assert source("--kubernetes") == Options()
    monkeypatch.setenv("FAIRKEEL_KUBERNETES", "true")
    assert source("--config=b.yaml") == Path("b.yaml")


def test_variables_that_ask_for_nothing_pass(monkeypatch):
    expected = settings()
    monkeypatch.setenv("FAIRKEEL_KUBERNETES", "false")
    monkeypatch.setenv("FAIRKEEL_LISTEN_TLS", "")
    monkeypatch.setenv("FAIRKEEL_PORT", "tcp://127.0.0.1:80")
    assert settings() == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_names_every_flag(command):
    manual = MANUAL.read_text()
    assert [param.opts[0] for param in command.params if f"`{param.opts[0]}" not in manual] == []
